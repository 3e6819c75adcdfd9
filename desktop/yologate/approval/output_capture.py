"""A command's output: streamed to the front ends at a pace they can draw, and kept within a bound."""

import asyncio
import codecs
from collections.abc import Callable

from yologate.approval.event_bus import TAIL
from yologate.config.key_masking import MARK
from yologate.platform.threads import Courtesy
from yologate.text.formatting import size_text
from yologate.workspace.credential_shapes import LONGEST_SECRET, lead_in
from yologate.workspace.redaction import Redactor

# Of the start, and of the end.
KEPT_BYTES = 4_000_000
LIVE_BYTES = 64_000
LIVE_SECONDS = 0.05
# Less of a secret's start than this is any text's, and tells nothing.
TELLING_START = 4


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
        # What the next output follows on from, for the live view and for the model.
        self._before_shown = self._before_kept = ""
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
        shown, self._held = self._redactor.redact_stream(text, self._before_shown)
        self._before_shown = lead_in(self._before_shown + text.removesuffix(self._held))
        self._unshown.clear()
        self._has_gap, self._timer = False, None
        if shown:
            self._show(shown)

    def stop_showing(self, was_stopped: bool = False) -> None:
        """A command that was stopped may have been in the middle of a secret."""
        self._flush()
        if was_stopped and len(self._held) >= TELLING_START:
            start, self._held = self._held.encode(), MARK
            if (kept := self._tail or self._head).endswith(start):
                kept[-len(start) :] = MARK.encode()
        if self._held:
            self._show(self._redactor.redact(self._held, self._before_shown))
            self._held = ""

    def _kept(self) -> str:
        head, tail = bytes(self._head), bytes(self._tail)
        if self._dropped:
            gap = f"\n[{size_text(self._dropped)} of output trimmed]\n".encode()
            head, tail = head.rpartition(b"\n")[0] or head[:-4096], gap + (tail.partition(b"\n")[2] or tail[4096:])
        return (head + tail).decode(errors="replace")

    def _following_on(self, text: str) -> str:
        """The name that tells a value for a credential may have been taken already."""
        first, end, rest = text.partition("\n")
        return self._redactor.redact(first + end, self._before_kept) + rest if self._before_kept else text

    def so_far(self) -> tuple[str, bool]:
        """What has come since it was last taken, still to be redacted, and whether its middle is missing."""
        return self._following_on(self._kept()), bool(self._dropped)

    def take(self) -> tuple[str, bool]:
        """As `so_far`, for a command that goes on. The start of a secret waits for its rest."""
        text, trimmed = self._kept(), bool(self._dropped)
        held = self._redactor.unfinished(
            text[-LONGEST_SECRET:], "" if len(text) > LONGEST_SECRET else self._before_kept
        )
        held = held if len(held) >= TELLING_START else ""
        taken = self._following_on(text := text.removesuffix(held))
        self._before_kept = lead_in(self._before_kept + text)
        self._head[:] = held.encode()
        self._tail.clear()
        self._dropped = 0
        return taken, trimmed
