"""The box in which a message is typed: it grows with its text, and takes dropped or pasted files."""

import itertools
import math
from collections.abc import Iterator

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QDropEvent, QImage, QKeyEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from yologate.frontends.qt.ime_composition import ImeComposition
from yologate.frontends.qt.theme import reading_font, styled
from yologate.frontends.qt.widgets.basic import ENTER_KEYS
from yologate.frontends.qt.window.attachments import local_files
from yologate.text.translation import tr

_MAX_LINES = 8


class MessageBox(QPlainTextEdit):
    entered = Signal()
    # Up or Down, as -1 or 1, and Tab, while there are hints.
    stepped = Signal(int)
    completed = Signal()
    # Dropped or pasted: a list of paths, and a QImage.
    got_files = Signal(list)
    got_picture = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        styled(self, kind="bare")
        self.has_hints = False
        self.composition = ImeComposition(self)
        self.composition.changed.connect(self._prompt)
        self.setAccessibleName(tr("Message"))
        self.setTabChangesFocus(True)
        self.setFont(reading_font())
        self.document().setDocumentMargin(6)
        self._prompt()
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.textChanged.connect(self._fit)

    def _prompt(self) -> None:
        # Qt would draw it under the first letters of a composition.
        self.setPlaceholderText("" if self.composition.text else tr("Ask for anything, or type / for commands"))

    def _fit(self) -> None:
        # A plain text document measures its height in lines.
        lines = max(1, math.ceil(self.document().size().height()))
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(policy.ScrollBarAsNeeded if lines > _MAX_LINES else policy.ScrollBarAlwaysOff)
        # A line of Korean or Chinese is drawn in another font, which may be taller.
        tallest = max([self.fontMetrics().lineSpacing() + 1, *itertools.islice(self._line_heights(), _MAX_LINES)])
        self.setFixedHeight(min(lines, _MAX_LINES) * tallest + 14)

    def _line_heights(self) -> Iterator[int]:
        block = self.document().firstBlock()
        while block.isValid():
            # Only this lays out a block that has not been drawn yet.
            self.blockBoundingRect(block)
            layout = block.layout()
            yield from (math.ceil(layout.lineAt(line).height()) for line in range(layout.lineCount()))
            block = block.next()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def dropEvent(self, event: QDropEvent) -> None:
        super().dropEvent(event)
        if local_files(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or source.hasUrls() or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if paths := local_files(source):
            self.got_files.emit(paths)
        elif source.hasImage() and not source.hasText():
            self.got_picture.emit(QImage(source.imageData()))
        else:
            super().insertFromMimeData(source)

    def put(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        if not (forwards and self.has_hints):
            return super().focusNextPrevChild(forwards)
        self.completed.emit()
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in ENTER_KEYS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif key in ENTER_KEYS:
            self.entered.emit()
        elif self.has_hints and key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.stepped.emit(-1 if key == Qt.Key.Key_Up else 1)
        elif key in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown) and not self.verticalScrollBar().maximum():
            event.ignore()
        else:
            super().keyPressEvent(event)
