"""Text that is only partly known. Each gap is a lone surrogate, which no command or file name can hold."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

UNKNOWN = "\udfff"
# Some digits, or a commit's name: never an option, a pattern or several words.
NUMBER = "\udffe"
# The number of a process that this command started.
JOB = "\udffd"

MAX_GUESSED = 1 << 20

_GAP = re.compile(f"[{UNKNOWN}{NUMBER}{JOB}]+")
_NUMERIC = re.compile(rf"\s*+-?[0-9{NUMBER}{JOB}]*+\s*+")


def known(text: str) -> bool:
    return not _GAP.search(text)


def known_start(text: str) -> str:
    return _GAP.split(text, maxsplit=1)[0]


def numeric(text: str) -> bool:
    return bool(_NUMERIC.fullmatch(text))


def shown(text: str) -> str:
    """For people: gaps as …, and valid Unicode whatever a file name's bytes."""
    return _GAP.sub("…", text).encode(errors="backslashreplace").decode()


@dataclass(frozen=True, slots=True)
class PipeData:
    """What a command prints, worked out only if something uses it."""

    guess: Callable[[], str] = lambda: UNKNOWN
    # A file may have changed by the time it is read, so its content is shown and compared, but never followed.
    certain: bool = True

    @classmethod
    def of(cls, text: str) -> "PipeData":
        return cls(lambda: text)

    @classmethod
    def joined(cls, streams: Iterable["PipeData"]) -> "PipeData":
        parts = [stream for stream in streams if stream is not SILENT]
        if len(parts) < 2:
            return parts[0] if parts else SILENT

        def guess() -> str:
            text = ""
            for part in parts:
                if len(text := text + part.guess()) > MAX_GUESSED:
                    return UNKNOWN
            return text

        return cls(guess, all(part.certain for part in parts))

    def text(self) -> str:
        return self.guess() if self.certain else UNKNOWN


OPAQUE = PipeData()
SILENT = PipeData.of("")
# From a program that prints nothing and cannot fail.
DONE = PipeData.of("")
