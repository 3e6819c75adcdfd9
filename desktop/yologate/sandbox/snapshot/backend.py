"""The backend for computers where a command cannot be rehearsed."""

import asyncio
import contextlib
import itertools
import sys
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

from yologate.platform.threads import finished
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.cache_limits import using_caches
from yologate.sandbox.snapshot.process_group import CommandProcesses
from yologate.sandbox.snapshot.snapshot import Snapshot, recover
from yologate.text.translation import tr
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.workspace import Workspace

__all__ = ["SnapshotBackend", "disown", "recover", "walls_problem"]


async def walls_problem() -> str:
    """Why a command cannot be walled in here, and what to do about it. Empty if it can."""
    if sys.platform == "linux":
        from yologate.sandbox.snapshot.linux.command import problem

        return await problem()
    if sys.platform == "darwin":
        from yologate.sandbox.snapshot.seatbelt import problem

        return await problem()
    return tr("This system cannot wall a command in. Run Yologate in WSL 2 to have that.")


def _walled_command(job: CommandJob, snapshot: Snapshot) -> CommandProcesses:
    if sys.platform == "linux":
        from yologate.sandbox.snapshot.linux.command import LinuxCommand

        return LinuxCommand(job, snapshot)
    from yologate.sandbox.snapshot.seatbelt import SeatbeltCommand

    return SeatbeltCommand(job)


class _Turns:
    """Whose turn it is in one workspace. No command may start on changes that have not been judged."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        # By slot. The foreground has slot 0.
        self.background: dict[int, Snapshot] = {}


_turns: weakref.WeakValueDictionary[Path, _Turns] = weakref.WeakValueDictionary()


def disown(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Tells the workspace's background commands that something else has changed these paths. From any thread."""
    if turns := _turns.get(workspace.state):
        for snapshot in list(turns.background.values()):
            snapshot.others.update(paths)


class _Turn:
    def __init__(self, job: CommandJob) -> None:
        self.turns = _turns.setdefault(job.workspace.state, _Turns())
        self._loop = asyncio.get_running_loop()
        self._held = False

    async def take(self) -> None:
        if not self._held:
            await self.turns.lock.acquire()
            self._held = True

    def give_up(self) -> None:
        """From any thread."""
        if self._held:
            self._held = False
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self.turns.lock.release)


class SnapshotRun:
    def __init__(
        self, exit_code: int, command: CommandProcesses, snapshot: Snapshot, changes: ChangeSet, turn: _Turn
    ) -> None:
        self.exit_code = exit_code
        self.changes = changes
        self.blocked: Sequence[Effect] = command.blocked
        self.reached_out = command.reached_out
        self.in_place = True
        self._snapshot = snapshot
        self._turn = turn
        self._settled = False
        if not changes.changes:
            self._settle()

    def _settle(self) -> None:
        if not self._settled:
            self._settled = True
            self._snapshot.end()
            self._turn.give_up()

    def withhold(self) -> None:
        if not self.in_place:
            return
        self.in_place = False
        try:
            staged = self._snapshot.put_back(self.changes.changes)
        except BaseException:
            # Its record stays, so the next command starts by trying again.
            self._settled = True
            self._turn.give_up()
            raise
        self.changes = ChangeSet.of(staged, FileView())
        self._settle()

    def close(self) -> None:
        disown(self._snapshot.copy.workspace, [change.path for change in self.changes.changes])
        self._settle()
        with contextlib.suppress(OSError):
            self._snapshot.kept.close()


class SnapshotBackend:
    name = "snapshot"
    rehearses = False

    def __init__(self, walled: bool) -> None:
        self.walled = walled

    async def run(self, job: CommandJob) -> SnapshotRun:
        """Later commands in this workspace wait until the run has been withheld or closed."""
        turn, walled = _Turn(job), self.walled and not job.allowed.uncontained
        await turn.take()
        slot = next(number for number in itertools.count(job.background) if number not in turn.turns.background)
        cancelled, taken = threading.Event(), list[Snapshot]()

        def take_snapshot() -> None:
            watched = walled and sys.platform == "linux"
            taken.append(Snapshot.take(job.workspace, slot, watched, not job.allowed.uncontained, cancelled))

        try:
            await finished(asyncio.to_thread(take_snapshot), cancelled.set)
        except BaseException:
            for snapshot in taken:
                snapshot.end()
            turn.give_up()
            raise
        [snapshot] = taken
        if job.background:
            turn.turns.background[slot] = snapshot
            turn.give_up()
        try:
            with using_caches(job.workspace):
                command = _walled_command(job, snapshot) if walled else CommandProcesses(job)
                exit_code = await command.run()
            await turn.take()
            changes = await finished(asyncio.to_thread(_read_changes, job, snapshot))
            return SnapshotRun(exit_code, command, snapshot, changes, turn)
        except BaseException:
            await finished(_take_back(job, snapshot, turn))
            raise
        finally:
            turn.turns.background.pop(slot, None)


def _read_changes(job: CommandJob, snapshot: Snapshot) -> ChangeSet:
    return ChangeSet.of(snapshot.changes(asks=True, background=job.background), snapshot.copy.view)


async def _take_back(job: CommandJob, snapshot: Snapshot, turn: _Turn) -> None:
    def work() -> None:
        snapshot.put_back(snapshot.changes(asks=False, background=job.background))
        snapshot.end()
        snapshot.kept.close()

    await turn.take()
    try:
        await asyncio.to_thread(work)
    finally:
        turn.give_up()
