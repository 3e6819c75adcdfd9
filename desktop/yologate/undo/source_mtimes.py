"""Gives restored sources a new time where a build goes by times, and would else keep what the undone edit made."""

import functools
import os
from pathlib import Path

from yologate.undo.files import DISK, Copier
from yologate.undo.formats import UndoRecord
from yologate.undo.index import StepIndex
from yologate.undo.transaction import Transaction
from yologate.workspace.changes import Change, Put

_BUILD_FILES = ("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "meson.build", "build.ninja", "Cargo.toml")


def with_new_times(
    changes: list[Change], record: UndoRecord, step: int, index: StepIndex, transaction: Transaction
) -> list[Change]:
    root = transaction.root

    @functools.cache
    def is_built(folder: Path) -> bool:
        return folder.is_relative_to(root) and (
            any(os.path.lexists(folder / name) for name in _BUILD_FILES) or is_built(folder.parent)
        )

    @functools.cache
    def goes_by_times(earlier: int) -> bool:
        """A step too large to hash would take the new time for an edit."""
        manifests = (entry.left for entry in index.record(earlier).entries) if earlier else ()
        return any(item.is_unhashed for manifest in manifests for item in manifest.values())

    def is_source(change: Put) -> bool:
        return (
            change.path in texts
            and is_built(change.path.parent)
            and change.staged.lstat().st_nlink == 1
            and os.access(change.staged, os.R_OK)
            and not goes_by_times(index.last_touch(change.path.relative_to(root), before=step)[0])
        )

    texts = {root / entry.path for entry in record.entries if entry.text is not None}
    retimed = list(changes)
    for number, change in enumerate(changes):
        if isinstance(change, Put) and is_source(change):
            Copier().copy(DISK, change.staged, copy := transaction.stage() / f"retimed.{number}")
            os.utime(copy)
            retimed[number] = Put(change.path, copy)
    return retimed
