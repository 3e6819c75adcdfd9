"""Standard input, one message at a time."""

import sys
from collections.abc import Iterator

from yologate.platform.terminal import has_typed_input

MAX_LINE_BYTES = 16_000_000
# Nobody types a whole line in less.
PASTE_SECONDS = 0.05


def read_messages(join_pastes: bool) -> Iterator[tuple[bytes, bool]]:
    """Each message, and whether it was begun before the latest question appeared, and so is no answer to that.

    A line that is too long is cut at MAX_LINE_BYTES.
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
            while join_pastes and has_typed_input(lines, PASTE_SECONDS) and (rest := lines.readline(MAX_LINE_BYTES)):
                message += rest
            yield message, join_pastes and b"\n" not in start
