"""A timer that fires at a wall-clock time. The event loop's own timers stand still while the computer sleeps."""

import asyncio
import ctypes
import os
import struct
import sys
import time
from collections.abc import Callable

# Where the system cannot wake us by the wall clock, the clock is polled this often.
POLL_SECONDS = 30

_CLOCK_REALTIME = 0
_ABSOLUTE_AND_WOKEN_BY_A_JUMP = 1 | 2


class WallClockTimer:
    """It may also fire early, as when the clock is set, so the callback checks the time and sets it again."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._stop: Callable[[], object] | None = None

    def set(self, moment: float | None) -> None:
        if self._stop:
            self._stop()
            self._stop = None
        if moment is None:
            return
        loop = asyncio.get_running_loop()
        if sys.platform == "linux":
            timer = _kernel_timer(moment)
            loop.add_reader(timer, self._fired)
            self._stop = lambda: (loop.remove_reader(timer), os.close(timer))  # type: ignore[func-returns-value]
        else:
            self._stop = loop.call_later(min(moment - time.time(), POLL_SECONDS), self._fired).cancel

    def _fired(self) -> None:
        self.set(None)
        self._callback()


def _kernel_timer(moment: float) -> int:
    libc = ctypes.PyDLL(None, use_errno=True)
    timer: int = libc.timerfd_create(_CLOCK_REALTIME, os.O_CLOEXEC)
    # Zero would disarm it.
    when = struct.pack("4l", 0, 0, *divmod(int(max(moment, 1) * 1e9) + 1000, 10**9))
    if timer < 0 or libc.timerfd_settime(timer, _ABSOLUTE_AND_WOKEN_BY_A_JUMP, when, None) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return timer
