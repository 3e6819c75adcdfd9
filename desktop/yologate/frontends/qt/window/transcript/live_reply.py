"""The reply that the model is writing, and the reasoning above it."""

from collections.abc import Callable

from yologate.frontends.qt.widgets.row_list import Row
from yologate.frontends.qt.window.transcript.event_rows import signature_rows
from yologate.frontends.qt.window.transcript.growing_rows import GrowingRowList
from yologate.frontends.qt.window.transcript.message_rows import ModelReply
from yologate.frontends.qt.window.transcript.reasoning_row import ReasoningRow
from yologate.protocol import events


class LiveReply:
    def __init__(self, column: GrowingRowList, append: Callable[[list[Row]], None]) -> None:
        self._column, self._append = column, append
        self._text: ModelReply | None = None
        self._reasoning: ReasoningRow | None = None

    @property
    def is_thinking(self) -> bool:
        return self._reasoning is not None and self._reasoning.is_live

    def take(self, event: events.Event) -> bool:
        """Gives whether the event needs no other row."""
        if self._reasoning and self.is_thinking and isinstance(event, (events.Delta, events.Started)):
            self._reasoning.finish()
            self._column.draw_soon(self._reasoning)
        match event:
            case events.Delta():
                if not self._text:
                    self._text = ModelReply()
                    self._append([self._text])
                self._text.add(event.text)
                self._column.draw_soon(self._text)
            case events.Reply(source="model") if self._text:
                self._put_above_text(signature_rows(event))
                self._end_text(event.text)
            case events.Thinking() if self._reasoning or event.text.strip():
                reasoning = self._start_reasoning()
                reasoning.add(event.text)
                self._column.draw_soon(reasoning)
            case events.Reasoning() if event.text.strip():
                self._start_reasoning()
                self._end_reasoning(event.text)
            case _:
                return False
        return True

    def end(self) -> None:
        self._end_text()
        self._end_reasoning()

    def discard(self) -> None:
        self._end_text("")
        if self._reasoning:
            self._reasoning.discard(self._column)
            self._reasoning = None

    def _put_above_text(self, rows: list[Row]) -> None:
        if self._text:
            self._column.insert(self._column.rows.index(self._text.top), rows)
        else:
            self._append(rows)

    def _end_text(self, whole: str | None = None) -> None:
        if self._text:
            self._text.finish(whole)
            self._column.draw_soon(self._text)
            self._text = None

    def _start_reasoning(self) -> ReasoningRow:
        if not self._reasoning:
            self._reasoning = ReasoningRow(self._column.unfold)
            self._put_above_text([self._reasoning])
        return self._reasoning

    def _end_reasoning(self, whole: str | None = None) -> None:
        if self._reasoning:
            self._reasoning.finish(whole)
            self._column.draw_soon(self._reasoning)
            self._reasoning = None
