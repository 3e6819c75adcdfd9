"""Runs a server that lives on across calls behind a command's walls, and gives each call's changes as a run."""

import asyncio
import contextlib
import dataclasses
import functools
import os
import stat
from collections.abc import AsyncIterator, Sequence

from yologate.network.certificate_authority import CERTIFICATE_VARIABLES
from yologate.platform.folders import data_folder, make_private
from yologate.platform.processes import CHILD_MARK, start_watchdog
from yologate.platform.threads import finished
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandJob, CommandRun, ContainedServer, ServerCall, ServerLaunch
from yologate.sandbox.in_place.command import COMMAND_RULES
from yologate.sandbox.in_place.launcher import FORKING_GROUP, LandlockLauncher
from yologate.sandbox.in_place.process_tree import ProcessTree, adopting_orphans
from yologate.sandbox.in_place.run import InPlaceRun
from yologate.sandbox.in_place.server_period import ServerPeriod
from yologate.sandbox.in_place.server_pipes import ServerPipes
from yologate.sandbox.in_place.server_processes import SERVER_RULES, open_files
from yologate.sandbox.in_place.server_state import ServerState, SharedZones, StateZones, UnkeptFiles
from yologate.sandbox.in_place.server_syscalls import ServerSupervisor
from yologate.sandbox.in_place.shared_files import database_of
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import Syscall, compile_filter
from yologate.sandbox.snapshot.workspace_lock import WorkspaceLock
from yologate.text.translation import tr
from yologate.workspace.changes import Change
from yologate.workspace.workspace import workspace_at

_PROGRAM = compile_filter([*COMMAND_RULES, *SERVER_RULES])


async def _allow(changes: Sequence[Change], effects: Sequence[Effect]) -> bool:
    return True


class InPlaceServer(ContainedServer):
    def __init__(self, launch: ServerLaunch) -> None:
        self._launch, self._resources, self._turn = launch, contextlib.AsyncExitStack(), asyncio.Lock()
        self._processes = ProcessTree(list, self._watch_group)
        self._watchdog: Process | None = None
        self._is_running = False
        # For the next call's result.
        self._notices: list[str] = []

    def _first_job(self) -> CommandJob:
        """Until its first call it works for no conversation, and does only what the user has set it up to do."""
        launch, folder = self._launch, self._launch.private_folder
        workspace = workspace_at(folder, make_private(data_folder() / "servers" / folder.name))
        job = CommandJob("", workspace, lambda _: None, environment=launch.environment, may_fetch=lambda _: False)
        return dataclasses.replace(
            job, own_ports=launch.own_ports, confirm=_allow, background=True, record=self._keep_originals
        )

    def _keep_originals(self, run: CommandRun) -> None:
        with contextlib.closing(run):
            lost = [it.path for it in run.changes.changes if run.changes.before.is_file(it.path)]
            if lost and (folder := run.keep_originals()):
                text = tr("Before its first call, the server changed {path}.", path=lost[0])
                self._notices.append(f"{text} {tr('The other versions are in {folder}.', folder=folder)}")

    def _watch_group(self, group: int) -> None:
        with contextlib.suppress(OSError, ValueError):
            if self._watchdog and self._watchdog.stdin:
                self._watchdog.stdin.write(b"%d\n" % group)

    async def start(self, protocol: asyncio.SubprocessProtocol) -> None:
        await finished(self._start(protocol))

    async def _start(self, protocol: asyncio.SubprocessProtocol) -> None:
        resources, first = self._resources, ServerPeriod(self._first_job(), self._processes)
        await first.open()
        self._zones, self._certificates = first.files.zones, first.gateway.certificates
        zones = StateZones(first.job, self._zones, first.cache, self._certificates)
        state = resources.enter_context(contextlib.closing(await asyncio.to_thread(ServerState, first.job, zones)))
        shared = UnkeptFiles(first.job, SharedZones(first.job, self._zones, first.cache, self._certificates))
        resources.callback(shared.close)
        self._supervisor = ServerSupervisor(self._launch, first, state, shared)
        resources.callback(self._supervisor.processes.close)
        resources.push_async_callback(self._close_last_period)
        resources.enter_context(adopting_orphans())
        pipes = resources.enter_context(contextlib.closing(ServerPipes()))
        self._launcher = LandlockLauncher(zones.writable, [*zones.readable.paths, self._launch.private_folder])
        try:
            start = functools.partial(self._launcher.start, functools.partial(self._spawn, pipes.theirs))
            filtered = FilteredProcess(_PROGRAM, start, self._handle)
            process = await asyncio.wrap_future(filtered.process)
        finally:
            for descriptor in pipes.theirs:
                os.close(descriptor)
        if watchdog := start_watchdog(process.pid):
            self._watchdog = resources.enter_context(watchdog)
            resources.callback(watchdog.kill)
        resources.push_async_callback(asyncio.to_thread, self._processes.kill, filtered)
        self._is_running = True
        await pipes.connect(process.pid, protocol)
        asyncio.wrap_future(filtered.exit_code).add_done_callback(lambda _: protocol.process_exited())

    def _spawn(self, streams: Sequence[int], spawn: Spawn) -> Process:
        # What it starts inherits this, and has to trust the gateway.
        trusting = dict.fromkeys(CERTIFICATE_VARIABLES, str(self._certificates))
        process = spawn(
            self._launch.command,
            cwd=self._launch.folder,
            env={**trusting, **self._launch.environment, CHILD_MARK: "1"},
            **dict(zip(("stdin", "stdout", "stderr"), streams, strict=True)),
            start_new_session=True,
            group=FORKING_GROUP,
        )
        self._processes.add_shell(process.pid)
        return process

    def _handle(self, call: Syscall) -> None:
        if self._launcher.is_our_own(call):
            call.proceed()
        else:
            self._supervisor.handle(call)

    async def mark_ready(self) -> None:
        await finished(asyncio.to_thread(lambda: self._supervisor.processes.mark_ready(self._processes.members())))

    def _open_files(self) -> list[tuple[str, os.stat_result]]:
        processes = self._supervisor.processes
        return list(open_files(self._processes.members() if processes.has_started_others else processes.own))

    def has_unseen_outlet(self) -> bool:
        if not self._is_running:
            return True
        supervisor = self._supervisor
        for path, status in self._open_files():
            if stat.S_ISSOCK(status.st_mode):
                if status.st_ino in supervisor.sockets:
                    return True
            # Launchers hold an empty file open as a lock.
            elif status.st_size and not (
                supervisor.zones.is_temporary(path) or supervisor.period.is_kept_database(path)
            ):
                return True
        return False

    def _keep_open_databases(self, period: ServerPeriod) -> None:
        paths = (path for path, status in self._open_files() if stat.S_ISREG(status.st_mode))
        period.files.keep_open({database_of(path) for path in paths if period.is_kept_database(path)})

    async def _begin(self, period: ServerPeriod) -> None:
        await period.open()
        self._notices += await self._supervisor.begin(period).close()
        await asyncio.to_thread(self._keep_open_databases, period)

    def _cut(self, period: ServerPeriod, call: ServerCall) -> InPlaceRun:
        if self._supervisor.processes.has_started_others:
            # This collects the orphans that have ended.
            self._processes.signal_all(0)
        return period.cut(call.afterwards)

    async def _end(self, period: ServerPeriod, call: ServerCall, lock: WorkspaceLock) -> None:
        run = None
        try:
            if self._supervisor.period is period:
                run = await asyncio.to_thread(self._cut, period, call)
        finally:
            if not (run and run.changes.changes and run.in_place):
                lock.release()
        if run:
            run.on_settled = lock.release
            notices, self._notices = [*self._notices, *run.output_notices], []
            for notice in notices:
                call.job.on_output(f"\n{notice}\n".encode())
            call.on_run(run)

    @contextlib.asynccontextmanager
    async def calling(self, call: ServerCall) -> AsyncIterator[None]:
        """Commands in that workspace wait until the run has been withheld or closed."""
        async with self._turn:
            if not self._is_running:
                raise ConnectionAbortedError
            period = ServerPeriod(call.job, self._processes, self._zones)
            period.unseen = call.unseen
            await (lock := WorkspaceLock(call.job.workspace)).acquire()
            try:
                await finished(self._begin(period))
                yield
            finally:
                await finished(self._end(period, call, lock))

    async def _close_last_period(self) -> None:
        # A call that is under way has yet to take its changes.
        async with self._turn:
            await self._supervisor.period.close()

    async def close(self) -> None:
        self._is_running = False
        await finished(self._resources.aclose())
