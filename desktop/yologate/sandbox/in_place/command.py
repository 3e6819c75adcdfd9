"""Starts a command behind Landlock and seccomp, and sees it to its end."""

import asyncio
import contextlib
import ctypes
import errno
import functools
import os
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from yologate.platform.linux.libc import checked, os_error, quick
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.in_place.file_access import FileAccess
from yologate.sandbox.in_place.file_syscalls import FILE_RULES, LandlockFileSyscalls
from yologate.sandbox.in_place.process_tree import PROCESS_CALLS, PROCESS_RULES, ProcessTree, adopting_orphans
from yologate.sandbox.in_place.ruleset import restrict_thread
from yologate.sandbox.in_place.socket_syscalls import SOCKET_CALLS, SOCKET_RULES, LandlockSocketSyscalls
from yologate.sandbox.linux import lingering_processes
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import BASE_RULES, Syscall, compile_filter
from yologate.sandbox.snapshot.contained_command import ContainedCommand
from yologate.sandbox.snapshot.snapshot import Snapshot
from yologate.text.translation import tr

_PROGRAM = compile_filter([*BASE_RULES, *FILE_RULES, *SOCKET_RULES, *PROCESS_RULES])
# CHOWN, DAC_OVERRIDE, FOWNER, FSETID and NET_BIND_SERVICE: what root needs for a workspace that is another user's.
_KEPT_CAPABILITIES = 0b100_0001_1011
_CAPABILITIES_VERSION = 0x20080522
_POLL_SECONDS = 0.02
_LAUNCH_SECONDS = 10
# An older Python keeps its lock during vfork, so the watcher could not answer the child. Naming a group makes it fork.
FORKING_GROUP = os.getegid() if sys.version_info < (3, 11, 7) else None


def _drop_capabilities() -> None:
    header, sets = struct.pack("Ii", _CAPABILITIES_VERSION, 0), ctypes.create_string_buffer(24)
    checked(quick.capget(header, sets))
    kept = struct.unpack_from("3I", sets)[1] & _KEPT_CAPABILITIES
    checked(quick.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))


class LandlockLauncher:
    """Starts a process from a thread that Landlock binds, and that ends before the process may do anything.

    While that thread lives it is inside the sandbox, and through it the process could read all our memory.
    """

    def __init__(self, writable: list[Path], readable: list[Path]) -> None:
        self.process: Future[Process] = Future()
        self._writable, self._readable = writable, readable
        self._is_over = False

    def _launch(self, begin: Callable[[Spawn], Process], spawn: Spawn) -> None:
        try:
            restrict_thread(self._writable, self._readable)
            _drop_capabilities()
            self.process.set_result(begin(spawn))
        except Exception as error:
            self.process.set_exception(error)

    def start(self, begin: Callable[[Spawn], Process], spawn: Spawn) -> Process:
        self._thread = threading.Thread(target=self._launch, args=(begin, spawn), daemon=True)
        self._thread.start()
        self._thread.join()
        return self.process.result()

    def is_our_own(self, call: Syscall) -> bool:
        """For a call of that thread, or of its child before `exec`. The first other call waits for the thread's end."""
        if not self._is_over:
            if call.thread == self._thread.native_id:
                return True
            if not self.process.done() and os.path.samefile(f"/proc/{call.thread}/exe", "/proc/self/exe"):
                return True
            self._thread.join(_LAUNCH_SECONDS)
            if self._thread.is_alive():
                raise os_error(errno.ETIMEDOUT)
            self._is_over = True
        return False


class LandlockCommand(ContainedCommand):
    def __init__(self, job: CommandJob, snapshot: Snapshot) -> None:
        super().__init__(job)
        self._snapshot = snapshot
        self._processes = ProcessTree()
        self._resources = contextlib.AsyncExitStack()

    def _spawn_first(self, spawn: Spawn) -> Process:
        process = self.spawn(spawn, FORKING_GROUP)
        self._processes.add_shell(process.pid)
        return process

    def _prepare(self) -> None:
        self._access = FileAccess(self.job, [self.temporary, self.cache], self.opened, self.gateway.certificates)
        self._files = LandlockFileSyscalls(self._access, self._snapshot)

    async def start(self) -> None:
        async with contextlib.AsyncExitStack() as resources:
            try:
                await asyncio.to_thread(self._prepare)
                resources.callback(self._files.close)
                resources.enter_context(adopting_orphans())
                self._sockets = LandlockSocketSyscalls(self.job, self.gateway, self._files)
                resources.push_async_callback(self._sockets.close)
                # Names are looked up over TCP, which we can answer.
                self.environment |= self.gateway.environment(self._sockets.proxy_port) | {"RES_OPTIONS": "use-vc"}
                self._launcher = LandlockLauncher(self._files.writable(), self._access.readable)
                start = functools.partial(self._launcher.start, self._spawn_first)
                self._filtered = FilteredProcess(_PROGRAM, start, self._handle)
                self.process = await asyncio.wrap_future(self._filtered.process)
            except OSError as error:
                raise UncontainableError(tr("The walls could not be put up: {cause}", cause=error)) from error
            self.exited = asyncio.wrap_future(self._filtered.exit_code)
            self._resources = resources.pop_all()

    def _handle(self, call: Syscall) -> None:
        if self._launcher.is_our_own(call):
            call.proceed()
        elif call.name in SOCKET_CALLS:
            self._sockets.handle(call)
        elif call.name in PROCESS_CALLS:
            self._processes.handle(call)
        else:
            self._files.handle(call)

    async def _wait_for_lingering(self, finished: asyncio.Future[None]) -> None:
        deadline = time.monotonic() + lingering_processes.SECONDS
        while not self.job.stop.is_set() and (await asyncio.wait([finished], timeout=_POLL_SECONDS))[1]:
            if time.monotonic() > deadline:
                self.show(f"\n{lingering_processes.notice()}\n".encode())
                return
            await asyncio.to_thread(self._processes.reap)

    async def end(self) -> None:
        async with self._resources:
            finished = asyncio.wrap_future(self._filtered.finished)
            if self.exited.done():
                await self._wait_for_lingering(finished)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            while (await asyncio.wait([finished], timeout=_POLL_SECONDS))[1]:
                await asyncio.to_thread(self._processes.kill_all)
            await asyncio.to_thread(self._processes.collect)
        failed = await self.exited != 0
        self.blocked += [*self._files.effects(failed), *self._sockets.blocked, *self._processes.blocked]
        self.blocked += self._sockets.refused_ports if failed else []
        if self._snapshot.shared and (notice := await asyncio.to_thread(self._snapshot.keep_shared)):
            self.show(f"\n{notice}\n".encode())
        self.reached_out = self._files.reached_out or self._sockets.reached_out
        await super().end()
