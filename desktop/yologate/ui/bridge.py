"""The runtime as Qt sees it: events and answers arrive on the Qt thread."""

from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import QObject, Qt, Signal

from yologate.protocol.commands import Command, R
from yologate.protocol.link import Link


class Bridge(QObject):
    # Each Event of every conversation.
    happened = Signal(object)
    # The message of a command that failed with nobody waiting for that.
    failed = Signal(str)
    _arrived = Signal(object)

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        # One queue for events and answers keeps them in the order that they happened.
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.close = link.watch(lambda event: self._arrived.emit(lambda: self.happened.emit(event)))

    def send(
        self,
        command: Command[R],
        then: Callable[[R], object] | None = None,
        otherwise: Callable[[str], object] | None = None,
    ) -> None:
        def finish(answer: Future[R]) -> None:
            if error := answer.exception():
                (otherwise or self.failed.emit)(str(error))
            elif then:
                then(answer.result())

        self._link.send(command).add_done_callback(lambda answer: self._arrived.emit(lambda: finish(answer)))

    def _deliver(self, work: Callable[[], None]) -> None:
        work()
