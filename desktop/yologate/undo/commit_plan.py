"""Plans the renames that put changes in place, by way of copies where a path is on another file system."""

import functools
import itertools
import os
import stat
from pathlib import Path
from typing import Self

from yologate.platform.atomic_rename import same_mount
from yologate.platform.file_system import MAX_FLUSHED, flush
from yologate.undo.files import DISK, names_below, remove_tree, scan, size_of
from yologate.undo.formats import FileStamp, Gather, Placement
from yologate.undo.record_plan import CaseAliases, RecordPlan, relocated
from yologate.undo.transaction import ChangedError


class CommitPlan(RecordPlan):
    def make(self) -> Self:
        self._arriving = self._puts.keys() | self._moves.keys()
        self._changed = self._arriving | self._sources | set(self._removes)
        self._same_mount = functools.cache(same_mount)
        # Where each thing that arrives is now.
        self._contents = self._puts | self._moves
        self._open_folders()
        self._clear_placeholders()
        self._copied = self._turn_cross_mount_moves_into_copies()
        self._moving_out = names_below(self._sources)
        displaced = self._displaced()
        # The usual case, something in the place of a file, is a single exchange.
        swapped = {
            path for path, status in displaced.items() if path in self._puts and not stat.S_ISDIR(status.st_mode)
        }
        leaving = sorted(self._sources | displaced.keys() - swapped, reverse=True)
        temps = self._reserve_temps(leaving)
        arrivals = {path: self._stage_arrival(path, temps) for path in sorted(self._arriving)}
        for path, status in displaced.items():
            self._hold(path, status, arrivals[path][0] if path in swapped else temps[path, False])
        for path in leaving:
            stamp = FileStamp.of(displaced.get(path) or path.lstat())
            self._intent.gathers.append(Gather(path, temps[path, False], stamp))
        for path, (temp, real) in arrivals.items():
            replaces = FileStamp.of(displaced[path]) if path in swapped else None
            self._intent.places.append(Placement(temp, path, FileStamp.of(status := real.lstat()), replaces))
            if path in self._puts:
                self._note_put(path, real, displaced.get(path))
            else:
                self._note_move(path, self._moves[path], status)
        self._plan_modes({path: real for path, (_, real) in arrivals.items()})
        self._copier.flush()
        self._flush({path: real for path, (_, real) in arrivals.items() if path in self._puts}, swapped)
        self._follow_folders()
        return self

    @staticmethod
    def _flush(contents: dict[Path, Path], swapped: set[Path]) -> None:
        """A few files are put on the disk. Of many, only the first that replace others: the rest can be made again."""
        inside = ((real / name, status) for real in contents.values() for name, status in scan(real))
        files = list(
            itertools.islice((file for file, status in inside if stat.S_ISREG(status.st_mode)), MAX_FLUSHED + 1)
        )
        if len(files) > MAX_FLUSHED:
            files = [contents[path] for path in sorted(swapped)[:MAX_FLUSHED] if DISK.is_file(contents[path])]
        flush(files)

    def _open_folders(self) -> None:
        """Checks the folders in which names will change, and opens them and those that move."""
        parents = {path.parent: path for path in (*self._sources, *self._removes)}
        parents |= {relocated(path.parent, self._contents): path for path in self._arriving}
        moving = [*self._changed, *self._puts.values()]
        staging = {staged.parent for staged in self._puts.values()}
        self._transaction.open_folders([*parents, *staging, *filter(os.path.isdir, moving)])
        for parent, path in parents.items():
            if not parent.is_dir() or Path(os.path.realpath(parent)) != parent:
                raise ChangedError(path)

    def _clear_placeholders(self) -> None:
        """What moves into a new folder takes the place of anything staged there under its name."""
        for path in self._moves:
            if self._origin(path.parent) is None:
                remove_tree(relocated(path.parent, self._contents) / path.name)

    def _turn_cross_mount_moves_into_copies(self) -> set[Path]:
        """No rename leads to another mount, so a copy arrives there and the original is removed."""
        crossing = {path: source for path, source in self._moves.items() if not self._on_one_mount(path, source)}
        for path, source in crossing.items():
            self._puts[path] = self._moves.pop(path)
            self._sources.remove(source)
            above = next((parent for parent in source.parents if parent in self._changed), None)
            if above is None or above in self._sources:
                self._removes.append(source)
        return set(crossing)

    def _on_one_mount(self, path: Path, other: Path) -> bool:
        return self._same_mount(self._anchor(path), self._anchor(other))

    def _on_store_mount(self, folder: Path) -> bool:
        return self._same_mount(folder, self._transaction.held)

    def _displaced(self) -> dict[Path, os.stat_result]:
        aliases = CaseAliases({*self._sources, *self._removes})
        arriving = (path for path in self._arriving if not any(parent in self._arriving for parent in path.parents))
        return {
            path: status
            for path in sorted({*self._removes, *arriving} - self._sources)
            if (status := DISK.lstat(path)) and not aliases.is_alias(path)
        }

    def _anchor(self, path: Path) -> Path:
        """The nearest folder above it that stays where it is."""
        return next((parent for parent in reversed(path.parents) if parent in self._changed), path).parent

    def _reserve_temps(self, leaving: list[Path]) -> dict[tuple[Path, bool], Path]:
        """A temporary name for each path that leaves (False) and for each that needs one to arrive from (True)."""
        temps = {}
        for path, arrives in [*((path, False) for path in leaving), *((path, True) for path in self._puts)]:
            anchor, name = self._anchor(path), self._transaction.new_name()
            temp = self._transaction.held / name if self._on_store_mount(anchor) else anchor / f".yologate-{name}"
            if not self._on_store_mount(anchor) or (arrives and self._needs_copy(path)):
                self._intent.scratch.append(temp.with_name(temp.name + ".copy"))
            if not self._on_store_mount(anchor):
                self._intent.scratch.append(temp)
            temps[path, arrives] = temp
        if self._intent.scratch:
            self._transaction.save()
        return temps

    def _needs_copy(self, path: Path) -> bool:
        return path in self._copied or not all(map(self._on_store_mount, (self._anchor(path), self._puts[path].parent)))

    def _stage_arrival(self, path: Path, temps: dict[tuple[Path, bool], Path]) -> tuple[Path, Path]:
        """The temporary name from which it will arrive, and where it is until then."""
        if path in self._moves:
            return temps[self._moves[path], False], self._moves[path]
        temp, real = temps[path, True], self._puts[path]
        if self._needs_copy(path):
            self._copier.copy(DISK, real, copy := temp.with_name(temp.name + ".copy"), without=self._sources)
            self._adopt_modes(real, copy)
            real = copy
        self._intent.gathers.append(Gather(real, temp))
        return temp, real

    def _adopt_modes(self, real: Path, copy: Path) -> None:
        """A copy of a folder that we have opened must end with the mode that the folder had."""
        for folder in list(self._intent.folders):
            if folder.places[0].is_relative_to(real):
                twin = copy / folder.places[0].relative_to(real)
                if status := DISK.lstat(twin):
                    self._transaction.track(twin, status).after = folder.before

    def _hold(self, path: Path, status: os.stat_result, temp: Path) -> None:
        entry = self._entry(path)
        self._touch(path, status, arrives=False)
        self.size += size_of(path, without=self._moving_out.get(path, ()))
        if temp.parent != self._transaction.held:
            if stat.S_ISDIR(status.st_mode):
                self._expect_as_copied(path, temp)
            entry.held = self._keep_copy(DISK, path)
            self._adopt_modes(path, self._transaction.stage() / entry.held)
            return
        entry.held = temp.name
        if stat.S_ISREG(status.st_mode) and status.st_nlink > 1 and os.access(path, os.R_OK):
            entry.copy = self._keep_copy(DISK, path), FileStamp.of(status)

    def _expect_as_copied(self, folder: Path, temp: Path) -> None:
        """Only a copy of it is kept, so whatever is saved in it while that is made would vanish."""

        def contents(top: Path) -> dict[str, FileStamp | None]:
            found = scan(top, without=self._moving_out.get(folder, ()))
            return {name: None if stat.S_ISDIR(status.st_mode) else FileStamp.of(status) for name, status in found}

        def check() -> None:
            if contents(temp) != copied:
                raise ChangedError(folder)

        copied = contents(folder)
        self._transaction.checks.append(check)

    def _plan_modes(self, contents: dict[Path, Path]) -> None:
        tracked = {folder.places[0]: folder for folder in self._intent.folders}
        for change in self._chmods:
            real = relocated(change.path, contents)
            if not DISK.is_folder(real) or Path(os.path.realpath(real)) != real:
                raise ChangedError(change.path)
            folder = tracked.get(real) or self._transaction.track(real, real.lstat())
            folder.after = stat.S_IMODE(change.mode)
            if origin := self._origin(change.path):
                self._note_mode(change, origin, folder.before)
