"""The base of a page that replaces the chat, with a back button."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLayout, QWidget

from yologate.frontends.qt.widgets.basic import Button, label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, frame, lay
from yologate.text.translation import tr


class Page(QWidget):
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
