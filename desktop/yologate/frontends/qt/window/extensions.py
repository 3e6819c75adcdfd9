"""What a feature can add to the window: a card in the settings, or a page that the sidebar leads to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout, QWidget

from yologate.frontends.qt.widgets.basic import Button, label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, frame, lay
from yologate.frontends.qt.window.state import WindowState
from yologate.runtime.feature import WindowExtension, features
from yologate.text.translation import tr

E = TypeVar("E", bound=WindowExtension)
Section = Literal["general", "models", "chats", "agents", "tools"]


class Page(QWidget):
    """Replaces the chat, and has a back button."""

    closed = Signal()
    wants_conversation = Signal(str)

    def __init__(self, title: str, body: QLayout, *beside_title: QWidget) -> None:
        super().__init__()
        back = Button(tr("Back to the chat (Esc)"), self.closed.emit, "flat", "back", icon_only=True)
        header = frame(across(back, label(title, "title", wrap=False), SPRING, *beside_title), "header", x=8, y=10)
        lay(self, down(header, Stretched(body), gap=0))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.closed.emit()
        else:
            super().keyPressEvent(event)


@dataclass(frozen=True)
class SettingsCard(WindowExtension):
    section: Section
    make: Callable[[WindowState], QWidget]


@dataclass(frozen=True)
class SidebarPage(WindowExtension):
    name: str
    title: str
    glyph: str
    make: Callable[[WindowState], Page]


def extensions(kind: type[E]) -> list[E]:
    return [it for feature in features() for it in feature.window_extensions() if isinstance(it, kind)]
