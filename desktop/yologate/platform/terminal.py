"""What has been typed at a terminal and not yet read."""

import contextlib
import select
import sys
from typing import IO

if sys.platform == "win32":
    import msvcrt
else:
    import termios


def discard_typed_input() -> None:
    if sys.platform != "win32":
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def mark_typed_so_far() -> None:
    """Has the terminal hand over a half-typed line at once, so that its reader knows that it was begun earlier."""
    if sys.platform != "win32":
        # A terminal that has hung up holds nothing.
        with contextlib.suppress(termios.error):
            by_lines = termios.tcgetattr(0)
            termios.tcsetattr(0, termios.TCSANOW, [*by_lines[:3], by_lines[3] & ~termios.ICANON, *by_lines[4:]])
            termios.tcsetattr(0, termios.TCSANOW, by_lines)


def has_typed_input(terminal: IO[bytes], wait_seconds: float) -> bool:
    if sys.platform == "win32":
        return msvcrt.kbhit()
    return bool(select.select([terminal], [], [], wait_seconds)[0])
