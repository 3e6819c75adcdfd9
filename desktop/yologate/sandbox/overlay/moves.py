"""Finds the renames among an overlay's changes. It shows each as a removal and a copy, which undo would store."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.sandbox.overlay.pending_layer import attributes
from yologate.workspace.changes import Change, FileView, Move, Put, Remove
from yologate.workspace.trees import same_bytes


def _looks(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_mtime_ns, 0 if stat.S_ISDIR(status.st_mode) else status.st_size


def _is_same(staged: Path, source: Path, view: FileView) -> bool:
    real = view.real(source)
    new, old = staged.lstat(), real.lstat()
    if _looks(new) != _looks(old):
        return False
    if stat.S_ISLNK(new.st_mode):
        return staged.readlink() == real.readlink()
    if attributes(staged) != attributes(real):
        return False
    if stat.S_ISDIR(new.st_mode):
        names = view.names(source)
        return names == set(os.listdir(staged)) and all(_is_same(staged / it, source / it, view) for it in names)
    # A file with other names has to be applied with them.
    return stat.S_ISREG(new.st_mode) and new.st_nlink == old.st_nlink == 1 and same_bytes(staged, real)


def with_moves(changes: Sequence[Change], view: FileView) -> list[Change]:
    """The same changes, with a Move for each removed file or folder that has turned up unchanged elsewhere."""
    removed: dict[tuple[int, ...], list[Path]] = {}
    for change in changes:
        if isinstance(change, Remove) and (status := view.lstat(change.path)):
            removed.setdefault(_looks(status), []).append(change.path)

    def find(path: Path, staged: Path) -> Iterator[Move]:
        # What cannot be read stays a copy.
        with contextlib.suppress(PermissionError):
            sources = removed.get(_looks(status := staged.lstat()), [])
            # Files from one archive can all look alike, so one of the same name is tried first.
            for source in sorted(sources, key=lambda source: source.name != path.name)[:8]:
                if _is_same(staged, source, view):
                    sources.remove(source)
                    yield Move(path, source)
                    return
            for name in sorted(os.listdir(staged)) if stat.S_ISDIR(status.st_mode) else ():
                yield from find(path / name, staged / name)

    moves = [move for it in changes if removed and isinstance(it, Put) for move in find(it.path, it.staged)]
    replaced = {path for move in moves for path in (move.path, move.source)}
    return [*(change for change in changes if change.path not in replaced), *moves]
