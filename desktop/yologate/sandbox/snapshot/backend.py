"""Runs a command in the real workspace, with a snapshot to roll back to. Landlock and Seatbelt build on this."""

import asyncio
import contextlib
import itertools
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

from yologate.platform.threads import finished
from yologate.sandbox.backend import Backend, CommandJob, CommandRun
from yologate.sandbox.cache_limits import using_caches
from yologate.sandbox.snapshot.process_group import CommandProcesses
from yologate.sandbox.snapshot.snapshot import Snapshot
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.workspace import Workspace


class _WorkspaceLock:
    """Keeps a command from starting on changes that have not been judged."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        # By slot. The foreground has slot 0.
        self.background: dict[int, Snapshot] = {}


_locks: weakref.WeakValueDictionary[Path, _WorkspaceLock] = weakref.WeakValueDictionary()


def note_other_writes(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Tells the workspace's background commands that something else has changed these paths. From any thread."""
    if shared := _locks.get(workspace.state):
        for snapshot in list(shared.background.values()):
            snapshot.others.update(paths)


class _LockHandle:
    def __init__(self, job: CommandJob) -> None:
        self.shared = _locks.setdefault(job.workspace.state, _WorkspaceLock())
        self._loop = asyncio.get_running_loop()
        self._held = False

    async def acquire(self) -> None:
        if not self._held:
            await self.shared.lock.acquire()
            self._held = True

    def release(self) -> None:
        """From any thread."""
        if self._held:
            self._held = False
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self.shared.lock.release)


class SnapshotRun(CommandRun):
    def __init__(
        self, exit_code: int, command: CommandProcesses, snapshot: Snapshot, changes: ChangeSet, lock: _LockHandle
    ) -> None:
        super().__init__(exit_code, changes, command.blocked, command.reached_out, in_place=True)
        self._snapshot = snapshot
        self._lock = lock
        self._settled = False
        if not changes.changes:
            self._settle()

    def _settle(self) -> None:
        if not self._settled:
            self._settled = True
            self._snapshot.end()
            self._lock.release()

    def withhold(self) -> None:
        if not self.in_place:
            return
        self.in_place = False
        try:
            staged = self._snapshot.put_back(self.changes.changes)
        except BaseException:
            # Its record stays, so the next command starts by trying again.
            self._settled = True
            self._lock.release()
            raise
        self.changes = ChangeSet.of(staged, FileView())
        self._settle()

    def close(self) -> None:
        note_other_writes(self._snapshot.copy.workspace, [change.path for change in self.changes.changes])
        self._settle()
        with contextlib.suppress(OSError):
            self._snapshot.kept.close()


class SnapshotBackend(Backend):
    """As it is, it has no sandbox. A subclass adds one by giving its own `command`."""

    name = "none"
    # Whether `command` tells the snapshot of each change before it is made.
    reports_changes = False

    async def problem(self) -> str:
        return ""

    def command(self, job: CommandJob, snapshot: Snapshot) -> CommandProcesses:
        return CommandProcesses(job)

    async def run(self, job: CommandJob) -> SnapshotRun:
        """Later commands in this workspace wait until the run has been withheld or closed."""
        lock, backend = _LockHandle(job), SnapshotBackend() if job.allowed.uncontained else self
        await lock.acquire()
        slot = next(number for number in itertools.count(job.background) if number not in lock.shared.background)
        cancelled, taken = threading.Event(), list[Snapshot]()

        def take_snapshot() -> None:
            whole = not job.allowed.uncontained
            taken.append(Snapshot.take(job.workspace, slot, backend.reports_changes, whole, cancelled))

        try:
            await finished(asyncio.to_thread(take_snapshot), cancelled.set)
        except BaseException:
            for snapshot in taken:
                snapshot.end()
            lock.release()
            raise
        [snapshot] = taken
        if job.background:
            lock.shared.background[slot] = snapshot
            lock.release()
        try:
            with using_caches(job.workspace):
                command = backend.command(job, snapshot)
                exit_code = await command.run()
            await lock.acquire()
            changes = await finished(asyncio.to_thread(_read_changes, job, snapshot))
            return SnapshotRun(exit_code, command, snapshot, changes, lock)
        except BaseException:
            await finished(_roll_back(job, snapshot, lock))
            raise
        finally:
            lock.shared.background.pop(slot, None)


def _read_changes(job: CommandJob, snapshot: Snapshot) -> ChangeSet:
    return ChangeSet.of(snapshot.changes(asks=True, background=job.background), snapshot.copy.view)


async def _roll_back(job: CommandJob, snapshot: Snapshot, lock: _LockHandle) -> None:
    def work() -> None:
        snapshot.put_back(snapshot.changes(asks=False, background=job.background))
        snapshot.end()
        snapshot.kept.close()

    await lock.acquire()
    try:
        await asyncio.to_thread(work)
    finally:
        lock.release()
