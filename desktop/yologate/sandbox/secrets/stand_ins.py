"""Finds the stand-ins for variables, and for the credentials in settings, in the files that a command wrote."""

import contextlib
import itertools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from yologate.config.credential_variables import STAND_IN
from yologate.workspace.changes import Change, Put
from yologate.workspace.encoded_secrets import contents
from yologate.workspace.generated_names import DEPENDENCY_FOLDERS

# Of one file.
MAX_SEARCHED_BLOCKS = 64

_SKIPPED = DEPENDENCY_FOLDERS | {"site-packages", ".git"}


def _files(change: Put) -> Iterator[Path]:
    if _SKIPPED.isdisjoint(change.path.parts) and not change.staged.is_symlink():
        yield change.staged
        for parent, folders, files in os.walk(change.staged):
            folders[:] = set(folders) - _SKIPPED
            yield from (Path(parent, name) for name in files)


def stand_ins_written(changes: Sequence[Change], names: Collection[str]) -> set[str]:
    """Those of these variables and paths whose stand-in would land."""
    found, marks = set[str](), {name: os.fsencode(STAND_IN + name) for name in names}
    for file in (file for change in changes if marks and isinstance(change, Put) for file in _files(change)):
        with contextlib.suppress(OSError):
            if file.is_file() and not file.is_symlink():
                for block in itertools.islice(contents(file), MAX_SEARCHED_BLOCKS):
                    found.update(name for name, mark in marks.items() if mark in block)
    return found
