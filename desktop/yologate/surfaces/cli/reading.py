"""Standard input, one message at a time."""

import contextlib
import select
import sys
from collections.abc import Iterator
from typing import IO

MAX_LINE_BYTES = 16_000_000
# Nobody types a whole line in less.
PASTE_SECONDS = 0.05


def _has_more(terminal: IO[bytes]) -> bool:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit()
    return bool(select.select([terminal], [], [], PASTE_SECONDS)[0])


def drop_typed_ahead() -> None:
    """What was typed at the terminal before a question appeared is no answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        # A terminal that has hung up holds nothing.
        with contextlib.suppress(termios.error):
            termios.tcflush(0, termios.TCIFLUSH)


def read_messages(join_pastes: bool) -> Iterator[bytes]:
    """A line that is too long is cut at MAX_LINE_BYTES.

    With `join_pastes`, lines that come at once are one message, so that no pasted line passes for a command.
    """
    if sys.stdin is None:
        return
    # Not sys.stdin itself, whose lock the reading thread would still hold when Python exits.
    with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
        while message := lines.readline(MAX_LINE_BYTES):
            rest = message
            while len(rest) == MAX_LINE_BYTES and not rest.endswith(b"\n"):
                rest = lines.readline(MAX_LINE_BYTES)
            while join_pastes and _has_more(lines) and (rest := lines.readline(MAX_LINE_BYTES)):
                message += rest
            yield message
