"""One bubblewrap process: starts it, reads its output, and kills it with all that it started."""

import asyncio
import contextlib
import json
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable

from yologate.network.gateway import Gateway
from yologate.platform.desktop_session import DESKTOP_VARIABLES
from yologate.platform.linux.libc import P_PIDFD, memfd_create, pidfd_open, pidfd_send_signal, poll
from yologate.platform.processes import process_tree
from yologate.platform.system_programs import trusted_program
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import BASE_RULES, Syscall, compile_filter
from yologate.sandbox.overlay import lingering_processes
from yologate.sandbox.overlay.file_syscalls import FILE_RULES
from yologate.sandbox.overlay.mount_plan import CERTIFICATES, MountPlan
from yologate.sandbox.overlay.orphan_cleanup import prelude_name
from yologate.sandbox.overlay.process_syscalls import PROCESS_RULES
from yologate.sandbox.overlay.socket_syscalls import OPENING_SOCKETS, PROXY_PORT, SOCKET_RULES

_ISOLATION = """
    --unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try --disable-userns
    --cap-drop ALL --die-with-parent --new-session --clearenv
""".split()  # noqa: SIM905
# Root passes over permissions outside, so it does inside. These reach only the files of that same user.
_AS_ROOT = ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
# The last two would keep bash from reading our prelude.
_DROPPED_VARIABLES = {*DESKTOP_VARIABLES, "POSIXLY_CORRECT", "SHELLOPTS"}
_FILTER = compile_filter((*FILE_RULES, *SOCKET_RULES, *PROCESS_RULES, *BASE_RULES))
_CHUNK = 1 << 16
# Linux takes no longer argument.
_MAX_ARGUMENT_BYTES = (1 << 17) - 1
# What still runs this long after its shell is taken to be meant to keep running.
LEFT_RUNNING_SECONDS = 0.5


def _in_memory(content: bytes) -> int:
    descriptor = memfd_create("yologate")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
        file.seek(0)
    return descriptor


class Bubblewrap:
    def __init__(self, plan: MountPlan, gateway: Gateway) -> None:
        job = plan.job
        self._programs = trusted_program("bwrap", job.workspace), trusted_program("bash", job.workspace)
        # Bash runs it before the command.
        self._prelude, self._command = f"{OPENING_SOCKETS} || exit 126", job.command
        if len(os.fsencode(job.command)) > _MAX_ARGUMENT_BYTES:
            self._prelude += f"; _command={shlex.quote(job.command)}"
            self._command = 'eval "unset _command; $_command"'
        environment = {
            **job.environment,
            **gateway.environment(PROXY_PORT, CERTIFICATES),
            "TMPDIR": str(plan.temporary_folder),
            # The workspace is a file system of its own in there.
            "GIT_DISCOVERY_ACROSS_FILESYSTEM": "1",
            "UV_LINK_MODE": "copy",
        }
        self._options = [*_ISOLATION, *(_AS_ROOT if os.geteuid() == 0 else ()), *plan.table.arguments()]
        self._options += ["--chdir", str(job.workspace.root)]
        for name, value in environment.items():
            if name not in _DROPPED_VARIABLES:
                self._options += ["--setenv", name, value]
        # The first process of the namespace. The kernel ends all the others before it.
        self._first: int | None = None
        self._first_id = self._bubblewrap_id = 0
        self._output = -1
        self.had_lingering = False

    def start(
        self, handle: Callable[[Syscall], None], on_output: Callable[[bytes], None], on_left_running: Callable[[], bool]
    ) -> None:
        """`on_left_running` says whether the run is given up, so that nothing need wait for those processes."""
        self._handle, self._on_output, self._on_left_running = handle, on_output, on_left_running
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            info, info_end = os.pipe()
            report = ours.enter_context(open(info, "rb"))
            theirs.callback(os.close, info_end)
            theirs.callback(os.close, prelude := memfd_create(prelude_name()))
            with open(prelude, "wb", closefd=False) as file:
                file.write(os.fsencode(f"unset BASH_ENV; exec {prelude}<&-; {self._prelude}\n"))
            words = [*self._options, "--setenv", "BASH_ENV", f"/dev/fd/{prelude}", "--info-fd", str(info_end)]
            theirs.callback(os.close, options := _in_memory(b"".join(os.fsencode(w) + b"\0" for w in words)))
            self._output, output = os.pipe()
            theirs.callback(os.close, output)
            ours.push(passed := theirs.pop_all())
            descriptors = ours.pop_all()

        def spawn_bubblewrap(spawn: Spawn) -> Process:
            bubblewrap, bash = self._programs
            return spawn(
                [bubblewrap, "--args", str(options), "--argv0", "bash", bash, "--norc", "-c", self._command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # The command could read it from the first process.
                env={},
                pass_fds=(options, prelude, info_end),
                start_new_session=True,
            )

        def find_first_process(process: Process) -> None:
            passed.close()
            with report, contextlib.suppress(ValueError, ProcessLookupError):
                self._first_id = json.loads(report.read())["child-pid"]
                self._first = pidfd_open(self._first_id)
                self._bubblewrap_id = process.pid

        os.set_blocking(self._output, False)
        self._filtered = FilteredProcess(_FILTER, spawn_bubblewrap, self._answer, find_first_process)
        self._filtered.process.add_done_callback(lambda _: descriptors.close())
        self.exited = asyncio.wrap_future(self._filtered.exit_code)
        asyncio.get_running_loop().add_reader(self._output, self._read_output)

    def _answer(self, call: Syscall) -> None:
        if call.name == "exit_group" and call.thread == self._bubblewrap_id:
            threading.Thread(target=self._hold_exit, args=(call,), name="command", daemon=True).start()
        else:
            self._handle(call)

    def _hold_exit(self, call: Syscall) -> None:
        """Bubblewrap leaves as soon as the shell has, and would take every other process with it."""
        try:
            assert self._first is not None
            if not poll(self._first, seconds=LEFT_RUNNING_SECONDS) and not self._on_left_running():
                self.had_lingering = not poll(self._first, seconds=lingering_processes.SECONDS)
        finally:
            call.proceed()

    def _read_output(self) -> bool:
        try:
            chunk = os.read(self._output, _CHUNK)
        except BlockingIOError:
            return False
        if chunk:
            self._on_output(chunk)
        else:
            asyncio.get_running_loop().remove_reader(self._output)
        return bool(chunk)

    async def ask_to_end(self) -> None:
        import psutil

        await asyncio.wait([asyncio.wrap_future(self._filtered.process)])
        if self._first is not None and not self.exited.done():
            for process in process_tree(self._first_id)[1:]:
                with contextlib.suppress(psutil.Error):
                    process.terminate()

    async def end(self) -> None:
        """Returns once no process is left, and all their output has been read."""
        loop = asyncio.get_running_loop()
        try:
            await asyncio.wrap_future(self._filtered.process)
            if self._first is not None:
                with contextlib.suppress(ProcessLookupError):
                    pidfd_send_signal(self._first, signal.SIGKILL)
                if not poll(self._first, seconds=0):
                    loop.add_reader(self._first, (gone := asyncio.Event()).set)
                    await gone.wait()
            await self.exited
            if self._first is not None:
                # Having outlived bubblewrap, it is our child wherever we adopt orphans.
                with contextlib.suppress(ChildProcessError):
                    os.waitid(P_PIDFD, self._first, os.WEXITED | os.WNOHANG)
            while self._read_output():
                pass
        finally:
            for descriptor in (self._first, self._output):
                if descriptor is not None:
                    loop.remove_reader(descriptor)
                    os.close(descriptor)
            # Its failure is the one that is being raised.
            await asyncio.gather(self.exited, return_exceptions=True)
