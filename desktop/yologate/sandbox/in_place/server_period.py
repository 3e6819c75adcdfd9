"""A stretch of a server's life, from one call's start to the next's. It is a command with no process of its own."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.in_place.command import InPlaceCommand
from yologate.sandbox.in_place.file_calls import FileCall, Name
from yologate.sandbox.in_place.file_guard import changing
from yologate.sandbox.in_place.file_syscalls import FileSupervisor
from yologate.sandbox.in_place.held_calls import MustWaitError
from yologate.sandbox.in_place.process_tree import ProcessTree
from yologate.sandbox.in_place.refused_writes import RefusedWrites
from yologate.sandbox.in_place.run import InPlaceRun
from yologate.sandbox.in_place.shared_files import database_of
from yologate.sandbox.in_place.zones import Zones
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.outside_attempts import is_database
from yologate.sandbox.snapshot.contained_command import ContainedCommand


class _RefusedForGood(RefusedWrites):
    def refuse(self, call: FileCall, name: Name, may_pretend: bool) -> None:
        """A call to a server is never made again."""
        super().refuse(call, name, may_pretend=False)


class _PeriodFiles(FileSupervisor):
    # Those of the next period, which take over the calls that were still waiting.
    successor: FileSupervisor | None = None

    def _try(self, call: Syscall) -> Callable[[], None] | None:
        return self.successor._try(call) if self.successor else super()._try(call)

    def keep_open(self, databases: Iterable[str]) -> None:
        """For those that the server opened earlier, and can write to with no call that we would see."""
        # It may have set a umask earlier too.
        self._umasks.note_change()
        for database in databases:
            while work := self._keep_database(database):
                work()

    def _keep_database(self, path: str) -> Callable[[], None] | None:
        with changing:
            try:
                self.keep_database(path)
            except MustWaitError as waiting:
                return waiting.work
        return None


class ServerPeriod(InPlaceCommand):
    """`first` are the zones that Landlock was set up for, if the server is running already."""

    _file_supervisor = _PeriodFiles
    files: _PeriodFiles

    def __init__(self, job: CommandJob, processes: ProcessTree, first: Zones | None = None) -> None:
        super().__init__(job, list)
        self.processes, self._first = processes, first
        # To be confirmed before the server's own processes do what no log shows.
        self.unseen: Effect | None = None
        self._asking = threading.Lock()

    def _zones(self) -> Zones:
        if self._first is None:
            return super()._zones()
        zones = Zones(self.job, self.temporary_files, self.cache, (), Path("/dev/null"), self._first.readable)
        zones.shown = self._first.shown
        return zones

    async def open(self) -> None:
        await self._open_supervisors(self._resources)
        self.files.refused = _RefusedForGood(self.files.zones)

    def is_kept_database(self, path: str) -> bool:
        database = database_of(path)
        return self.files.zones.of(database) in ("workspace", "ordinary") and is_database(database)

    def allows_unseen(self) -> bool:
        """It waits for the answer."""
        with self._asking:
            if (effect := self.unseen) and not self._confirm([], [effect]):
                return False
            self.unseen = None
        self.files.reached_out = True
        return True

    def cut(self, afterwards: CommandJob) -> InPlaceRun:
        """The call's changes. Later ones are those of a background command."""
        self.unseen = None
        self._drop_questions()
        self.files.pause()
        try:
            return self._run_of_call()
        finally:
            self.go_on_as(afterwards)

    def _run_of_call(self) -> InPlaceRun:
        run = self.result(0)
        self.processes.blocked.clear()
        if run.needs_withholding:
            run.withhold()
        self.settle_secrets(run)
        return run

    async def close(self) -> list[str]:
        """Makes a step of what it saved in the background. Gives what the user should be told."""
        self._drop_questions()
        await self._resources.aclose()
        await ContainedCommand.end(self)
        return await asyncio.to_thread(self._record) if self.job.background else []

    def _record(self) -> list[str]:
        with contextlib.closing(self.files.originals.others):
            run = self.result(0)
        self.job.record(run)
        return run.notices
