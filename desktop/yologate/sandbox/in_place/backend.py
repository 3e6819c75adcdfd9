"""The Landlock backend, and the trial that shows whether it works on this computer."""

import asyncio
import errno
import functools
import socket
from pathlib import Path

from yologate.platform.linux.libc import os_error
from yologate.platform.linux.syscall_numbers import IS_KNOWN_PROCESSOR
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.in_place.command import FORKING_GROUP, LandlockCommand, LandlockLauncher
from yologate.sandbox.in_place.ruleset import landlock_abi
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import Syscall, compile_filter
from yologate.sandbox.linux.write_syscalls import READ_RULES
from yologate.sandbox.snapshot.backend import SnapshotBackend
from yologate.sandbox.snapshot.snapshot import Snapshot
from yologate.text.translation import tr

# Before it, Landlock refuses every move between folders.
MIN_LANDLOCK_ABI = 2


class LandlockBackend(SnapshotBackend):
    name = "snapshot"
    is_sandboxed = True
    reports_changes = True

    def command(self, job: CommandJob, snapshot: Snapshot) -> LandlockCommand:
        return LandlockCommand(job, snapshot)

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
