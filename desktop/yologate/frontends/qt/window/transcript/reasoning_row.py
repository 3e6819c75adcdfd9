"""What the model thought: one line that unfolds to the whole of it, as plain text."""

import re
from collections.abc import Callable, Iterator

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, GlyphLabel, label
from yologate.frontends.qt.widgets.layout import across, down, frame, lay
from yologate.frontends.qt.widgets.row_list import Row, RowList, text_height
from yologate.frontends.qt.widgets.text_view import TextView
from yologate.text.message_chunks import MAX_LINES, MOST_CHARACTERS, is_one_chunk
from yologate.text.translation import tr

# Whole lines if it can, else whole words.
_CHUNK = re.compile(rf"(?:.*\n){{1,{MAX_LINES}}}|.* |.+")
_PREVIEW_CHARACTERS = 200
_ROWS_AT_ONCE = 50


def _chunk_end(text: str, start: int) -> int:
    if is_one_chunk(text[start : start + MOST_CHARACTERS + 1]):
        return len(text)
    chunk = _CHUNK.match(text, start, start + MOST_CHARACTERS)
    return chunk.end() if chunk else len(text)


class _ReasoningChunkRow(Row):
    gap = 0

    def __init__(self, start: int, text: str) -> None:
        super().__init__(text_height(text))
        self.start, self.text = start, text

    def build(self) -> QWidget:
        self._view = TextView(tr("Reasoning"), self.text, "muted")
        return frame(down(frame(down(self._view), "aside", x=14)), x=8)

    def show(self, text: str) -> None:
        if text != self.text:
            self.text = text
            if self.widget:
                self._view.show_plain(text)


class ReasoningRow(Row):
    """The line that folds. While it is unfolded, it keeps a row below it for each chunk of the text."""

    gap = 6

    def __init__(self, on_toggle: Callable[["ReasoningRow"], object]) -> None:
        super().__init__(28)
        self._on_toggle = on_toggle
        self._text = ""
        self._undrawn: list[str] = []
        self._rows: list[_ReasoningChunkRow] = []
        self._restarts = self._is_unfolded = False
        self.is_live = True

    def add(self, text: str) -> None:
        self._undrawn.append(text)
        self.is_live = True

    def finish(self, whole: str | None = None) -> None:
        if whole is not None:
            whole = whole.strip()
            self._restarts |= not whole.startswith(self._text.rstrip())
            self._text, self._undrawn = whole, []
        self.is_live = False

    def discard(self, column: RowList) -> None:
        column.remove([self, *self._rows])
        self._rows, self._is_unfolded = [], False

    def build(self) -> QWidget:
        self._line = _Line(self._toggle)
        self._draw()
        return self._line

    def _toggle(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self._on_toggle(self)

    def _draw(self) -> None:
        self._line.draw(self._preview(), self.is_live, self._is_unfolded)

    def _preview(self) -> str:
        """The line that is being written, and afterwards the first."""
        if not self.is_live:
            return self._text[:_PREVIEW_CHARACTERS].partition("\n")[0]
        return self._text[-_PREVIEW_CHARACTERS:].rstrip().rpartition("\n")[2]

    def catch_up(self, column: RowList) -> Iterator[None]:
        """Brings the rows up to the text, pausing now and then."""
        self._text = (self._text + "".join(self._undrawn)).lstrip()
        self._undrawn.clear()
        if self.widget:
            self._draw()
        if self._restarts or not self._is_unfolded:
            column.remove(self._rows)
            self._rows, self._restarts = [], False
        # The user may fold it, or the reply start again, during a pause.
        while self._is_unfolded and self._add_chunks(column):
            yield

    def _add_chunks(self, column: RowList) -> bool:
        """Only the last chunk can have grown. Gives whether more are waiting."""
        text, at = self._text, 0
        if self._rows:
            last = self._rows[-1]
            at = _chunk_end(text, last.start)
            last.show(text[last.start : at].removesuffix("\n"))
        fresh: list[_ReasoningChunkRow] = []
        while at < len(text) and len(fresh) < _ROWS_AT_ONCE:
            start, at = at, _chunk_end(text, at)
            fresh.append(_ReasoningChunkRow(start, text[start:at].removesuffix("\n")))
        column.insert(column.rows.index(self) + 1 + len(self._rows), fresh)
        self._rows += fresh
        return at < len(text)


class _Line(Button):
    def __init__(self, toggle: Callable[[], object]) -> None:
        super().__init__("", toggle, "fold")
        self._mark = GlyphLabel("right", "muted")
        self._name = label(kind="strong", tone="muted", wrap=False)
        self._preview = ElidedLabel(tone="muted")
        lay(self, across(self._mark, self._name, self._preview))

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 12)

    def draw(self, preview: str, is_live: bool, is_unfolded: bool) -> None:
        self._mark.draw("down" if is_unfolded else "right", "accent" if is_live else "muted", "")
        self._name.setText(tr("Thinking…") if is_live else tr("Reasoning"))
        self._preview.keeps_end = is_live
        self._preview.say("" if is_unfolded else preview)
        self.setAccessibleName(tr("Hide the reasoning") if is_unfolded else tr("Show the reasoning"))
