"""Work that Stop must not leave half done."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")


async def _outlast(work: "asyncio.Future[T]", hurry: Callable[[], None]) -> bool:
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
    if await _outlast(running, hurry):
        running.exception()
        raise asyncio.CancelledError
    return running.result()


async def to_the_end(work: Callable[[], T], hurry: Callable[[], None] = lambda: None) -> T:
    """As `asyncio.to_thread`, but the caller gets the result, and a cancellation strikes at its next await."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    if await _outlast(running, hurry) and (task := asyncio.current_task()):
        task.uncancel()
        task.cancel()
    return running.result()
