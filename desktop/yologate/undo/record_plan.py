"""Builds the UndoRecord of a change set: all that is needed to reverse it."""

import functools
import os
import stat
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

from yologate.platform.file_system import user_attributes
from yologate.undo.files import DISK, Copier, size_of
from yologate.undo.formats import Gather, RecordedChmod, RecordedMove, RecordEntry, TouchedPath, UndoRecord
from yologate.undo.manifest import ManifestBuilder
from yologate.undo.transaction import Transaction
from yologate.workspace.changes import Change, Chmod, FileView, Move, Put, Remove
from yologate.workspace.trees import folded, is_within


def relative(path: Path, root: Path) -> Path:
    """A path as it is stored. `root / stored` gives it back."""
    return path.relative_to(root) if path.is_relative_to(root) else path


def relocated(path: Path, places: Mapping[Path, Path]) -> Path:
    """Where it is, given the other place of some paths and of all below them. The nearest of those decides."""
    top = next((place for place in (path, *path.parents) if place in places), None)
    return places[top] / path.relative_to(top) if top else path


class CaseAliases:
    """Where letter case does not count, a path may be only another spelling of one that is leaving."""

    def __init__(self, leaving: Collection[Path]) -> None:
        self._leaving = {str(path) for path in leaving}
        self._folded = set(map(folded, self._leaving))

    def is_alias(self, path: Path) -> bool:
        return (
            folded(str(path)) in self._folded
            and (str(path) not in self._leaving or len(self._folded) < len(self._leaving))
            and DISK.exists(path)
            and path.name not in os.listdir(path.parent)
        )


class RecordPlan:
    """The base of CommitPlan and InPlacePlan: builds the record, and the copies that go into the store."""

    def __init__(self, changes: Sequence[Change], transaction: Transaction) -> None:
        self.record = UndoRecord()
        self.touches: dict[Path, TouchedPath] = {}
        # The bytes that the store will hold for it.
        self.size = 0
        self._transaction, self._intent, self._root = transaction, transaction.intent, transaction.root
        self._copier, self._manifests = Copier(), ManifestBuilder()
        self._entries: dict[Path, RecordEntry] = {}
        self._puts = {change.path: change.staged for change in changes if isinstance(change, Put)}
        self._moves = {change.path: change.source for change in changes if isinstance(change, Move)}
        self._removes = [change.path for change in changes if isinstance(change, Remove)]
        self._chmods = [change for change in changes if isinstance(change, Chmod)]
        self._sources = set(self._moves.values())

    def _entry(self, path: Path) -> RecordEntry:
        if path not in self._entries:
            self._entries[path] = RecordEntry(relative(path, self._root), {})
            self.record.entries.append(self._entries[path])
        return self._entries[path]

    def _touch(self, path: Path, status: os.stat_result, arrives: bool) -> None:
        touch = self.touches.setdefault(path, TouchedPath(relative(path, self._root), False, False, False))
        if arrives or not touch.exists:
            touch.folder = stat.S_ISDIR(status.st_mode)
        touch.exists |= arrives
        touch.existed |= not arrives

    def _keep_copy(self, view: FileView, path: Path) -> str:
        name = self._transaction.new_name()
        self._copier.copy(view, path, copy := self._transaction.stage() / name, without=self._sources)
        self._transaction.open_folders([copy])
        self._intent.gathers.append(Gather(copy, self._transaction.held / name))
        return name

    def _note_put(self, path: Path, real: Path, replaces: os.stat_result | None) -> None:
        manifest = self._manifests.manifest(real, path)
        if top := next((parent for parent in reversed(path.parents) if parent in self._puts), None):
            prefix = os.fsencode(path.relative_to(top).as_posix())
            self._entry(top).left |= {(prefix + b"/" + name).rstrip(b"/"): item for name, item in manifest.items()}
        else:
            entry = self._entry(path)
            entry.left = manifest
            if replaces and stat.S_ISREG(replaces.st_mode):
                entry.text, entry.attributes = self._manifests.text(real, path), user_attributes(real)
        self._touch(path, real.lstat(), arrives=True)

    def _note_move(self, path: Path, source: Path, status: os.stat_result) -> None:
        moved = RecordedMove(relative(path, self._root), relative(source, self._root), stat.S_ISDIR(status.st_mode))
        self.record.moves.append(moved)
        self._touch(source, status, arrives=False)
        self._touch(path, status, arrives=True)

    def _origin(self, path: Path) -> Path | None:
        """Where a folder was before the changes, unless it is new."""
        for place in (path, *path.parents):
            if place in self._puts:
                return None
            if place in self._moves:
                return self._moves[place] / path.relative_to(place)
        return path

    def _note_mode(self, change: Chmod, source: Path, before: int) -> None:
        path = relative(change.path, self._root)
        self.record.modes.append(RecordedChmod(path, relative(source, self._root), stat.S_IMODE(change.mode), before))

    def _follow_folders(self) -> None:
        """Adds to each tracked folder every place through which it will pass."""
        if not self._intent.folders:
            return
        gathered = {gather.path: gather.temp for gather in self._intent.gathers}
        placed = {place.temp: place.path for place in self._intent.places}
        swapped = {place.path: place.temp for place in self._intent.places if place.replaces}
        for folder in self._intent.folders:
            for renames in (gathered, placed | swapped):
                if (place := relocated(folder.places[-1], renames)) != folder.places[-1]:
                    folder.places.append(place)


def _is_kept_original(state: Path, real: Path) -> bool:
    """Whether it was put aside for this step alone.

    The snapshot backend's copy of the workspace outlives the step, and would share a file with what undo restores.
    """
    if not is_within(str(real), str(state)):
        return False
    parts = real.parts[len(state.parts) :]
    return (parts[:1], parts[2:3]) != (("snapshot-1",), ("files",))


class InPlacePlan(RecordPlan):
    def make(self, before: FileView) -> Self:
        """For changes that are in the workspace already, whose originals are in `before`."""
        self._copier = Copier(may_link=functools.partial(_is_kept_original, self._transaction.state))
        for path in sorted({*self._removes, *self._puts, *self._moves}):
            original = None if path in self._sources else before.lstat(path)
            if original and not any(parent in self._puts for parent in path.parents):
                self._entry(path).held = name = self._keep_copy(before, path)
                self.size += size_of(self._transaction.stage() / name)
                self._touch(path, original, arrives=False)
            if path in self._puts and DISK.exists(path):
                self._note_put(path, path, original)
        for path, source in self._moves.items():
            self._note_move(path, source, before.real(source).lstat())
            self._leave_out(path)
        for change in self._chmods:
            if (origin := self._origin(change.path)) and (status := before.lstat(origin)):
                self._note_mode(change, origin, stat.S_IMODE(status.st_mode))
        self._copier.flush()
        self._follow_folders()
        return self

    def _leave_out(self, moved: Path) -> None:
        """What was moved into a new folder is not part of it."""
        if top := next((parent for parent in moved.parents if parent in self._puts), None):
            left, name = self._entry(top).left, os.fsencode(moved.relative_to(top).as_posix())
            item = left.pop(name, None)
            if item and stat.S_ISDIR(item.mode):
                for below in [other for other in left if other.startswith(name + b"/")]:
                    del left[below]
