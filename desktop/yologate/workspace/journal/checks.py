"""What must hold before changes may land."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.workspace.changes import Change, Chmod, Move, Remove, View
from yologate.workspace.journal.files import Disk, bytes_in, scan
from yologate.workspace.journal.transaction import ChangedError
from yologate.workspace.journal.writers import open_for_writing


class BusyError(ChangedError):
    """A program has this file open for writing."""


class Inspection(Disk):
    """The real file system, which measures what it walks so that no folder is walked twice."""

    def __init__(self) -> None:
        super().__init__()
        self._sizes: dict[Path, int] = {}

    def walk(self, top: Path) -> Iterator[tuple[Path, os.stat_result]]:
        size = 0
        for path, status in super().walk(top):
            size += 0 if stat.S_ISDIR(status.st_mode) else status.st_size
            yield path, status
        self._sizes[top] = size

    def size(self, top: Path) -> int:
        return self._sizes[top] if top in self._sizes else bytes_in(status for _, status in scan(top))

    def expect(self, expected: dict[Path, str]) -> None:
        for path, fingerprint in expected.items():
            if self.fingerprint(path) != fingerprint:
                raise ChangedError(path)


def displaced_paths(changes: Sequence[Change]) -> set[Path]:
    """Where whatever is there goes into the store."""
    paths = {change.path for change in changes if not isinstance(change, Chmod)}
    return paths - {change.source for change in changes if isinstance(change, Move)}


def displaced_bytes(changes: Sequence[Change], before: View) -> int:
    paths = displaced_paths(changes)
    if before.below is None:
        return bytes_in(status for path in paths for _, status in scan(path))
    return bytes_in(status for path in paths for _, status in before.walk(path))


def refuse_open_files(changes: Sequence[Change], removed_too: bool) -> None:
    paths = displaced_paths([change for change in changes if removed_too or not isinstance(change, Remove)])
    files = [path / name for path in sorted(paths) for name, status in scan(path) if stat.S_ISREG(status.st_mode)]
    if busy := open_for_writing(files):
        raise BusyError(busy)
