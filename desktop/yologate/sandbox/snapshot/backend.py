"""Runs a command in the real workspace, with a snapshot to roll back to. Seatbelt builds on this."""

import asyncio
import contextlib
import itertools
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from yologate.platform.threads import finished
from yologate.sandbox.backend import Backend, CommandJob, CommandRun
from yologate.sandbox.cache_limits import using_caches
from yologate.sandbox.snapshot.process_group import CommandProcesses
from yologate.sandbox.snapshot.snapshot import Snapshot, recover
from yologate.sandbox.snapshot.workspace_lock import WorkspaceLock
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.workspace import Workspace

# The snapshots of each workspace's background commands, by slot. The foreground has slot 0.
_background: defaultdict[Path, dict[int, Snapshot]] = defaultdict(dict)


def note_other_writes(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Tells the workspace's background commands that something else has changed these paths. From any thread."""
    for snapshot in list(_background.get(workspace.state, {}).values()):
        snapshot.others.update(paths)


class SnapshotRun(CommandRun):
    def __init__(
        self, exit_code: int, command: CommandProcesses, snapshot: Snapshot, changes: ChangeSet, lock: WorkspaceLock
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

    def recover(self, workspace: Workspace) -> list[str]:
        return recover(workspace)

    async def problem(self) -> str:
        return ""

    def command(self, job: CommandJob) -> CommandProcesses:
        return CommandProcesses(job)

    async def run(self, job: CommandJob) -> SnapshotRun:
        """Later commands in this workspace wait until the run has been withheld or closed."""
        lock, backend = WorkspaceLock(job.workspace), SnapshotBackend() if job.allowed.uncontained else self
        await lock.acquire()
        background = _background[job.workspace.state]
        slot = next(number for number in itertools.count(job.background) if number not in background)
        cancelled, taken = threading.Event(), list[Snapshot]()

        def take_snapshot() -> None:
            whole = not job.allowed.uncontained
            taken.append(Snapshot.take(job.workspace, slot, whole, cancelled))

        try:
            await finished(asyncio.to_thread(take_snapshot), cancelled.set)
        except BaseException:
            for snapshot in taken:
                snapshot.end()
            lock.release()
            raise
        [snapshot] = taken
        if job.background:
            background[slot] = snapshot
            lock.release()
        try:
            with using_caches(job.workspace):
                command = backend.command(job)
                exit_code = await command.run()
            await lock.acquire()
            changes = await finished(asyncio.to_thread(_read_changes, job, snapshot))
            return SnapshotRun(exit_code, command, snapshot, changes, lock)
        except BaseException:
            await finished(_roll_back(job, snapshot, lock))
            raise
        finally:
            background.pop(slot, None)


def _read_changes(job: CommandJob, snapshot: Snapshot) -> ChangeSet:
    return ChangeSet.of(snapshot.changes(asks=True, background=job.background), snapshot.copy.view)


async def _roll_back(job: CommandJob, snapshot: Snapshot, lock: WorkspaceLock) -> None:
    def work() -> None:
        snapshot.put_back(snapshot.changes(asks=False, background=job.background))
        snapshot.end()
        snapshot.kept.close()

    await lock.acquire()
    try:
        await asyncio.to_thread(work)
    finally:
        lock.release()
