"""A front end's connection to the runtime, the same whether that runs in this process or in another."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from yologate.protocol.commands import Command, R, SaveSettings, SetMode
from yologate.protocol.events import Event
from yologate.protocol.local_commands import LocalCommand

Listener = Callable[[Event], None]


class Link(Protocol):
    def send(self, command: Command[R]) -> Future[R]:
        """Never blocks. Commands start in the order sent, and events caused before an answer come before it."""

    def watch(self, listener: Listener, conversation: str | None = None) -> Callable[[], None]:
        """Calls `listener`, on another thread, with each event of one conversation. Returns how to stop.

        Watching them all, as the tray does, also says that someone is there to see a request.
        """


class LocalLink(Protocol):
    """For a front end that runs on the runtime's own loop, and so misses no event between two of its steps."""

    async def send(self, command: Command[R]) -> R: ...

    def call(self, command: LocalCommand[R]) -> R: ...

    def apply(self, command: SetMode | SaveSettings) -> None:
        """As `send`, but at once, for a change that must not be cut off half-way."""

    def watch(self, listener: Listener, conversation: str | None = None, attends: bool = True) -> Callable[[], None]:
        """Calls `listener` as each event happens. Without `attends`, it shows requests to nobody."""
