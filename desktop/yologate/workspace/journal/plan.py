"""Turns changes into the renames that land them, and the Record that reverses them."""

import functools
import os
import stat
import unicodedata
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from yologate.workspace.changes import Change, Chmod, Move, Put, Remove, View
from yologate.workspace.journal.files import DISK, MAX_FLUSHED, Copier, bytes_in, flush, scan
from yologate.workspace.journal.formats import Entry, Gather, ModeSet, Moved, Place, Record, Stamp, Touch
from yologate.workspace.journal.manifest import Surveyor
from yologate.workspace.journal.renames import same_mount
from yologate.workspace.journal.transaction import ChangedError, Transaction


def relative(path: Path, root: Path) -> Path:
    """A path as it is stored. `root / stored` gives it back."""
    return path.relative_to(root) if path.is_relative_to(root) else path


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", str(path)).casefold()


class Spellings:
    """Where letter case does not count, a path may be only another spelling of one that is leaving."""

    def __init__(self, leaving: Collection[Path]) -> None:
        self._leaving = {str(path) for path in leaving}
        self._folded = {_folded(path) for path in leaving}

    def is_alias(self, path: Path) -> bool:
        return (
            _folded(path) in self._folded
            and (str(path) not in self._leaving or len(self._folded) < len(self._leaving))
            and DISK.exists(path)
            and path.name not in os.listdir(path.parent)
        )


class Plan:
    """The part that landing and adopting share: the Record, and copies that go into the store."""

    def __init__(
        self, changes: Sequence[Change], transaction: Transaction, root: Path, stage: Callable[[], Path]
    ) -> None:
        self.record = Record()
        self.touches: dict[Path, Touch] = {}
        # The bytes that the store will hold for it.
        self.size = 0
        self._transaction, self._intent, self._root, self._stage = transaction, transaction.intent, root, stage
        self._copier, self._surveyor = Copier(), Surveyor()
        self._entries: dict[Path, Entry] = {}
        self._puts = {change.path: change.staged for change in changes if isinstance(change, Put)}
        self._moves = {change.path: change.source for change in changes if isinstance(change, Move)}
        self._removes = [change.path for change in changes if isinstance(change, Remove)]
        self._chmods = [change for change in changes if isinstance(change, Chmod)]
        self._sources = set(self._moves.values())

    def _entry(self, path: Path) -> Entry:
        if path not in self._entries:
            self._entries[path] = Entry(relative(path, self._root), {})
            self.record.entries.append(self._entries[path])
        return self._entries[path]

    def _touch(self, path: Path, status: os.stat_result, arrives: bool) -> None:
        touch = self.touches.setdefault(path, Touch(relative(path, self._root), False, False, False))
        if arrives or not touch.exists:
            touch.folder = stat.S_ISDIR(status.st_mode)
        touch.exists |= arrives
        touch.existed |= not arrives

    def _keep_copy(self, view: View, path: Path) -> str:
        name = self._transaction.new_name()
        self._copier.copy(view, path, copy := self._stage() / name, without=self._sources)
        self._transaction.open_folders([copy])
        self._intent.gathers.append(Gather(copy, self._transaction.held / name))
        return name

    def _note_put(self, path: Path, real: Path, replaces: os.stat_result | None) -> None:
        entry = self._entry(path)
        entry.left = self._surveyor.tree(real, path)
        if replaces and stat.S_ISREG(replaces.st_mode):
            entry.text = self._surveyor.text(real, path)
        self._touch(path, real.lstat(), arrives=True)

    def _note_move(self, path: Path, source: Path, status: os.stat_result) -> None:
        moved = Moved(relative(path, self._root), relative(source, self._root), stat.S_ISDIR(status.st_mode))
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
        self.record.modes.append(ModeSet(path, relative(source, self._root), stat.S_IMODE(change.mode), before))

    def _follow_folders(self) -> None:
        """Adds to each tracked folder every place through which it will pass."""
        if not self._intent.folders:
            return
        gathered = {gather.path: gather.pocket for gather in self._intent.gathers}
        placed = {place.pocket: place.path for place in self._intent.places}
        swapped = {place.path: place.pocket for place in self._intent.places if place.replaces}
        for folder in self._intent.folders:
            for renames in (gathered, placed | swapped):
                path = folder.places[-1]
                if top := next((place for place in (path, *path.parents) if place in renames), None):
                    folder.places.append(renames[top] / path.relative_to(top))


class Adoption(Plan):
    def make(self, before: View) -> None:
        """For changes that are in the workspace already, whose originals are in `before`."""
        for path in dict.fromkeys([*self._removes, *self._puts, *self._moves]):
            original = None if path in self._sources else before.lstat(path)
            if original and not any(parent in self._puts for parent in path.parents):
                self._entry(path).held = name = self._keep_copy(before, path)
                self.size += bytes_in(status for _, status in scan(self._stage() / name))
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

    def _leave_out(self, moved: Path) -> None:
        """What was moved into a new folder is not part of it."""
        if top := next((parent for parent in moved.parents if parent in self._puts), None):
            left, name = self._entry(top).left, os.fsencode(moved.relative_to(top).as_posix())
            item = left.pop(name, None)
            if item and stat.S_ISDIR(item.mode):
                for below in [other for other in left if other.startswith(name + b"/")]:
                    del left[below]


class Landing(Plan):
    def make(self, size_of: Callable[[Path], int]) -> None:
        self._arriving = self._puts.keys() | self._moves.keys()
        self._changed = self._arriving | self._sources | set(self._removes)
        self._near = functools.cache(lambda folder: same_mount(folder, self._transaction.held))
        # Where each thing that arrives is now.
        self._contents = self._puts | self._moves
        self._open_folders()
        displaced = self._displaced()
        # The usual case, one thing in the place of another, is a single exchange.
        nested = {parent for path in self._changed for parent in path.parents} if self._moves else set()
        swapped = {path for path in displaced if path in self._puts and path not in nested}
        leaving = sorted(self._sources | displaced.keys() - swapped, reverse=True)
        pockets = self._reserve_pockets(leaving)
        arrivals = {path: self._bring(path, pockets) for path in sorted(self._arriving)}
        for path, status in displaced.items():
            self._hold(path, status, arrivals[path][0] if path in swapped else pockets[path, False], size_of(path))
        for path in leaving:
            stamp = Stamp.of(displaced.get(path) or path.lstat())
            self._intent.gathers.append(Gather(path, pockets[path, False], stamp))
        for path, (pocket, real) in arrivals.items():
            replaces = Stamp.of(displaced[path]) if path in swapped else None
            self._intent.places.append(Place(pocket, path, Stamp.of(status := real.lstat()), replaces))
            if path in self._puts:
                self._note_put(path, real, displaced.get(path))
            else:
                self._note_move(path, self._moves[path], status)
        self._plan_modes({path: real for path, (_, real) in arrivals.items()})
        self._copier.flush()
        # New files wait for the system's own flush: only where one replaces another is the loss of it felt.
        flush([arrivals[path][1] for path in swapped if DISK.is_file(arrivals[path][1])][:MAX_FLUSHED])
        self._follow_folders()

    def _now_at(self, path: Path, contents: dict[Path, Path]) -> Path:
        """Where the folder that will be at `path` is now."""
        top = next((place for place in (path, *path.parents) if place in contents), None)
        return contents[top] / path.relative_to(top) if top else path

    def _open_folders(self) -> None:
        """Checks the folders in which names will change, and opens them and those that move."""
        parents = {path.parent: path for path in (*self._sources, *self._removes)}
        parents |= {self._now_at(parent, self._contents): path for parent, path in self._parents(self._arriving)}
        moving = [*self._changed, *self._puts.values()]
        staging = {staged.parent for staged in self._puts.values()}
        self._transaction.open_folders([*parents, *staging, *filter(os.path.isdir, moving)])
        for parent, path in parents.items():
            if not parent.is_dir() or Path(os.path.realpath(parent)) != parent:
                raise ChangedError(path)

    @staticmethod
    def _parents(paths: Collection[Path]) -> Collection[tuple[Path, Path]]:
        return {path.parent: path for path in paths}.items()

    def _displaced(self) -> dict[Path, os.stat_result]:
        spellings = Spellings({*self._sources, *self._removes})
        arriving = (path for path in self._arriving if not any(parent in self._arriving for parent in path.parents))
        return {
            path: status
            for path in sorted({*self._removes, *arriving} - self._sources)
            if (status := DISK.lstat(path)) and not spellings.is_alias(path)
        }

    def _anchor(self, path: Path) -> Path:
        """The nearest folder above it that stays where it is."""
        return next((parent for parent in reversed(path.parents) if parent in self._changed), path).parent

    def _reserve_pockets(self, leaving: list[Path]) -> dict[tuple[Path, bool], Path]:
        """A pocket for each path that leaves (False) and for each that needs one to arrive from (True)."""
        for path, source in list(self._moves.items()):
            if not same_mount(self._anchor(path), self._anchor(source)):
                self._puts[path] = self._moves.pop(path)
        pockets = {}
        for path, arrives in [*((path, False) for path in leaving), *((path, True) for path in self._puts)]:
            anchor, name = self._anchor(path), self._transaction.new_name()
            pocket = self._transaction.held / name if self._near(anchor) else anchor / f".yologate-{name}"
            if not self._near(anchor) or (arrives and self._needs_copy(path)):
                self._intent.scratch.append(pocket.with_name(pocket.name + ".copy"))
            if not self._near(anchor):
                self._intent.scratch.append(pocket)
            pockets[path, arrives] = pocket
        if self._intent.scratch:
            self._transaction.save()
        return pockets

    def _needs_copy(self, path: Path) -> bool:
        staged = self._puts[path]
        return staged in self._sources or not (self._near(self._anchor(path)) and self._near(staged.parent))

    def _bring(self, path: Path, pockets: dict[tuple[Path, bool], Path]) -> tuple[Path, Path]:
        """The pocket from which it will arrive, and where it is until then."""
        if path in self._moves:
            return pockets[self._moves[path], False], self._moves[path]
        pocket, real = pockets[path, True], self._puts[path]
        if real in self._sources:
            # A move from another file system: a copy arrives, and the original is held.
            self._hold(real, real.lstat(), pockets[real, False], bytes_in(status for _, status in scan(real)))
        if self._needs_copy(path):
            self._copier.copy(DISK, real, copy := pocket.with_name(pocket.name + ".copy"), without=self._sources)
            self._adopt_modes(real, copy)
            real = copy
        self._intent.gathers.append(Gather(real, pocket))
        return pocket, real

    def _adopt_modes(self, real: Path, copy: Path) -> None:
        """A copy of a folder that we have opened must end with the mode that the folder had."""
        for folder in list(self._intent.folders):
            if folder.places[0].is_relative_to(real):
                twin = copy / folder.places[0].relative_to(real)
                if status := DISK.lstat(twin):
                    self._transaction.track(twin, status).after = folder.before

    def _hold(self, path: Path, status: os.stat_result, pocket: Path, size: int) -> None:
        entry = self._entry(path)
        self._touch(path, status, arrives=False)
        self.size += size
        if pocket.parent != self._transaction.held:
            entry.held = self._keep_copy(DISK, path)
            self._adopt_modes(path, self._stage() / entry.held)
            return
        entry.held = pocket.name
        if stat.S_ISREG(status.st_mode) and status.st_nlink > 1 and os.access(path, os.R_OK):
            entry.copy = self._keep_copy(DISK, path), Stamp.of(status)

    def _plan_modes(self, contents: dict[Path, Path]) -> None:
        tracked = {folder.places[0]: folder for folder in self._intent.folders}
        for change in self._chmods:
            real = self._now_at(change.path, contents)
            if not DISK.is_folder(real) or Path(os.path.realpath(real)) != real:
                raise ChangedError(change.path)
            folder = tracked.get(real) or self._transaction.track(real, real.lstat())
            folder.after = stat.S_IMODE(change.mode)
            if origin := self._origin(change.path):
                self._note_mode(change, origin, folder.before)
