"""Explains a silence of a model or an agent, soon after it begins and again as it grows long."""

import asyncio
from collections.abc import Callable

from yologate.approval.event_bus import EventBus
from yologate.config.key_masking import without_keys
from yologate.protocol.events import Waiting
from yologate.text.translation import tr

FIRST_SECONDS = 5.0
# From here on, it is said again each time that its length has doubled.
LONG_SECONDS = 30.0


class WaitNotice:
    """A context manager. What arrives only notes the time, so a stream sets no timer for each piece."""

    def __init__(self, bus: EventBus, conversation: str, cause: Callable[[], str], outer: str = "") -> None:
        """`cause` says what is being waited for just now. `outer` is a wait that this is part of, and stays shown."""
        self._outer = outer
        self._bus, self._conversation, self._cause = bus, conversation, cause
        self._loop = asyncio.get_running_loop()
        self._is_told = False

    def __enter__(self) -> "WaitNotice":
        self._since = self._loop.time()
        self._set(FIRST_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        self._timer.cancel()

    def end(self) -> None:
        """Something has arrived."""
        self._since = self._loop.time()
        if self._is_told:
            self._is_told = False
            self._bus.publish(Waiting(self._outer, conversation=self._conversation))
            self._timer.cancel()
            self._set(FIRST_SECONDS)

    def tell(self, text: str, restarts: bool = False) -> None:
        self._is_told = True
        shown = without_keys(f"{self._outer} {text}".strip())
        self._bus.publish(Waiting(shown, restarts, conversation=self._conversation))

    def _set(self, seconds: float) -> None:
        self._timer = self._loop.call_at(self._since + seconds, self._ring, self._since, seconds)

    def _ring(self, since: float, seconds: float) -> None:
        if since != self._since:
            self._set(FIRST_SECONDS)
        else:
            self.tell(self._cause() if seconds < LONG_SECONDS else f"{self._cause()} {self._long(round(seconds))}")
            self._set(max(LONG_SECONDS, 2 * seconds))

    def _long(self, seconds: int) -> str:
        if seconds < 120:
            length = tr("Nothing has come for {count} seconds.", count=seconds)
        else:
            length = tr("Nothing has come for {count} minutes.", count=seconds // 60)
        return f"{length} {tr('You can wait, or stop and choose another model with /model.')}"
