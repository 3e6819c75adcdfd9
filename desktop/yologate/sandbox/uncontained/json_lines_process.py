"""A child that speaks one JSON object a line. It cannot swamp the loop, and it ends with the app."""

import asyncio
import contextlib
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import psutil

from yologate.platform.processes import CHILD_MARK, process_tree, start_watchdog
from yologate.platform.threads import finished
from yologate.sandbox.uncontained.rate_limit import MAX_BYTES, RateLimit

STDIN, STDOUT, STDERR = range(3)
KEPT_STDERR = 16_000
DEATH_SECONDS = 5
STDERR_PAUSE_SECONDS = 0.005

# Whatever else it prints, such as a banner, is passed over.
_MESSAGE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(\{.*)", re.MULTILINE)


def _kill(processes: list[psutil.Process]) -> None:
    """Waits until they are dead. `psutil.wait_procs` would reap our child, and wait in vain for others' zombies."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + DEATH_SECONDS
    for process in processes:
        with contextlib.suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.005)


class JsonLinesProcess(asyncio.SubprocessProtocol):
    def __init__(self, rate_limit: RateLimit) -> None:
        self._rate_limit = rate_limit
        self._messages: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._unfinished = bytearray()
        self._stderr = b""
        self._transport: asyncio.SubprocessTransport | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._exited, self._drained = asyncio.Event(), asyncio.Event()

    async def start(self, command: Sequence[str], environment: Mapping[str, str], folder: Path) -> None:
        marked = {**environment, CHILD_MARK: "1"}
        loop = asyncio.get_running_loop()
        await finished(loop.subprocess_exec(lambda: self, *command, env=marked, cwd=folder, start_new_session=True))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._watchdog = start_watchdog(self._transport.get_pid())

    def _pipe(self, number: int) -> asyncio.Transport:
        assert self._transport
        return cast(asyncio.Transport, self._transport.get_pipe_transport(number))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == STDERR:
            self._stderr = (self._stderr + data)[-KEPT_STDERR:]
            self._pipe(STDERR).pause_reading()
            asyncio.get_running_loop().call_later(STDERR_PAUSE_SECONDS, self._pipe(STDERR).resume_reading)
            return
        ended, newline, rest = data.rpartition(b"\n")
        messages = _MESSAGE.findall(bytes(self._unfinished) + ended) if newline else []
        if newline:
            self._unfinished.clear()
        self._unfinished += rest
        self._rate_limit.spend(len(data), len(messages))
        self._rate_limit.is_spent |= len(self._unfinished) > MAX_BYTES
        if self._rate_limit.is_spent:
            self._pipe(STDOUT).close()
            return
        for message in messages:
            self._messages.put_nowait(message)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == STDOUT:
            self._messages.put_nowait(None)
        elif fd == STDERR:
            self._drained.set()

    def process_exited(self) -> None:
        self._exited.set()
        # What it left behind would hold its output open.
        if self._watchdog and self._watchdog.stdin:
            self._watchdog.stdin.close()
        asyncio.get_running_loop().call_later(1, self._messages.put_nowait, None)

    def send(self, message: bytes) -> None:
        if not self._pipe(STDIN).is_closing():
            # One that asks and never reads would have our answers pile up.
            self._rate_limit.is_spent |= self._pipe(STDIN).get_write_buffer_size() > MAX_BYTES
            self._pipe(STDIN).write(message + b"\n")

    async def receive(self) -> bytes | None:
        """None once it has no more to say."""
        await asyncio.sleep(0)
        return None if self._rate_limit.is_spent else await self._messages.get()

    @property
    def stderr(self) -> str:
        return self._stderr.decode(errors="replace")

    async def end(self, grace: float) -> None:
        """With all that it started. It has `grace` seconds to leave by itself."""
        if self._transport:
            await finished(self._end(self._transport, grace))

    async def _end(self, transport: asyncio.SubprocessTransport, grace: float) -> None:
        # Taken first, since a child in a session of its own cannot be found once its parent is gone.
        family = [] if self._exited.is_set() else await asyncio.to_thread(process_tree, transport.get_pid())
        self._pipe(STDIN).close()
        await _within(grace, self._exited)
        await asyncio.to_thread(_kill, family)
        await _within(DEATH_SECONDS, self._exited)
        await _within(0.5, self._drained)
        if self._watchdog:
            await asyncio.to_thread(self._watchdog.__exit__, None, None, None)
        transport.close()


async def _within(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
