"""A box of untrusted lines, of any number and length: wrapped, scrolled and never cut."""

import math
from collections.abc import Callable, Iterable, Iterator

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QFont, QTextBlockFormat, QTextCharFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy

from yologate.frontends.qt.theme import code_font, colours, styled, theme
from yologate.frontends.qt.widgets.timers import soon
from yologate.policy.effect_lines import EffectLine, Look

# Qt lays out a whole line at once, so a longer one is shown in pieces.
LONGEST_LINE = 2000
# What is added between two turns of the event loop, counting each line as LINE_COST characters more.
SLICE = 12_000
LINE_COST = 60
MARGIN = 6


def _split_long_lines(lines: Iterable[EffectLine]) -> Iterator[EffectLine]:
    for text, look in lines:
        for start in range(0, len(text) or 1, LONGEST_LINE):
            yield EffectLine(text[start : start + LONGEST_LINE], look)


def _formats(look: Look) -> tuple[QTextBlockFormat, QTextCharFormat]:
    block, characters = QTextBlockFormat(), QTextCharFormat()
    if look == "heading":
        characters.setFontWeight(QFont.Weight.Bold)
    elif look != "plain":
        characters.setForeground(QColor(getattr(colours(), look)))
    if look in ("added", "removed"):
        block.setBackground(QColor(getattr(colours(), f"{look}_soft")))
    return block, characters


class TextBlock(QPlainTextEdit):
    """As tall as its text, up to `rows`. What lies beyond the first screens is loaded once the user scrolls."""

    def __init__(self, lines: Callable[[], Iterable[EffectLine]], name: str, rows: int = 12) -> None:
        super().__init__()
        self._lines = lines
        self._rows = rows
        self._sample = QTextDocument(self)
        self._more = soon(self, self._load_the_rest)
        self.verticalScrollBar().valueChanged.connect(lambda: self._more.start())
        styled(self, kind="code")
        self.setAccessibleName(name)
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.setTabChangesFocus(True)
        self.setFont(code_font())
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("    "))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(MARGIN)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        theme().changed.connect(self._reload)
        self._reload()

    def _reload(self) -> None:
        self._waiting = _split_long_lines(self._lines())
        self._is_first_line = True
        self.clear()
        self._load_slice()
        # The first rows alone decide the height.
        self._sample.clear()
        self._sample.setDocumentMargin(MARGIN)
        self._sample.setDefaultFont(self.font())
        self._sample.setDefaultTextOption(self.document().defaultTextOption())
        start = QTextCursor(self.document())
        start.movePosition(QTextCursor.MoveOperation.Start)
        for _ in range(self._rows):
            start.movePosition(QTextCursor.MoveOperation.NextBlock, QTextCursor.MoveMode.KeepAnchor)
        start.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        QTextCursor(self._sample).insertFragment(start.selection())
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def _load_slice(self) -> bool:
        """Whether more may be waiting."""
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        room = SLICE
        while room > 0 and (line := next(self._waiting, None)):
            block, characters = _formats(line.look)
            (cursor.setBlockFormat if self._is_first_line else cursor.insertBlock)(block)
            cursor.insertText(line.text, characters)
            self._is_first_line = False
            room -= len(line.text) + LINE_COST
        cursor.endEditBlock()
        return room <= 0

    def _load_the_rest(self) -> None:
        if self._load_slice():
            self._more.start()

    def heightForWidth(self, width: int) -> int:
        frame = 2 * self.frameWidth()
        self._sample.setTextWidth(width - frame)
        tallest = self._rows * self.fontMetrics().lineSpacing() + 2 * MARGIN
        return min(math.ceil(self._sample.size().height()), tallest) + frame + 2

    def sizeHint(self) -> QSize:
        return QSize(400, self.heightForWidth(400))

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self.fontMetrics().lineSpacing())
