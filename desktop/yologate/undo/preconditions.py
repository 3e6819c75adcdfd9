"""Checks before a commit: the files are unchanged, and no program has them open for writing."""

import stat
from collections.abc import Sequence
from pathlib import Path

from yologate.platform.open_files import open_for_writing
from yologate.undo.files import DISK, bytes_in, names_below, scan, size_of
from yologate.undo.transaction import ChangedError
from yologate.workspace.changes import Change, Chmod, FileView, Move, Remove


class BusyError(ChangedError):
    """A program has this file open for writing."""


def refuse_changed(expected: dict[Path, str]) -> None:
    for path, fingerprint in expected.items():
        if DISK.fingerprint(path) != fingerprint:
            raise ChangedError(path)


def _sources(changes: Sequence[Change]) -> set[Path]:
    return {change.source for change in changes if isinstance(change, Move)}


def displaced_paths(changes: Sequence[Change]) -> set[Path]:
    """Where whatever is there goes into the store, but for what moves out of it."""
    return {change.path for change in changes if not isinstance(change, Chmod)} - _sources(changes)


def displaced_bytes(changes: Sequence[Change], before: FileView) -> int:
    paths, sources = displaced_paths(changes), _sources(changes)
    if before.below is None:
        moving_out = names_below(sources)
        return sum(size_of(path, without=moving_out.get(path, ())) for path in paths)
    staying = before.after([Remove(source) for source in sources if not paths.isdisjoint(source.parents)])
    return bytes_in(status for path in paths for _, status in staying.walk(path))


def refuse_open_files(changes: Sequence[Change], removed_too: bool) -> None:
    paths = displaced_paths([change for change in changes if removed_too or not isinstance(change, Remove)])
    files = [path / name for path in sorted(paths) for name, status in scan(path) if stat.S_ISREG(status.st_mode)]
    if busy := open_for_writing(files):
        raise BusyError(busy)
