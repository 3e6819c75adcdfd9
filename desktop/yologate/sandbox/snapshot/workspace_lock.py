"""Keeps a command from starting in place on changes that have not been judged."""

import asyncio
import contextlib
from pathlib import Path
from weakref import WeakValueDictionary

from yologate.workspace.workspace import Workspace

_locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


class WorkspaceLock:
    """One command's hold on the lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._lock = _locks.setdefault(workspace.state, asyncio.Lock())
        self._loop = asyncio.get_running_loop()
        self._held = False

    async def acquire(self) -> None:
        if not self._held:
            await self._lock.acquire()
            self._held = True

    def release(self) -> None:
        """From any thread."""
        if self._held:
            self._held = False
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._lock.release)
