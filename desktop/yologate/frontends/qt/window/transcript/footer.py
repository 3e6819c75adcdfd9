"""The rows at the end of a transcript: pending requests, the busy indicator, or the welcome."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.request_view import RequestView
from yologate.frontends.qt.tray_status import is_in_yolo
from yologate.frontends.qt.widgets.basic import ElidedLabel, GlyphLabel, label, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, frame
from yologate.frontends.qt.widgets.row_list import Row, RowList, SimpleRow
from yologate.frontends.qt.window.state import WindowState
from yologate.frontends.qt.window.wording import VIA
from yologate.protocol import events
from yologate.text.translation import tr

_LONGEST_WAIT_TEXT = 600


class _WorkingRow(Row):
    def __init__(self) -> None:
        super().__init__(20)
        self.wait = self.progress = ""

    def build(self) -> QWidget:
        if not self.wait:
            working = label(tr("Working…"), tone="muted", wrap=False)
            return frame(across(GlyphLabel("busy", "accent"), working, ElidedLabel(self.progress, tone="muted")), y=2)
        why = wrapped_label(self.wait[:_LONGEST_WAIT_TEXT], tone="muted")
        why.setMinimumWidth(1)
        return frame(across(down(GlyphLabel("timeline", "accent"), SPRING), Stretched(why)), y=2)


class TranscriptFooter:
    def __init__(self, column: RowList, state: WindowState, welcome: Callable[[], QWidget]) -> None:
        self._column, self._state = column, state
        self.welcome = SimpleRow(welcome, 300)
        self._working = _WorkingRow()
        self.requests: dict[str, Row] = {}
        self.rows: list[Row] = []

    def clear(self) -> None:
        self.requests, self.rows = {}, []

    def keep_only_requests(self) -> list[Row]:
        """For a column that starts over. A request's row holds what the user has ticked and typed."""
        self.rows = list(self.requests.values())
        return self.rows

    def describe_work(self, wait: str, progress: str) -> None:
        if (wait, progress) != (self._working.wait, self._working.progress):
            self._working.wait, self._working.progress = wait, progress
            self._column.redraw(self._working)

    def draw(self, asks: list[events.Ask], is_working: bool) -> None:
        column = self._column
        self.requests = {ask.id: self.requests.get(ask.id) or self._request_row(ask) for ask in asks}
        rows = list(self.requests.values())
        if not rows and is_working:
            rows = [self._working]
        elif not rows and len(column.rows) == len(self.rows):
            rows = [self.welcome]
        if rows != self.rows:
            column.remove(set(self.rows) - set(rows))
            column.insert(len(column.rows), [row for row in rows if row not in self.rows])
            self.rows = rows

    def _request_row(self, ask: events.Ask) -> Row:
        def build() -> QWidget:
            view = RequestView(ask, VIA, lambda: is_in_yolo(self._state.conversations, ask.conversation))
            view.share_ticks(self._state.bridge)
            view.answered.connect(self._state.bridge.send)
            return view

        row = SimpleRow(build, 200)
        row.keeps_widget = True
        return row
