"""Starts a command behind Landlock and seccomp, and sees it to its end."""

import asyncio
import contextlib
import errno
import functools
import os
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

from yologate.network.job import RunWatch
from yologate.platform.linux.libc import os_error
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.in_place.cache_links import CacheLinks, changed_paths
from yologate.sandbox.in_place.change_log import ChangeLog
from yologate.sandbox.in_place.file_guard import changing
from yologate.sandbox.in_place.file_rules import FILE_RULES, OPENING_FOLDERS
from yologate.sandbox.in_place.file_syscalls import FileSupervisor
from yologate.sandbox.in_place.held_calls import HeldCalls, MustWaitError
from yologate.sandbox.in_place.launcher import FORKING_GROUP, LandlockLauncher
from yologate.sandbox.in_place.originals import Originals
from yologate.sandbox.in_place.other_writers import OtherWriters
from yologate.sandbox.in_place.private_syscalls import LOOKUP_RULES, PrivateSyscalls
from yologate.sandbox.in_place.process_tree import PROCESS_RULES, ProcessTree, adopting_orphans, is_process_call
from yologate.sandbox.in_place.run import InPlaceRun
from yologate.sandbox.in_place.secret_reads import SecretReads
from yologate.sandbox.in_place.socket_syscalls import SOCKET_CALLS, SOCKET_RULES, Endpoint, SocketSupervisor
from yologate.sandbox.in_place.zones import Zones
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import BASE_RULES, Syscall, compile_filter
from yologate.sandbox.outside_attempts import write_effects
from yologate.sandbox.private_folders import PrivateFolders
from yologate.sandbox.secrets.reads import has_changed_work
from yologate.sandbox.snapshot.contained_command import ContainedCommand, users_caches
from yologate.sandbox.snapshot.displaced_files import DisplacedFiles
from yologate.sandbox.snapshot.process_group import GRACE_SECONDS
from yologate.text.translation import tr
from yologate.workspace.changes import Change, ChangeSet, FileView

COMMAND_RULES = (*BASE_RULES, *FILE_RULES, *SOCKET_RULES, *PROCESS_RULES)
_PROGRAM = compile_filter(COMMAND_RULES)
_PROGRAM_WITH_LOOKUPS = compile_filter(
    [*LOOKUP_RULES, *(rule for rule in COMMAND_RULES if rule is not OPENING_FOLDERS)]
)
# For what a shell leaves at work, as in `tee >(gzip > out.gz)`, to finish. After that it is a background command.
LINGERING_SECONDS = 0.5
# For a server that is told to stop to save its data.
SAVING_SECONDS = 5
_POLL_SECONDS = 0.02
# Allowed losses that follow each other within this time become one step.
_RECORDING_SECONDS = 0.3


class InPlaceCommand(ContainedCommand, RunWatch):
    """`neighbours` are the other commands that are running in the same folders."""

    _file_supervisor = FileSupervisor

    def __init__(self, job: CommandJob, neighbours: Callable[[], Iterable["InPlaceCommand"]]) -> None:
        super().__init__(job)
        self._loop = asyncio.get_running_loop()
        self.processes = ProcessTree(lambda: [it.processes for it in neighbours()], self.watch_group)
        self._neighbours, self.gateway.permissions.watch = neighbours, self
        self._private: PrivateSyscalls | None = None
        # Set if it has to be run again, with its look-ups held.
        self.must_start_again = asyncio.Event()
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
        wait_for_permit = functools.partial(self.gateway.wait_for_permit, loop=self._loop)
        secrets = SecretReads(self.job, zones, self._tell_of_decoy, self.gateway.permissions, wait_for_permit)
        self.files = self._file_supervisor(zones, secrets, held, originals)

    def _prepare_private_files(self) -> bytes:
        """Gives the filter to run it under."""
        files, folders = self.files, PrivateFolders(self.job, is_every=True)
        self._private = PrivateSyscalls(folders, files.zones, files.secrets, files.root)
        sources = users_caches(self.job.environment)
        self._cache_links = CacheLinks(self.cache, sources, files.root, lambda it: not files.secrets.is_withheld(it))
        # After one yes it waits for a further write too, since a new run could want yet another name.
        files.can_ask = lambda: self.gateway.permissions.can_ask or bool(self.opened and self.job.ask)
        if folders.may_be_used or not self.job.is_repeatable:
            return _PROGRAM_WITH_LOOKUPS
        self._private.start_again = self._start_again
        return _PROGRAM

    def _can_take_back(self) -> bool:
        return not (self.has_acted() or self.gateway.reached_out or self.files.originals.log.shared)

    def _start_again(self) -> bool:
        if can_repeat := self.gateway.permissions.is_repeatable and self._can_take_back():
            self._loop.call_soon_threadsafe(self.must_start_again.set)
        return can_repeat

    def has_acted(self) -> bool:
        return any(it.reached_out for it in (self.files, self.sockets, self.processes))

    def was_stopped(self) -> bool:
        files, secrets = self.files, self.files.secrets
        was_refused = (
            files.refused.attempts(False)[0] or secrets.refused or self.sockets.blocked or self.processes.blocked
        )
        return bool(was_refused) or secrets.loads.is_missing_one(secrets.read.copy())

    def has_decoy(self, data: bytes) -> bool:
        return self.files.secrets.leaks.has_decoy(data)

    def restored(self, data: bytes) -> bytes:
        return self.files.secrets.decoys.restore(data)

    def serves(self, conversation: str, endpoint: Endpoint) -> bool:
        """Whether it is that conversation's own server there, with no way out of the sandbox."""
        if (
            not hasattr(self, "sockets")
            or self.job.conversation != conversation
            or not self.sockets.listens_at(endpoint)
        ):
            return False
        return not (self.gateway.permissions.has_outlet or self.sockets.has_outlet or self.files.zones.opened)

    def _reach_own_server(self, endpoint: Endpoint) -> bool:
        """The rows that the request loses are then judged as this command's."""
        server = next((it for it in self._neighbours() if it.serves(self.job.conversation, endpoint)), None)
        if server and self.gateway.permissions.will_repeat:
            raise os_error(errno.ECONNREFUSED)
        # It may pass the request on to another, as a front end's server does.
        others = [it.files for it in self._neighbours() if it is not self and hasattr(it, "files")]
        for files in (it for it in others if server and not self.job.background and self.files not in it.clients):
            with changing:
                for path in files.updated:
                    self.files.keep_database(path)
                files.clients.add(self.files)
            self._resources.callback(files.clients.discard, self.files)
        self.sockets.reached_out |= server is not None
        return server is not None

    async def _open_supervisors(self, resources: contextlib.AsyncExitStack) -> None:
        await asyncio.to_thread(self._prepare)
        resources.enter_context(self.temporary_files.in_use())
        resources.callback(self.files.close)
        self.sockets = SocketSupervisor(self.job, self.gateway, self.files, self._reach_own_server)
        self.sockets.on_ports = lambda: self.job.on_ports(self.sockets.ports)
        resources.push_async_callback(self.sockets.close)

    async def start(self) -> None:
        async with contextlib.AsyncExitStack() as resources:
            try:
                await self._open_supervisors(resources)
                program = await asyncio.to_thread(self._prepare_private_files)
                resources.callback(self._close_private_files)
                self.job.on_start(self._can_take_back)
                resources.enter_context(adopting_orphans())
                # Names are looked up over TCP, which we can answer.
                self.environment |= self.gateway.environment(self.sockets.proxy_port) | {"RES_OPTIONS": "use-vc"}
                self._launcher = LandlockLauncher(self.files.zones.writable, self.files.zones.readable.paths)
                start = functools.partial(self._launcher.start, self._spawn_first)
                self._filtered = FilteredProcess(program, start, self._handle)
                self.process = await asyncio.wrap_future(self._filtered.process)
            except OSError as error:
                raise UncontainableError(tr("The walls could not be put up: {cause}", cause=error)) from error
            self.exited = asyncio.wrap_future(self._filtered.exit_code)
            self._finished = asyncio.wrap_future(self._filtered.finished)
            self._resources = resources.pop_all()

    def _handle(self, call: Syscall) -> None:
        if self._launcher.is_our_own(call):
            call.proceed()
        elif not self._serves_privately(call):
            self.handle(call)

    def _serves_privately(self, call: Syscall) -> bool:
        assert self._private
        for path, changes_content in changed_paths(call):
            self._cache_links.before_change(path, changes_content)
        return self._private.handle(call)

    def _close_private_files(self) -> None:
        if self._private:
            self._private.view.close()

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
        for notice in self.files.secrets.loads.notices([secret]) if self.job.background else ():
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
        run.reached_out = self.has_acted() or self.gateway.reached_out
        paths, removed = files.refused.attempts(failed)
        if private := self._private:
            further, gone = private.folders.attempts(lambda path: private.view.find(path) is not None, bool(paths))
            paths, removed = paths + further, removed | gone
            run.output_notices += private.folders.notices()
            run.take_back_state = private.folders.state_copies.take_back
        blocked = [*write_effects(self.job.workspace, paths, removed), *self.sockets.blocked, *self.processes.blocked]
        blocked += [*self.gateway.blocked, *(self.sockets.refused_ports if failed else [])]
        run.blocked, run.was_challenged = blocked, self.gateway.permissions.was_challenged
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
        if self._private and secrets.read:
            self._private.remove_files(secrets.leaks.holds_decoy)
        for text in self.gateway.permissions.with_decoys:
            secrets.leaks.search_text(text)
        work = (it for it in run.changes.changes if not self.temporary_files.holds(it.path))
        wanted = secrets.wanted(run.exit_code != 0, has_changed_work(work), run.blocked)
        run.blocked = [*run.blocked, *secrets.effects(wanted, run.blocked)]
        run.loaded, run.blanked = [*map(str, secrets.loads.given)], [*map(str, secrets.loads.blanked)]
        if not run.is_final:
            run.output_notices += secrets.loads.notices(secrets.read - secrets.leaks.edited - wanted)
