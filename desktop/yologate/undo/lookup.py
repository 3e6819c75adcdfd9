"""Finds the steps that changed a folder, in the history of whichever workspace they were made in."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from yologate.platform.folders import data_folder, make_private
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.undo.crash_markers import store_folder
from yologate.undo.index import StepIndex
from yologate.undo.record_plan import relative
from yologate.workspace.repository_roots import repository_roots
from yologate.workspace.workspace import Workspace, open_workspace

_ROOT_FILE = "opened-folder"


def note_root(workspace: Workspace) -> None:
    """A state folder's name does not tell whose it is, and the conversation may be gone, as that of `exec` is."""
    file, name = workspace.state / _ROOT_FILE, os.fsencode(workspace.root)
    with contextlib.suppress(OSError):
        if not file.exists() or file.read_bytes() != name:
            make_private(workspace.state)
            file.write_bytes(name)


def latest_steps(folder: Path, known: Iterable[str], undone: bool) -> Iterator[tuple[Path, Step]]:
    """Of each history, the next to undo or redo of those that changed the folder or its repository, with its root."""
    top = next(iter(repository_roots(folder)), None)
    noted = (os.fsdecode(file.read_bytes()) for file in (data_folder() / "workspaces").glob(f"*/{_ROOT_FILE}"))
    for root in map(Path, {str(folder), *known, *noted}):
        # One whose folder is gone, or whose store is damaged, says so when it is asked itself.
        with contextlib.suppress(YologateError, sqlite3.Error):
            if not root.is_absolute() or not (file := store_folder(open_workspace(root).state) / "index.db").exists():
                continue
            with contextlib.closing(StepIndex(file)) as index:
                is_same = root == folder or (top is not None and repository_roots(root)[:1] == [top])
                step = index.latest(undone) if is_same else index.latest_within(relative(top or folder, root), undone)
            if step:
                yield root, step
