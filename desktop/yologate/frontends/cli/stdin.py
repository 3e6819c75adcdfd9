"""Standard input, one message at a time."""

import contextlib
import select
import sys
from collections.abc import Iterator
from typing import IO, NamedTuple

MAX_LINE_BYTES = 16_000_000
# Nobody types a whole line in less.
PASTE_SECONDS = 0.05


class StdinMessage(NamedTuple):
    line: bytes
    # It was begun before the latest question appeared, so it is no answer to that.
    is_early: bool


def mark_typed_so_far() -> None:
    """Has the terminal hand over a line that is half typed, by which `read_messages` knows that it is early.

    Dropping it would not do: the rest of "not ok" is a yes.
    """
    if sys.platform != "win32":
        import termios

        # A terminal that has hung up holds nothing.
        with contextlib.suppress(termios.error):
            by_lines = termios.tcgetattr(0)
            termios.tcsetattr(0, termios.TCSANOW, [*by_lines[:3], by_lines[3] & ~termios.ICANON, *by_lines[4:]])
            termios.tcsetattr(0, termios.TCSANOW, by_lines)


def _has_more(terminal: IO[bytes]) -> bool:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit()
    return bool(select.select([terminal], [], [], PASTE_SECONDS)[0])


def read_messages(join_pastes: bool) -> Iterator[StdinMessage]:
    """A line that is too long is cut at MAX_LINE_BYTES.

    With `join_pastes`, lines that come at once are one message, so that no pasted line passes for a command.
    """
    if sys.stdin is None:
        return
    # Not sys.stdin itself, whose lock the reading thread would still hold when Python exits.
    with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
        while start := lines.peek(1):
            rest = message = lines.readline(MAX_LINE_BYTES)
            while len(rest) == MAX_LINE_BYTES and not rest.endswith(b"\n"):
                rest = lines.readline(MAX_LINE_BYTES)
            while join_pastes and _has_more(lines) and (rest := lines.readline(MAX_LINE_BYTES)):
                message += rest
            yield StdinMessage(message, is_early=join_pastes and b"\n" not in start)
