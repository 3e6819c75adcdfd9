"""One workspace's undo store: its folder, its index and its transactions."""

import contextlib
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.platform.folders import make_private
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.undo.crash_markers import is_interrupted, store_folder
from yologate.undo.files import remove_tree
from yologate.undo.index import StepIndex
from yologate.undo.record_plan import relative
from yologate.undo.transaction import Transaction, mark_ended
from yologate.workspace.workspace import Workspace


def clear_stages(state: Path) -> None:
    for stage in (state / "stages").glob("*"):
        with contextlib.suppress(OSError):
            remove_tree(stage)


def set_aside(folder: Path) -> Path:
    """For a store that is damaged, and closed. The originals that it holds go with it."""
    aside = tempfile.mkdtemp(prefix=time.strftime("damaged-%Y%m%d-%H%M%S-"), dir=folder.parent)
    return folder.rename(Path(aside, folder.name))


def has_landed(workspace: Workspace, paths: Sequence[Path], since: float) -> bool:
    """Whether one step, made after that time, was the last to touch all of these."""
    file = store_folder(workspace.state) / "index.db"
    with contextlib.suppress(sqlite3.Error), contextlib.closing(StepIndex(file)) as index:
        steps = {index.last_touch(relative(path, workspace.root))[0] for path in paths}
        step = index.step(steps.pop()) if len(steps) == 1 else None
        return step is not None and step.time > since
    return False


def show(workspace: Workspace, path: Path) -> str:
    return one_line(workspace.show(path))


class UndoStore:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.folder = store_folder(workspace.state)
        for folder in (self.folder, self.folder / "held", self.folder / "marker"):
            make_private(folder)
        self.index = StepIndex(self.folder / "index.db")

    def close(self) -> None:
        self.index.close()

    def recover(self) -> None:
        if intent := self.index.intent():
            Transaction(self.workspace, self.index, intent).recover()
        else:
            mark_ended(self.folder)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Transaction]:
        transaction = Transaction(self.workspace, self.index)
        try:
            with transaction.all_or_nothing():
                yield transaction
        finally:
            if transaction.stage.cache_info().currsize and not is_interrupted(self.folder):
                remove_tree(transaction.stage())

    def drop(self, steps: list[int]) -> None:
        if steps:
            Transaction(self.workspace, self.index).drop(steps)

    def step(self, number: int) -> Step:
        if (step := self.index.step(number)) is None:
            raise YologateError(tr("There is no step {step} in this workspace's history.", step=number))
        return step
