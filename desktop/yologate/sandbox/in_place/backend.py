"""The backend that runs a command in place, and the trial that shows whether it works on this computer."""

import asyncio
import contextlib
import errno
import functools
import ipaddress
import os
import socket
from pathlib import Path

from yologate.platform.linux.libc import os_error
from yologate.platform.linux.syscall_numbers import IS_KNOWN_PROCESSOR
from yologate.platform.threads import finished
from yologate.sandbox.backend import (
    Backend,
    CommandJob,
    CommandRun,
    ContainedServer,
    RunAgainError,
    ServerLaunch,
    abandon,
)
from yologate.sandbox.cache_limits import using_caches
from yologate.sandbox.in_place.command import InPlaceCommand
from yologate.sandbox.in_place.launcher import FORKING_GROUP, LandlockLauncher
from yologate.sandbox.in_place.ruleset import landlock_abi
from yologate.sandbox.in_place.run import InPlaceRun, recover
from yologate.sandbox.in_place.server import InPlaceServer
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import Syscall, compile_filter
from yologate.sandbox.linux.socket_addresses import listeners
from yologate.sandbox.linux.write_syscalls import READ_RULES
from yologate.sandbox.snapshot.workspace_lock import WorkspaceLock
from yologate.text.translation import tr
from yologate.workspace.workspace import Workspace

# Before it, Landlock refuses every move between folders.
MIN_LANDLOCK_ABI = 2

# Each command that has processes, with the task that sees it to its end.
_running: dict[InPlaceCommand, asyncio.Task[int]] = {}


def _commands_in(workspace: Workspace) -> list[InPlaceCommand]:
    return [command for command in list(_running) if command.job.workspace.overlaps(workspace)]


def _judgeable(command: InPlaceCommand, exit_code: int, lock: WorkspaceLock) -> InPlaceRun:
    run = command.result(exit_code)
    run.on_settled = lock.release
    if command.is_detached.is_set():
        run.keep_running = functools.partial(_keep_running, command)
        run.on_withholding = functools.partial(_end_leftovers, command, run)
    else:
        run.on_closed = command.files.originals.others.close
    if run.needs_withholding:
        run.withhold()
    command.settle_secrets(run)
    if not run.changes.changes:
        lock.release()
    return run


def _end_leftovers(command: InPlaceCommand, run: InPlaceRun) -> None:
    command.kill()
    run.keep_running, run.was_cut_short = None, True
    run.on_closed = command.files.originals.others.close


def _keep_running(command: InPlaceCommand, job: CommandJob) -> "asyncio.Task[CommandRun]":
    task = _running.get(command)
    command.go_on_as(job)
    return asyncio.create_task(_to_its_end(command, task))


async def _to_its_end(command: InPlaceCommand, task: "asyncio.Task[int] | None") -> CommandRun:
    """For a background command. Cancelling stops it, and discards nothing."""

    def record(exit_code: int) -> CommandRun:
        with contextlib.closing(command.files.originals.others):
            command.settle_secrets(run := command.result(exit_code))
        command.job.record(run)
        return run

    async def work() -> CommandRun:
        return await asyncio.to_thread(record, await task if task else 0)

    return await finished(work(), command.job.stop.set)


async def _take_back(command: InPlaceCommand) -> None:
    with contextlib.closing(command.files.originals.others):
        await abandon(await asyncio.to_thread(command.result, 0), command.job)


class InPlaceBackend(Backend):
    name = "snapshot"
    is_sandboxed = True
    holds_changes = True

    def recover(self, workspace: Workspace) -> list[str]:
        return recover(workspace)

    def has_background(self, workspace: Workspace) -> bool:
        return any(command.job.background or command.is_detached.is_set() for command in _commands_in(workspace))

    def is_own_server(self, workspace: Workspace, conversation: str, endpoint: int | str) -> bool | None:
        found = endpoint if isinstance(endpoint, str) else listeners(ipaddress.ip_address("0.0.0.0"), endpoint)
        if not (os.path.exists(found) if isinstance(found, str) else found):
            return None
        return any(command.serves(conversation, found) for command in _commands_in(workspace))

    def server(self, launch: ServerLaunch) -> ContainedServer:
        return InPlaceServer(launch)

    async def run(self, job: CommandJob) -> CommandRun:
        """Later commands in this workspace wait until the run has been withheld or closed."""
        await (lock := WorkspaceLock(job.workspace)).acquire()
        try:
            command = InPlaceCommand(job, lambda: _commands_in(job.workspace))
            _running[command] = task = asyncio.create_task(self._see_to_its_end(command))
            if job.background:
                lock.release()
                return await _to_its_end(command, task)
            return await self._run_in_foreground(command, task, lock)
        except BaseException:
            lock.release()
            raise

    @staticmethod
    async def _see_to_its_end(command: InPlaceCommand) -> int:
        try:
            with using_caches(command.job.workspace):
                return await command.run()
        finally:
            del _running[command]

    @staticmethod
    async def _run_in_foreground(command: InPlaceCommand, task: "asyncio.Task[int]", lock: WorkspaceLock) -> CommandRun:
        detached, runs = asyncio.create_task(command.is_detached.wait()), list[InPlaceRun]()
        again = asyncio.create_task(command.must_start_again.wait())
        try:
            await asyncio.wait([task, detached, again], return_when=asyncio.FIRST_COMPLETED)
            if again.done():
                raise RunAgainError
            exit_code = task.result() if task.done() else command.exited.result()
            await finished(asyncio.to_thread(lambda: runs.append(_judgeable(command, exit_code, lock))))
        except BaseException:
            task.cancel()
            await finished(asyncio.wait([task]))
            if runs:
                await abandon(runs[0], command.job)
            elif hasattr(command, "files"):
                await finished(_take_back(command))
            raise
        finally:
            detached.cancel()
            again.cancel()
        for notice in runs[0].output_notices:
            command.job.on_output(f"\n{notice}\n".encode())
        return runs[0]

    async def problem(self) -> str:
        if not IS_KNOWN_PROCESSOR:
            return tr("Commands can be walled in only on x86-64 and arm64 processors.")
        if landlock_abi() < MIN_LANDLOCK_ABI:
            return tr(
                "Landlock is missing or too old. It needs Linux 5.19 or later, with landlock in the kernel's "
                "lsm= list, and a container has to allow its system calls."
            )
        try:
            await asyncio.to_thread(_try_sandbox)
        except OSError as error:
            return tr(
                "A command's system calls cannot be watched here: {cause}. Set kernel.yama.ptrace_scope to 1 or 0, "
                "and run Yologate outside any sandbox that watches them itself.",
                cause=error.strerror,
            )
        return ""


def _try_sandbox() -> None:
    """Raises OSError unless a watched process can be started, read, and handed a socket that is tied to loopback."""
    failures: list[OSError] = []

    def handle(call: Syscall) -> None:
        try:
            call.text(1 if call.name == "openat" else 0)
            with socket.socket() as ours:
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                call.give_descriptor(ours.fileno(), close_on_exec=True, at=200)
        except OSError as error:
            failures.append(error)
        call.proceed()

    def begin(spawn: Spawn) -> Process:
        return spawn(["/bin/sh", "-c", ": </dev/null"], env={}, group=FORKING_GROUP)

    filtered = FilteredProcess(
        compile_filter(READ_RULES), functools.partial(LandlockLauncher([], [Path("/")]).start, begin), handle
    )
    code = filtered.exit_code.result()
    filtered.finished.result()
    if failures or code:
        raise failures[0] if failures else os_error(errno.EPERM)
