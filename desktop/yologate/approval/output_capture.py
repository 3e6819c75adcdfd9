"""A command's output: streamed to the front ends at a pace they can draw, and kept within a bound."""

import asyncio
import codecs
from collections.abc import Callable

from yologate.approval.event_bus import TAIL
from yologate.config.key_masking import MARK
from yologate.platform.threads import Courtesy
from yologate.text.formatting import size_text
from yologate.workspace.redaction import Redactor

# Of the start, and of the end.
KEPT_BYTES = 4_000_000
LIVE_BYTES = 64_000
LIVE_SECONDS = 0.05
# Less of a secret's start than this is any text's, and tells nothing.
TELLING_START = 4
LONGEST_SECRET = 8192


class OutputCapture:
    def __init__(self, redactor: Redactor, show: Callable[[str], None], shows_all: bool) -> None:
        self._shows_all = shows_all
        self._redactor = redactor
        self._publish = show
        # The end of what has been shown.
        self.recent = ""
        self._courtesy = Courtesy()
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        self._unshown = bytearray()
        self._has_gap = False
        self._held = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._timer: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        self._courtesy.give_way()
        if len(self._head) < KEPT_BYTES:
            self._head += data
        else:
            self._tail += data
            self._dropped += max(0, len(self._tail) - KEPT_BYTES)
            del self._tail[:-KEPT_BYTES]
        self._unshown += data
        if len(self._unshown) > LIVE_BYTES and self._shows_all:
            self._flush()
        elif len(self._unshown) > LIVE_BYTES:
            del self._unshown[:-LIVE_BYTES]
            self._has_gap = True
        self._timer = self._timer or asyncio.get_running_loop().call_later(LIVE_SECONDS, self._flush)

    def _show(self, text: str) -> None:
        self.recent = (self.recent + text[-TAIL:])[-TAIL:]
        self._publish(text)

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        text = self._decoder.decode(self._unshown)
        # A cut falls between lines, so that it never leaves half a secret unrecognised.
        text = "\n…\n" + text.partition("\n")[2] if self._has_gap else self._held + text
        shown, self._held = self._redactor.redact_stream(text)
        self._unshown.clear()
        self._has_gap, self._timer = False, None
        if shown:
            self._show(shown)

    def _unfinished_secret(self, text: str) -> str:
        """The end of `text`, if it is the start of a secret, which redaction would not recognise."""
        start = self._redactor.redact_stream(text[-LONGEST_SECRET:])[1]
        return start if len(start) >= TELLING_START and text.endswith(start) else ""

    def stop_showing(self, was_stopped: bool = False) -> None:
        """A command that was stopped may have been in the middle of a secret."""
        self._flush()
        if was_stopped and len(self._held) >= TELLING_START:
            start, self._held = self._held.encode(), MARK
            if (kept := self._tail or self._head).endswith(start):
                kept[-len(start) :] = MARK.encode()
        if self._held:
            self._show(self._held)
            self._held = ""

    def so_far(self) -> tuple[str, bool]:
        """What has come since it was last taken, not redacted, and whether its middle is missing."""
        head, tail = bytes(self._head), bytes(self._tail)
        if self._dropped:
            gap = f"\n[{size_text(self._dropped)} of output trimmed]\n".encode()
            head, tail = head.rpartition(b"\n")[0] or head[:-4096], gap + (tail.partition(b"\n")[2] or tail[4096:])
        return (head + tail).decode(errors="replace"), bool(self._dropped)

    def take(self) -> tuple[str, bool]:
        """As `so_far`, for a command that goes on. The start of a secret waits for its rest."""
        text, trimmed = self.so_far()
        held = self._unfinished_secret(text)
        self._head[:] = held.encode()
        self._tail.clear()
        self._dropped = 0
        return text.removesuffix(held), trimmed
