"""Sends commands to the runtime, and delivers its events and answers on the Qt thread."""

import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import QObject, QTimer, Signal

from yologate.frontends.qt.widgets.timers import SLICE_SECONDS
from yologate.protocol.commands import Command, R, Untick
from yologate.protocol.link import Link

# Each call from Qt into Python waits this long for a busy runtime's interpreter lock, and one frame makes dozens.
_SWITCH_SECONDS = 0.0005


class RuntimeBridge(QObject):
    # Each Event of every conversation.
    happened = Signal(object)
    # The message of a command that failed with nobody waiting for that.
    failed = Signal(str)
    _woken = Signal()

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        sys.setswitchinterval(_SWITCH_SECONDS)
        # One queue for events and answers keeps them in the order that they happened.
        self._queue: deque[Callable[[], None]] = deque()
        self._is_awake = False
        # The calls that the user has unticked, by request, for a view that is built again.
        self.unticked: dict[str, list[str]] = {}
        self._woken.connect(self._deliver_soon)
        self.close = link.watch(lambda event: self.post(lambda: self.happened.emit(event)))

    def send(
        self,
        command: Command[R],
        then: Callable[[R], object] | None = None,
        otherwise: Callable[[str], object] | None = None,
    ) -> None:
        def finish(answer: Future[R]) -> None:
            if answer.cancelled():
                # The runtime has closed.
                return
            if error := answer.exception():
                (otherwise or self.failed.emit)(str(error))
            elif then:
                then(answer.result())

        self._link.send(command).add_done_callback(lambda answer: self.post(lambda: finish(answer)))

    def untick(self, command: Untick) -> None:
        self.unticked[command.id] = command.calls
        self.send(command)

    def post(self, work: Callable[[], None]) -> None:
        """From any thread. It is done later, on Qt's."""
        self._queue.append(work)
        if not self._is_awake:
            self._is_awake = True
            self._woken.emit()

    def _deliver_soon(self) -> None:
        """This posts an event. A timer of our own would crash Qt if another thread collected us while it ran."""
        QTimer.singleShot(0, self, self._deliver)

    def _deliver(self) -> None:
        """A slice at a time: Qt would work through a whole flood of signals before it drew or took a key."""
        deadline = time.perf_counter() + SLICE_SECONDS
        try:
            while self._queue and time.perf_counter() < deadline:
                self._queue.popleft()()
        finally:
            self._is_awake = False
            if self._queue:
                self._is_awake = True
                self._woken.emit()
