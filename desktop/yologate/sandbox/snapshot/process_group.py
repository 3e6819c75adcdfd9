"""Runs a command's shell with no sandbox, and ends all that it started. The sandboxed kinds build on this."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from yologate.platform.processes import CHILD_MARK, kill_tree, start_watchdog
from yologate.platform.system_programs import ProgramMissingError, trusted_program
from yologate.platform.threads import finished
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandJob
from yologate.text.translation import tr
from yologate.workspace.workspace import Workspace

# For a command to end by itself once told to stop, and for its last output to come.
GRACE_SECONDS = 1
# Linux refuses an argument of 128 KiB, so a longer command goes in parts.
MAX_ARGUMENT_BYTES = 120_000


def git_bash(environment: Mapping[str, str], workspace: Workspace) -> str:
    """The `bash` on Windows' PATH is usually WSL's, which sees another file system."""
    git = shutil.which("git", path=environment.get("PATH"))
    homes = list(Path(git).parents[1:3]) if git else []
    for variable, below in (("PROGRAMFILES", "Git"), ("LOCALAPPDATA", "Programs/Git")):
        homes += [Path(environment[variable], below)] if variable in environment else []
    for home in homes:
        if (bash := home / "bin" / "bash.exe").is_file() and not workspace.contains(bash.resolve()):
            return str(bash)
    raise YologateError(tr("Commands need Git Bash. Install Git for Windows, from https://git-scm.com/download/win."))


class CommandProcesses:
    def __init__(self, job: CommandJob) -> None:
        self.job = job
        self.blocked: list[Effect] = []
        # With no sandbox, there is no telling.
        self.reached_out = True
        self._watchdog: subprocess.Popen[bytes] | None = None
        self.environment = {**job.environment, "GIT_OPTIONAL_LOCKS": "0", CHILD_MARK: uuid.uuid4().hex}

    def arguments(self) -> Sequence[str]:
        if sys.platform == "win32":
            # Bash and Windows disagree about how a command line is quoted.
            self.environment["YOLOGATE_COMMAND"] = self.job.command
            return [git_bash(self.environment, self.job.workspace), "-c", 'eval "$YOLOGATE_COMMAND"']
        bash = trusted_program("bash", self.job.workspace)
        if len(os.fsencode(command := self.job.command)) < MAX_ARGUMENT_BYTES:
            return [bash, "-c", command, "bash"]
        size = MAX_ARGUMENT_BYTES // 4
        parts = [command[start : start + size] for start in range(0, len(command), size)]
        return [bash, "-c", 'printf -v text %s "$@"; eval "set --; unset text; $text"', "bash", *parts]

    def spawn(
        self, popen: Callable[..., "subprocess.Popen[bytes]"] = subprocess.Popen, group: int | None = None
    ) -> "subprocess.Popen[bytes]":
        try:
            return popen(
                self.arguments(),
                cwd=self.job.workspace.root,
                env=self.environment | {"PWD": str(self.job.workspace.root)},
                stdin=subprocess.DEVNULL,
                stdout=self._output_end,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                group=group,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, ValueError, ProgramMissingError) as error:
            raise YologateError(tr("The command could not be started: {cause}", cause=error)) from error

    async def start(self) -> None:
        """Sets `process` and `exited`."""
        self.process = self.spawn()
        code: Future[int] = Future()
        threading.Thread(target=lambda: code.set_result(self.process.wait()), name="command", daemon=True).start()
        self.exited = asyncio.wrap_future(code)

    async def end(self) -> None:
        """Kills what is left of it."""
        await asyncio.to_thread(self._kill_marked)

    def _kill_marked(self) -> None:
        import psutil

        kill_tree(self.process.pid)
        # Those that have left both the tree and the session are known by this run's own mark.
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(CHILD_MARK) == self.environment[CHILD_MARK]:
                    kill_tree(process.pid)

    def show(self, output: bytes) -> None:
        self.job.on_output(output)

    def _relay(self, output_pipe: int, loop: asyncio.AbstractEventLoop, drained: asyncio.Event) -> None:
        shown = threading.Semaphore(0)

        def show(output: bytes) -> None:
            shown.release()
            if not drained.is_set():
                self.show(output)

        # The loop may have closed by the time that a process which outlived the command lets go of the pipe.
        with contextlib.suppress(RuntimeError):
            with open(output_pipe, "rb", buffering=0) as pipe:
                while (output := pipe.read(1 << 16)) and not drained.is_set():
                    loop.call_soon_threadsafe(show, output)
                    shown.acquire()
            loop.call_soon_threadsafe(drained.set)

    def watch_group(self, group: int) -> None:
        """Has it killed too, should we die. From any thread."""
        with contextlib.suppress(OSError, ValueError):
            if self._watchdog and self._watchdog.stdin:
                self._watchdog.stdin.write(b"%d\n" % group)

    async def wait(self, stopped: "asyncio.Future[Any]", cancelled: "asyncio.Future[Any]") -> None:
        """Returns when it has ended, or has to be killed."""
        await asyncio.wait([self.exited, stopped, cancelled], return_when=asyncio.FIRST_COMPLETED)
        if not (self.exited.done() or cancelled.done()) and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGTERM)
            await asyncio.wait([self.exited], timeout=GRACE_SECONDS)

    async def _run(self, cancelled: asyncio.Event) -> None:
        pipe, self._output_end = os.pipe()
        try:
            await self.start()
        except BaseException:
            os.close(pipe)
            raise
        finally:
            os.close(self._output_end)
        drained, signs = asyncio.Event(), [asyncio.ensure_future(it.wait()) for it in (self.job.stop, cancelled)]
        try:
            threading.Thread(target=self._relay, args=(pipe, asyncio.get_running_loop(), drained), daemon=True).start()
            self._watchdog = start_watchdog(self.process.pid)
            await self.wait(*signs)
        finally:
            for sign in signs:
                sign.cancel()
            await self.end()
            if watchdog := self._watchdog:
                with watchdog:
                    watchdog.kill()
            # A process that belongs to root, after sudo, can outlive us and hold the pipe.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(GRACE_SECONDS):
                    await drained.wait()
                    await asyncio.wait([self.exited])
            drained.set()

    async def run(self) -> int:
        """The exit code, as a shell gives it."""
        cancelled = asyncio.Event()
        await finished(self._run(cancelled), cancelled.set)
        code = self.exited.result() if self.exited.done() else -9
        return code if code >= 0 else 128 - code
