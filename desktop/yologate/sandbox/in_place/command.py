"""Starts a command behind Landlock and seccomp, and sees it to its end."""

import asyncio
import contextlib
import functools
import os
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.in_place.change_log import ChangeLog
from yologate.sandbox.in_place.file_syscalls import FILE_RULES, FileSupervisor, changing
from yologate.sandbox.in_place.held_calls import HeldCalls, MustWaitError
from yologate.sandbox.in_place.launcher import FORKING_GROUP, LandlockLauncher
from yologate.sandbox.in_place.originals import Originals
from yologate.sandbox.in_place.other_writers import OtherWriters
from yologate.sandbox.in_place.process_tree import PROCESS_RULES, ProcessTree, adopting_orphans, is_process_call
from yologate.sandbox.in_place.run import InPlaceRun
from yologate.sandbox.in_place.secret_reads import SecretReads
from yologate.sandbox.in_place.socket_syscalls import SOCKET_CALLS, SOCKET_RULES, SocketSupervisor
from yologate.sandbox.in_place.zones import Zones
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import BASE_RULES, Syscall, compile_filter
from yologate.sandbox.secrets.reads import decoy_notices
from yologate.sandbox.snapshot.contained_command import ContainedCommand
from yologate.sandbox.snapshot.displaced_files import DisplacedFiles
from yologate.sandbox.snapshot.process_group import GRACE_SECONDS
from yologate.text.translation import tr
from yologate.workspace.changes import Change, ChangeSet, FileView

COMMAND_RULES = (*BASE_RULES, *FILE_RULES, *SOCKET_RULES, *PROCESS_RULES)
_PROGRAM = compile_filter(COMMAND_RULES)
# For what a shell leaves at work, as in `tee >(gzip > out.gz)`, to finish. After that it is a background command.
LINGERING_SECONDS = 0.5
# For a server that is told to stop to save its data.
SAVING_SECONDS = 5
_POLL_SECONDS = 0.02
# Allowed losses that follow each other within this time become one step.
_RECORDING_SECONDS = 0.3


class InPlaceCommand(ContainedCommand):
    """`neighbours` are the other commands that are running in the same folders."""

    _file_supervisor = FileSupervisor

    def __init__(self, job: CommandJob, neighbours: Callable[[], Iterable["InPlaceCommand"]]) -> None:
        super().__init__(job)
        self._loop = asyncio.get_running_loop()
        self.processes = ProcessTree(lambda: [it.processes for it in neighbours()], self.watch_group)
        self._resources = contextlib.AsyncExitStack()
        self._questions: set[Future[bool]] = set()
        # Set once the shell of a foreground command has ended and left processes running.
        self.is_detached = asyncio.Event()
        # The losses of a background command that were allowed, and have yet to become a step.
        self._allowed_losses: Originals | None = None
        self._being_recorded: Originals | None = None
        self._recording = threading.Lock()

    def _new_log(self) -> ChangeLog:
        return ChangeLog(DisplacedFiles(self.job.workspace), is_final=self.job.background)

    def _spawn_first(self, spawn: Spawn) -> Process:
        process = self.spawn(spawn, FORKING_GROUP)
        self.processes.add_shell(process.pid)
        return process

    def _zones(self) -> Zones:
        return Zones(self.job, self.temporary_files, self.cache, self.opened, self.gateway.certificates)

    def _prepare(self) -> None:
        workspace, zones = self.job.workspace, self._zones()
        held = HeldCalls(workspace, self._confirm, self._log_for_allowed_loss, self._before_reuse)
        held.is_background, held.holds_every_change = self.job.background, self.job.holds_every_change
        originals = Originals(self._new_log(), workspace.roots, set(), OtherWriters())
        self.files = self._file_supervisor(zones, SecretReads(self.job, zones, self._tell_of_decoy), held, originals)

    async def _open_supervisors(self, resources: contextlib.AsyncExitStack) -> None:
        await asyncio.to_thread(self._prepare)
        resources.enter_context(self.temporary_files.in_use())
        resources.callback(self.files.close)
        self.sockets = SocketSupervisor(self.job, self.gateway, self.files)
        self.sockets.on_ports = lambda: self.job.on_ports(self.sockets.ports)
        resources.push_async_callback(self.sockets.close)

    async def start(self) -> None:
        async with contextlib.AsyncExitStack() as resources:
            try:
                await self._open_supervisors(resources)
                resources.enter_context(adopting_orphans())
                # Names are looked up over TCP, which we can answer.
                self.environment |= self.gateway.environment(self.sockets.proxy_port) | {"RES_OPTIONS": "use-vc"}
                self._launcher = LandlockLauncher(self.files.zones.writable, self.files.zones.readable.paths)
                start = functools.partial(self._launcher.start, self._spawn_first)
                self._filtered = FilteredProcess(_PROGRAM, start, self._handle)
                self.process = await asyncio.wrap_future(self._filtered.process)
            except OSError as error:
                raise UncontainableError(tr("The walls could not be put up: {cause}", cause=error)) from error
            self.exited = asyncio.wrap_future(self._filtered.exit_code)
            self._finished = asyncio.wrap_future(self._filtered.finished)
            self._resources = resources.pop_all()

    def _handle(self, call: Syscall) -> None:
        if self._launcher.is_our_own(call):
            call.proceed()
        else:
            self.handle(call)

    def handle(self, call: Syscall) -> None:
        if call.name in SOCKET_CALLS:
            self.sockets.handle(call)
        elif is_process_call(call):
            self.processes.handle(call)
        else:
            self.files.handle(call)

    def show(self, output: bytes) -> None:
        if shown := self.files.secrets.leaks.screen(output):
            self.job.on_output(shown)

    def _tell_of_decoy(self, secret: Path) -> None:
        """A server may run for hours, so this cannot wait for its end."""
        for notice in decoy_notices(self.job, self.files.secrets.decoys, [secret]) if self.job.background else ():
            self._loop.call_soon_threadsafe(self.job.on_output, os.fsencode(f"{notice}\n"))

    def _confirm(self, changes: Sequence[Change], effects: Sequence[Effect]) -> bool:
        async def ask() -> bool:
            return self.job.confirm is not None and await self.job.confirm(changes, effects)

        self._questions.add(question := asyncio.run_coroutine_threadsafe(ask(), self._loop))
        try:
            return question.result()
        except CancelledError:
            return False
        finally:
            self._questions.discard(question)

    def _log_for_allowed_loss(self) -> Originals:
        if self._allowed_losses is None:
            self._allowed_losses = self.files.originals.continued(self._new_log())
            (timer := threading.Timer(_RECORDING_SECONDS, self._record_allowed_losses)).daemon = True
            timer.start()
        return self._allowed_losses

    def _before_reuse(self, path: str) -> None:
        """A removal has to be a step before the name is used again, or it would not show."""
        if any(it and path in it.log.departures for it in (self._allowed_losses, self._being_recorded)):
            raise MustWaitError(self._record_allowed_losses)

    def _record_allowed_losses(self) -> None:
        with self._recording:
            with changing:
                self._being_recorded, self._allowed_losses = self._allowed_losses, None
            try:
                if self._being_recorded:
                    self.job.record(self._run_of(self._being_recorded))
            finally:
                self._being_recorded = None

    def _run_of(self, originals: Originals) -> InPlaceRun:
        return InPlaceRun(self.job.workspace, originals, self.temporary_files, self.files.locks)

    async def _wait_for_any(self, *ends: "asyncio.Future[Any]", seconds: float | None = None) -> None:
        """For when the shell has ended, or was told to."""
        reaping = asyncio.create_task(self._reap_after_shell())
        try:
            await asyncio.wait([self._finished, *ends], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            reaping.cancel()
            await asyncio.wait([reaping])

    async def _reap_after_shell(self) -> None:
        await asyncio.shield(self.exited)
        # Most commands leave nothing, which shows at once.
        await asyncio.sleep(_POLL_SECONDS)
        await self.processes.reap_as_they_end()

    async def wait(self, stopped: "asyncio.Future[Any]", cancelled: "asyncio.Future[Any]") -> None:
        await asyncio.wait([self.exited, stopped, cancelled], return_when=asyncio.FIRST_COMPLETED)
        if not self.job.background:
            await self._wait_for_any(stopped, cancelled, seconds=LINGERING_SECONDS)
            if not any(it.done() for it in (self._finished, stopped, cancelled)):
                await asyncio.to_thread(self.files.pause)
                self.is_detached.set()
        await self._wait_for_any(stopped, cancelled)
        if not (self._finished.done() or cancelled.done()):
            self._drop_questions()
            await asyncio.to_thread(self.processes.signal_all, signal.SIGTERM)
            await self._wait_for_any(cancelled, seconds=SAVING_SECONDS if self.job.background else GRACE_SECONDS)

    def _drop_questions(self) -> None:
        for question in list(self._questions):
            question.cancel()

    def kill(self) -> None:
        """Returns once no process is left. For a worker thread."""
        self.processes.kill(self._filtered)

    async def end(self) -> None:
        async with self._resources:
            self._drop_questions()
            await asyncio.to_thread(self.kill)
        await super().end()

    def go_on_as(self, job: CommandJob) -> None:
        """What the shell left running becomes this background job."""
        self.job, held = job, self.files.held
        held.is_background, held.holds_every_change = True, job.holds_every_change
        self.gateway.start_asking(job.ask)
        self.files.resume(self._new_log())
        job.on_ports(self.sockets.ports)

    def result(self, exit_code: int) -> InPlaceRun:
        """For a worker thread, once it has ended or is detached."""
        files, failed = self.files, exit_code != 0
        self._record_allowed_losses()
        try:
            run = self._run_of(files.originals)
        except OSError as error:
            # Its log stays, so that the next start takes the changes back.
            raise YologateError(tr("What the command changed could not be read: {cause}", cause=error)) from error
        run.exit_code = exit_code
        run.reached_out = any(it.reached_out for it in (files, self.sockets, self.gateway, self.processes))
        blocked = [*files.refused.effects(failed), *self.sockets.blocked, *self.processes.blocked]
        blocked += [*self.gateway.blocked, *(self.sockets.refused_ports if failed else [])]
        run.blocked = blocked
        return run

    def settle_secrets(self, run: InPlaceRun) -> None:
        """No decoy may stay in a file. Adds the secrets that the command should have had."""
        secrets = self.files.secrets
        if not run.is_final and secrets.read:
            if secrets.has_decoys(run.changes.changes):
                run.withhold()
            leaks, inside = secrets.leaks, self.job.workspace.contains
            changes = leaks.remove_decoys([it for it in run.changes.changes if inside(it.path)], FileView(), True)
            changes += leaks.remove_copies([it for it in run.changes.changes if not inside(it.path)])
            leaks.search_names(changes)
            leaks.suspect_packed(self.job, changes, secrets.read)
            if not run.in_place:
                run.changes = ChangeSet.of(changes, FileView())
        wanted = secrets.wanted(run.exit_code != 0, run.blocked)
        run.blocked = [*run.blocked, *secrets.effects(wanted)]
        if not run.is_final:
            run.output_notices += decoy_notices(self.job, secrets.decoys, secrets.read - secrets.leaks.edited - wanted)
