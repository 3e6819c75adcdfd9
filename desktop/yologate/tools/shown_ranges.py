"""What a tool reports about a file that it showed or wrote, so that no write rests on an old or partial read."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from yologate.protocol.errors import YologateError

# In text, a line and the page of it. In a document, a page and the line of it.
Position = tuple[int, int]
START: Position = (1, 1)
END: Position = (sys.maxsize, 1)


class Span(NamedTuple):
    start: Position
    # The first position that is not in it.
    end: Position


WHOLE = Span(START, END)
# For a look that cannot be added to others, such as a web page without its markup.
GLIMPSE = Span(START, START)

Form = Literal["text", "document"]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Shown:
    path: Path
    digest: str
    span: Span = WHOLE
    form: Form = "text"


@dataclass(frozen=True)
class Written:
    path: Path
    # What it replaces without naming it, and so has to have been read. None for an edit.
    replaces: Span | None
    # Whether the rest of the file is still at the same positions.
    keeps_positions: bool = True


class ShowingError(YologateError):
    """Its text shows a file."""

    def __init__(self, text: str, shown: Sequence[Shown]) -> None:
        super().__init__(text)
        self.shown = shown
