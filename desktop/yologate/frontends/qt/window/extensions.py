"""What a feature can add to the window: a card in the settings, or a page that the sidebar leads to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.window.page import Page
from yologate.frontends.qt.window.state import WindowState
from yologate.runtime.feature import WindowExtension, features

E = TypeVar("E", bound=WindowExtension)
Section = Literal["general", "models", "chats", "agents", "tools"]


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
