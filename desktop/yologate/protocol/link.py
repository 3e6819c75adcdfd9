"""A front end's connection to the runtime, the same whether that runs in this process or in another."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from yologate.protocol.commands import Command, R
from yologate.protocol.events import Event

Listener = Callable[[Event], None]


class Link(Protocol):
    def send(self, command: Command[R]) -> Future[R]:
        """Never blocks. Commands start in the order sent, and events caused before an answer come before it."""

    def watch(self, listener: Listener, conversation: str | None = None) -> Callable[[], None]:
        """Calls `listener`, on another thread, with each event of one conversation. Returns how to stop.

        Watching them all, as the tray does, also says that someone is there to see a request.
        """
