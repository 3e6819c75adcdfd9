"""Work on the disk that Stop must not leave half done."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def to_the_end(work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`, but a cancellation waits for the result and strikes at the next await."""
    task = asyncio.current_task()
    running = asyncio.get_running_loop().run_in_executor(None, work)
    cancelled = False
    while not running.done():
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            cancelled = True
    if cancelled and task:
        task.uncancel()
        task.cancel()
    return running.result()
