"""Small helpers for paths and trees of files."""

import contextlib
import os
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

_BLOCK = 1 << 18


def is_within(path: str, folder: str) -> bool:
    """Whether it is that folder, or below it. Both are resolved."""
    return path.startswith(folder) and (len(path) == len(folder) or path[len(folder)] == os.sep or folder == os.sep)


def overlap(one: Path, other: Path) -> bool:
    """Whether they are the same, or one lies below the other."""
    return one.is_relative_to(other) or other.is_relative_to(one)


def path_and_parents(path: str) -> Iterator[str]:
    """A path, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def folded(name: str) -> str:
    """The same in any letter case, and for the decomposed Hangul and accents of names from a Mac."""
    return unicodedata.normalize("NFC", name).casefold()


def same_bytes(one: Path, other: Path) -> bool:
    """Of two regular files. Not `filecmp`, which remembers its answers by size and time: a command can set both."""
    with one.open("rb") as first, other.open("rb") as second:
        while (block := first.read(_BLOCK)) == second.read(_BLOCK):
            if not block:
                return True
    return False


def outermost(paths: Iterable[Path]) -> list[Path]:
    distinct = set(paths)
    return sorted(path for path in distinct if distinct.isdisjoint(path.parents))


@contextlib.contextmanager
def opened_up(path: Path | str, status: os.stat_result) -> Iterator[None]:
    """Lets the owner read and change what the command left with a narrower mode."""
    needed = stat.S_IRWXU if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR | stat.S_IWUSR
    narrow = status.st_mode & needed != needed
    if narrow:
        os.chmod(path, status.st_mode | needed)
    try:
        yield
    finally:
        if narrow:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(path, status.st_mode)
