"""Helps both backends go through the trees of files that a command leaves."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path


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
