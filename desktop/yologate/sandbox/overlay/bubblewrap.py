"""One bubblewrap process: starts it, reads its output, and kills it with all that it started."""

import asyncio
import contextlib
import functools
import json
import os
import select
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping

from yologate.platform.desktop_session import DESKTOP_VARIABLES
from yologate.platform.linux.libc import P_PIDFD, memfd_create, pidfd_open, pidfd_send_signal
from yologate.platform.processes import process_tree
from yologate.sandbox.linux import lingering_processes
from yologate.sandbox.linux.filtered_process import FilteredProcess, Process, Spawn
from yologate.sandbox.linux.seccomp import BASE_RULES, Syscall, compile_filter
from yologate.sandbox.linux.write_syscalls import READ_RULES, WRITE_RULES
from yologate.sandbox.overlay.orphan_cleanup import prelude_name
from yologate.sandbox.overlay.process_syscalls import PROCESS_RULES
from yologate.sandbox.overlay.socket_syscalls import SOCKET_RULES

_ISOLATION = """
    --unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try --disable-userns
    --cap-drop ALL --die-with-parent --new-session --clearenv
""".split()  # noqa: SIM905
# Root passes over permissions outside, so it does inside. These reach only the files of that same user.
_AS_ROOT = ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
# The last two would keep bash from reading our prelude.
_DROPPED_VARIABLES = {*DESKTOP_VARIABLES, "POSIXLY_CORRECT", "SHELLOPTS"}
_CHUNK = 1 << 16


@functools.cache
def _filter(watch_reads: bool) -> bytes:
    return compile_filter(
        [*(READ_RULES if watch_reads else ()), *WRITE_RULES, *SOCKET_RULES, *PROCESS_RULES, *BASE_RULES]
    )


def _in_memory(content: bytes) -> int:
    descriptor = memfd_create("yologate")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
        file.seek(0)
    return descriptor


class Bubblewrap:
    """Bash runs `prelude` before the command."""

    def __init__(
        self,
        programs: tuple[str, str],
        options: Iterable[str],
        environment: Mapping[str, str],
        prelude: str,
        command: str,
        waits_for_lingering: bool,
    ) -> None:
        self._programs, self._prelude, self._command = programs, prelude, command
        self._options = [*_ISOLATION, *(_AS_ROOT if os.geteuid() == 0 else ()), *options]
        for name, value in environment.items():
            if name not in _DROPPED_VARIABLES:
                self._options += ["--setenv", name, value]
        # The first process of the namespace. The kernel ends all the others before it.
        self._first: int | None = None
        self._first_id = self._bubblewrap_id = 0
        self._output = -1
        self._waits_for_lingering, self.had_lingering = waits_for_lingering, False

    def start(self, watch_reads: bool, handle: Callable[[Syscall], None], on_output: Callable[[bytes], None]) -> None:
        self._handle, self._on_output = handle, on_output
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            info, info_end = os.pipe()
            report = ours.enter_context(open(info, "rb"))
            theirs.callback(os.close, info_end)
            theirs.callback(os.close, prelude := memfd_create(prelude_name()))
            os.write(prelude, f"unset BASH_ENV; exec {prelude}<&-; {self._prelude}\n".encode())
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
                # This rules out vfork. Python 3.11.2 holds the interpreter's lock over it while the child
                # opens a folder, a call that the watcher could then never answer.
                group=os.getegid() if watch_reads else None,
            )

        def find_first_process(process: Process) -> None:
            passed.close()
            with report, contextlib.suppress(ValueError, ProcessLookupError):
                self._first_id = json.loads(report.read())["child-pid"]
                self._first = pidfd_open(self._first_id)
                self._bubblewrap_id = process.pid

        os.set_blocking(self._output, False)
        self._filtered = FilteredProcess(_filter(watch_reads), spawn_bubblewrap, self._answer, find_first_process)
        self._filtered.process.add_done_callback(lambda _: descriptors.close())
        self.exited = asyncio.wrap_future(self._filtered.exit_code)
        asyncio.get_running_loop().add_reader(self._output, self._read_output)

    def _answer(self, call: Syscall) -> None:
        if call.name == "exit_group" and call.thread == self._bubblewrap_id and self._waits_for_lingering:
            threading.Thread(target=self._hold_exit, args=(call,), name="command", daemon=True).start()
        else:
            self._handle(call)

    def _hold_exit(self, call: Syscall) -> None:
        """Bubblewrap leaves as soon as the shell has, and would take every other process with it."""
        try:
            self.had_lingering = not self._is_empty_within(lingering_processes.SECONDS)
        finally:
            call.proceed()

    def _is_empty_within(self, seconds: float) -> bool:
        assert self._first is not None
        poller = select.poll()
        poller.register(self._first, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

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
                if not self._is_empty_within(0):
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
