"""A row list for streamed text, which is buffered at any speed and drawn in time slices."""

import time
from collections.abc import Iterator
from typing import Protocol

from yologate.frontends.qt.widgets.row_list import RowList
from yologate.frontends.qt.widgets.timers import SLICE_SECONDS, soon

# Streamed text is drawn about thirty times a second, however fast it comes.
_FRAME_MS = 30


class Growing(Protocol):
    def catch_up(self, column: RowList) -> Iterator[None]:
        """Yields wherever it can be paused."""


class GrowingRowList(RowList):
    def __init__(self, name: str) -> None:
        super().__init__(name, follows=True)
        self._frame = soon(self, self.catch_up)
        self.forget_drawing()

    def forget_drawing(self) -> None:
        self._behind: dict[Growing, None] = {}
        self._job: Iterator[None] | None = None

    def is_behind(self) -> bool:
        return bool(self._job or self._behind)

    def draw_soon(self, row: Growing) -> None:
        self._behind[row] = None
        if not self._frame.isActive():
            self._frame.start(_FRAME_MS)

    def unfold(self, row: Growing) -> None:
        """Or folds it. It stays where it was clicked."""
        self.hold()
        self._behind[row] = None
        self.catch_up()

    def catch_up(self) -> None:
        deadline = time.perf_counter() + SLICE_SECONDS
        while self.is_behind():
            if not self._job:
                # The newest first: that is the one on the screen.
                self._job = self._behind.popitem()[0].catch_up(self)
            for _ in self._job:
                if time.perf_counter() > deadline:
                    self._frame.start(0)
                    return
            self._job = None
        self.refresh()
