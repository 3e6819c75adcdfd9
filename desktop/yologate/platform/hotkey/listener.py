"""The base classes of each platform's hotkey listener."""

import select
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from yologate.platform.key_combinations import KeyCombination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


class HotkeyState(NamedTuple):
    # The keys that work now, or empty.
    keys: str = ""
    # Why none do.
    cause: str = ""
    # Someone has these keys already.
    is_held: bool = False


class HeldError(YologateError):
    def __init__(self, combination: KeyCombination) -> None:
        super().__init__(tr("Another program uses {keys}.", keys=combination))


class ReleasedError(Exception):
    """Ends a listening thread that is no longer wanted."""


class HotkeyListener(ABC):
    """Calls `pressed` for each press and `report` for each change of state, both on any thread."""

    def __init__(
        self, combination: KeyCombination, pressed: Callable[[], None], report: Callable[[HotkeyState], None]
    ) -> None:
        self.combination = combination
        self._pressed = pressed
        self._report = report
        self._working = HotkeyState(str(combination))
        self._has_failed = False

    @abstractmethod
    def take(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """The keys are free once this returns."""

    def probe(self) -> None:
        """Reports whether the keys could be taken."""
        self.take()
        self.release()

    def _attempt(self, work: Callable[[], None]) -> bool:
        """A hotkey that failed in silence would be trusted, so every error is reported."""
        try:
            work()
            return True
        except ReleasedError:
            pass
        except Exception as error:
            self._report(HotkeyState(cause=str(error) or type(error).__name__, is_held=isinstance(error, HeldError)))
        return False

    def _taken(self, keys: str = "") -> None:
        self._working = HotkeyState(keys or str(self.combination))
        self._report(self._working)

    def _press(self) -> None:
        """A press that fails is reported, and so is the next that works."""
        had_failed, self._has_failed = self._has_failed, not self._attempt(self._pressed)
        if had_failed and not self._has_failed:
            self._report(self._working)


class SocketListener(HotkeyListener):
    """Sleeps on a socket, on a thread of its own."""

    @abstractmethod
    def _listen(self) -> None: ...

    def take(self) -> None:
        self._released, self._releaser = socket.socketpair()
        self._thread = threading.Thread(target=self._attempt, args=[self._listen], name="hotkey", daemon=True)
        self._thread.start()

    def release(self) -> None:
        self._releaser.close()
        self._thread.join()
        self._released.close()

    def _wait_for(self, descriptor: int) -> None:
        released = self._released.fileno()
        if released in select.select([descriptor, released], [], [])[0]:
            raise ReleasedError
