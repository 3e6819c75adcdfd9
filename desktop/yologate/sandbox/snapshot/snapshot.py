"""One command's snapshot: which changes are the command's, and how they are taken back."""

import contextlib
import dataclasses
import os
import stat
import threading
from collections.abc import Sequence
from pathlib import Path

from yologate.platform.file_system import flush
from yologate.platform.folders import make_private
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import UncontainableError
from yologate.sandbox.snapshot.displaced_files import DisplacedFiles, snapshot_folder, transfer
from yologate.sandbox.snapshot.workspace_copy import WorkspaceCopy
from yologate.text.translation import tr
from yologate.undo.files import DISK, Copier
from yologate.undo.store import has_landed
from yologate.workspace.changes import Change, Chmod, Put, Remove
from yologate.workspace.workspace import Workspace

# There from before a command starts until its changes are settled. It lists the roots, each after _ROOT.
_RECORD = "running"
_ROOT = b"R"


class Snapshot:
    def __init__(self, copy: WorkspaceCopy) -> None:
        self.copy = copy
        self.kept = DisplacedFiles(copy.workspace)
        # What other commands changed while this one ran in the background.
        self.others: set[Path] = set()

    @classmethod
    def take(cls, workspace: Workspace, slot: int, whole: bool, cancelled: threading.Event) -> "Snapshot":
        """Each command that runs at the same time has a slot, and so a copy, of its own."""
        folder = snapshot_folder(workspace) / str(slot)
        try:
            _recover_slot(workspace, make_private(folder))
            copy = WorkspaceCopy(workspace, folder)
            copy.refresh(whole, cancelled)
            (folder / _RECORD).write_bytes(b"".join(_ROOT + bytes(root) + b"\0" for root in workspace.roots))
            flush([folder / _RECORD, folder])
            return cls(copy)
        except OSError as error:
            raise UncontainableError(tr("The workspace cannot be copied: {cause}", cause=error)) from error

    def _is_loss(self, change: Change) -> bool:
        old, new = self.copy.view.lstat(change.path), DISK.lstat(change.path)
        if old is None or isinstance(change, Chmod):
            return False
        if new is None or stat.S_IFMT(old.st_mode) != stat.S_IFMT(new.st_mode):
            return True
        return new.st_size < old.st_size / 2

    def _is_the_commands(self, change: Change, asks: bool, background: bool) -> bool:
        if not self.others.isdisjoint((change.path, *change.path.parents)):
            return False
        # Nothing tells the command's changes from the user's. They are all put to the user where that is possible,
        # and where few of the user's can be among them.
        return (asks and not background) or self._is_loss(change)

    def changes(self, asks: bool, background: bool) -> list[Change]:
        """The command's changes. The others are left alone, and what they replaced is kept."""
        found = []
        for change in self.copy.changes():
            if self._is_the_commands(change, asks, background):
                found.append(change)
            elif not isinstance(change, Chmod) and change.path not in self.others:
                with contextlib.suppress(OSError):
                    self.kept.keep_original(self.copy.view, change.path)
        return found

    def put_back(self, changes: Sequence[Change]) -> list[Change]:
        """Gives the same changes, staged. Until `end`, a failure or a crash loses nothing."""
        return self._put_back([*changes, *self.copy.refreshed])[: len(changes)]

    def _put_back(self, changes: Sequence[Change]) -> list[Change]:
        before, copier, staged = self.copy.view, Copier(), list[Change]()
        try:
            for change in changes:
                if isinstance(change, Chmod):
                    change.path.chmod(stat.S_IMODE(before.real(change.path).lstat().st_mode))
            # All are copied first, so that a full disk stops it before anything has moved.
            originals = {
                change.path: self.kept.place_for(change.path, "returning")
                for change in changes
                if not isinstance(change, Chmod) and before.exists(change.path)
            }
            for path, place in originals.items():
                copier.copy(before, path, place)
            copier.flush()
            for change in changes:
                path = change.path
                if not isinstance(change, Chmod) and DISK.exists(path):
                    transfer(path, place := self.kept.place_for(path, "displaced"))
                    change = Put(path, place) if isinstance(change, Put) else change
                if path in originals:
                    transfer(originals[path], path)
                staged.append(change)
        except OSError as error:
            text = tr(
                "The workspace could not be put back: {cause}. Its files as they were are in {folder}.",
                cause=error,
                folder=self.copy.folder,
            )
            raise YologateError(text) from error
        return staged

    def end(self) -> None:
        (self.copy.folder / _RECORD).unlink(missing_ok=True)


def _recover_slot(workspace: Workspace, folder: Path) -> list[str]:
    if not (record := folder / _RECORD).exists():
        return []
    roots = (Path(os.fsdecode(entry[1:])) for entry in record.read_bytes().split(b"\0") if entry[:1] == _ROOT)
    copy, began = WorkspaceCopy(dataclasses.replace(workspace, further=tuple(roots)), folder), record.stat().st_mtime
    copy.read_back()
    snapshot = Snapshot(copy)
    certain: list[Change] = []
    changes = snapshot.changes(asks=False, background=False)
    # It may have been cut off between becoming a step and clearing its record.
    for change in [] if has_landed(workspace, [it.path for it in changes], began) else changes:
        # Putting back what is missing replaces nothing.
        if isinstance(change, Remove):
            certain.append(change)
        elif not isinstance(change, Chmod):
            snapshot.kept.keep_original(copy.view, change.path)
    snapshot.put_back(certain)
    snapshot.end()
    snapshot.kept.close()
    kept = snapshot.kept.folder
    notices = []
    if certain:
        notices.append(tr("A command in {path} was cut off, and its changes were taken back.", path=workspace.root))
    if kept and (kept / "before").exists():
        notices.append(
            tr(
                "Changes that may be your own were left as they are. The earlier files are in {folder}.",
                folder=kept / "before",
            )
        )
    return notices


def recover(workspace: Workspace) -> list[str]:
    """Takes back what commands were doing when Yologate last ended. Gives what the user should be told.

    For start-up: no command may be running in this workspace.
    """
    slots = sorted(record.parent for record in snapshot_folder(workspace).glob(f"*/{_RECORD}"))
    return [notice for folder in slots for notice in _recover_slot(workspace, folder)]
