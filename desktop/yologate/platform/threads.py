"""Helpers for worker threads: work that cancellation must not cut short, yielding the GIL, and pausing finalizers."""

import asyncio
import contextlib
import gc
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

_BUSY_SECONDS, _PAUSE_SECONDS = 0.002, 0.001
_pausing = threading.Lock()
_pauses, _was_collecting = 0, True


async def _wait_through_cancellation(work: "asyncio.Future[T]", hurry: Callable[[], None]) -> bool:
    """Waits for its end, and says whether this task was cancelled meanwhile."""
    cancelled = False
    while not work.done():
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            cancelled = True
            hurry()
    return cancelled


async def finished(work: Awaitable[T], hurry: Callable[[], None] = lambda: None) -> T:
    """When cancelled, calls `hurry`, lets the work finish, and only then passes the cancellation on."""
    running = asyncio.ensure_future(work)
    if await _wait_through_cancellation(running, hurry):
        running.exception()
        raise asyncio.CancelledError
    return running.result()


async def to_the_end(work: Callable[[], T], hurry: Callable[[], None] = lambda: None) -> T:
    """As `asyncio.to_thread`, but the caller gets the result, and a cancellation strikes at its next await."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    if await _wait_through_cancellation(running, hurry) and (task := asyncio.current_task()):
        task.uncancel()
        task.cancel()
    return running.result()


class Courtesy:
    """For a thread that works through a flood. Each short read lets go of the interpreter's lock and takes it straight
    back, which can keep the window's thread from it for a tenth of a second."""

    def __init__(self) -> None:
        self._busy_since = self._latest = 0.0

    def give_way(self) -> None:
        now = time.perf_counter()
        if now - self._latest > _BUSY_SECONDS:
            self._busy_since = now
        elif now - self._busy_since > _BUSY_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self._busy_since = now = time.perf_counter()
        self._latest = now


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For as long as a thread runs that must not run finalizers. Python cannot spare just one."""
    global _pauses, _was_collecting
    with _pausing:
        if not _pauses:
            _was_collecting = gc.isenabled()
            gc.disable()
        _pauses += 1
    try:
        yield
    finally:
        with _pausing:
            _pauses -= 1
            if not _pauses and _was_collecting:
                gc.enable()
