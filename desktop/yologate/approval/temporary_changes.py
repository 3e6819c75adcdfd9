"""Changes to our own temporary files, which are neither judged nor kept for undo."""

import os
import stat
from pathlib import Path

from yologate.sandbox.snapshot.displaced_files import transfer
from yologate.undo.files import Copier, remove_tree
from yologate.workspace.changes import Change, ChangeSet, Chmod, Move, Put, Remove
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.workspace import Workspace


class TemporaryChanges:
    """Splits a change set. A move out of the user's files is a removal, and one into them brings a new file."""

    def __init__(self, changes: ChangeSet, temporary: TemporaryFiles) -> None:
        self._temporary, self._before = temporary, changes.before
        self._changes: list[Change] = []
        self._copies: list[Move] = []
        self._stage: Path | None = None
        others: list[Change] = []
        for change in changes.changes:
            is_ours = temporary.holds(change.path)
            if not isinstance(change, Move) or is_ours == temporary.holds(change.source):
                (self._changes if is_ours else others).append(change)
            elif is_ours:
                self._copies.append(change)
                others.append(Remove(change.source))
            else:
                self._changes.append(Remove(change.source))
                others.append(Put(change.path, changes.before.real(change.source)))
        expected = {path: was for path, was in changes.expected.items() if not temporary.holds(path)}
        self.others = ChangeSet(others, changes.before, expected)

    def claim(self, is_expected: bool = False) -> None:
        self._temporary.claim((change.path for change in (*self._changes, *self._copies)), is_expected)

    def stage_copies(self, workspace: Workspace) -> None:
        """Before the other changes take away what is moved here."""
        while self._copies:
            move, self._stage = self._copies.pop(), self._stage or workspace.new_stage()
            Copier().copy(self._before, move.source, copy := self._stage / str(len(self._copies)))
            self._changes.append(Put(move.path, copy))

    def apply(self) -> None:
        # What moves out of a folder has to go before the folder does.
        for change in sorted(self._changes, key=lambda it: isinstance(it, Remove | Chmod)):
            if isinstance(change, Chmod):
                os.chmod(change.path, stat.S_IMODE(change.mode))
                continue
            remove_tree(change.path)
            if not isinstance(change, Remove):
                transfer(change.staged if isinstance(change, Put) else change.source, change.path)
        self.claim()
        if self._stage:
            remove_tree(self._stage)
