"""A command's output on its way to the wrapper command that the agent runs."""

import asyncio
import re
from collections import deque

from yologate.text.output_stream import OutputStream

STDOUT, STDERR = b"1", b"2"
# In characters. What comes after that is given at the end.
MAX_STREAMED = 1_000_000
# With this, live output says that it has left something out.
_GAP = "\n…\n"


class OutputRelay:
    """Live output may have gaps, and a question may lead to a second run. So at either, a command that is to end
    stops streaming, and the rest comes from its result."""

    def __init__(self, is_endless: bool) -> None:
        self._is_endless = is_endless
        # Of the latest run.
        self._live = ""
        self._sent = OutputStream()
        self._unsent: deque[bytes] = deque()
        self._streams = self._is_cut = self._has_ended = False
        self._has_news, self._is_drained = asyncio.Event(), asyncio.Event()

    def _send(self, stream: bytes, text: str) -> None:
        if text:
            self._unsent.append(stream + text.encode(errors="replace"))
        self._has_news.set()

    def _send_output(self, text: str) -> None:
        self._send(STDOUT, self._sent.add(text))

    def add(self, text: str, restarts: bool) -> None:
        if restarts:
            self._live = ""
            self._sent.add("", restarts)
        if not self._is_endless:
            self._is_cut |= text.startswith(_GAP) or len(self._live) > MAX_STREAMED
        if self._is_cut:
            return
        if self._streams:
            self._send_output(text)
        if not (self._streams and self._is_endless):
            self._live += text

    def stream(self) -> None:
        if not self._streams and not self._is_cut:
            self._streams = True
            self._send_output(self._live)

    def start_again_without_end(self) -> None:
        self._is_endless, self._is_cut, self._streams, self._live = True, False, True, ""
        self._sent.add("", restarts=True)

    def tell_of_question(self, text: str) -> None:
        self._is_cut = not self._is_endless
        self._send(STDERR, text)

    async def end(self, output: str) -> None:
        """Returns once all has been taken."""
        if self._streams and self._is_endless:
            output = "".join(re.findall(r"\n\[Blocked, .*", output))
        elif self._streams:
            output = output.removeprefix(self._live)
        self._has_ended = True
        self._send_output(output)
        await self._is_drained.wait()

    async def take(self) -> bytes:
        """The stream's digit and some text, or nothing at the end."""
        while not self._unsent and not self._has_ended:
            self._has_news.clear()
            await self._has_news.wait()
        if self._unsent:
            return self._unsent.popleft()
        self._is_drained.set()
        return b""
