"""One workspace's undo store: its folder, its index and its transactions."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from yologate.host.display import one_line
from yologate.host.folders import make_private
from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.workspace.journal.files import remove_tree
from yologate.workspace.journal.index import Index
from yologate.workspace.journal.transaction import Transaction, is_cut_off, mark_ended
from yologate.workspace.place import Workspace


def store_folder(state: Path) -> Path:
    return Path(os.path.realpath(state / "journal"))


def clear_stages(state: Path) -> None:
    for stage in (state / "stages").glob("*"):
        with contextlib.suppress(OSError):
            remove_tree(stage)


def show(workspace: Workspace, path: Path) -> str:
    return one_line(workspace.show(path))


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.folder = store_folder(workspace.state)
        for folder in (self.folder, self.folder / "held", self.folder / "marker"):
            make_private(folder)
        self.index = Index(self.folder / "index.db")

    def close(self) -> None:
        self.index.close()

    def recover(self) -> None:
        if intent := self.index.intent():
            Transaction(self.folder, self.index, intent).recover()
        else:
            mark_ended(self.folder)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[tuple[Transaction, Callable[[], Path]]]:
        """With a stage of its own, which is made when it is first asked for."""
        transaction, stage = Transaction(self.folder, self.index), functools.cache(self.workspace.new_stage)
        try:
            with transaction.all_or_nothing():
                yield transaction, stage
        finally:
            if stage.cache_info().currsize and not is_cut_off(self.folder):
                remove_tree(stage())

    def drop(self, steps: list[int]) -> None:
        if steps:
            Transaction(self.folder, self.index).drop(steps)

    def step(self, number: int) -> Step:
        if (step := self.index.step(number)) is None:
            raise YologateError(tr("There is no step {step} in this workspace's history.", step=number))
        return step
