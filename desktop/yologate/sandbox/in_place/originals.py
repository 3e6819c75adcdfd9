"""Makes each change to the user's files after keeping what it would lose, and logs it."""

import contextlib
import errno
import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.platform.file_system import MAX_FLUSHED, flush
from yologate.platform.linux.libc import os_error
from yologate.sandbox.in_place.change_log import ChangeLog, Entry
from yologate.sandbox.in_place.file_calls import Name, name_at, rename
from yologate.sandbox.in_place.other_writers import OtherWriters
from yologate.sandbox.in_place.shared_files import copy_database
from yologate.sandbox.linux.write_syscalls import EXCHANGE
from yologate.undo.files import DISK, Copier, remove_tree, scan
from yologate.workspace.trees import opened_up

FileId = tuple[int, int]


def file_id(status: os.stat_result) -> FileId:
    return status.st_dev, status.st_ino


class Originals:
    """`own` holds the files that the command made. One that is neither that nor an original is someone else's."""

    def __init__(self, log: ChangeLog, roots: Sequence[Path], own: set[FileId], others: OtherWriters) -> None:
        self.log, self._roots, self._own, self.others = log, roots, own, others
        # What someone else made while the command ran, and the command then changed. Each is in the run's folder.
        self.of_others: list[str] = []
        # The originals of each file that has several names.
        self._names: defaultdict[FileId, set[str]] = defaultdict(set)
        self._has_searched = False
        # Originals to which the command has given a further name.
        self._linked: set[FileId] = set()
        # Those that have a copy, by whichever of their names.
        self._copied: dict[FileId, str] = {}

    def continued(self, log: ChangeLog) -> "Originals":
        """For the same command, with a new log."""
        return Originals(log, self._roots, self._own, self.others)

    def is_own(self, name: Name) -> bool:
        return name.status is not None and file_id(name.status) in self._own

    def is_all_own(self, top: Name) -> bool:
        """With everything in it."""
        return all(file_id(status) in self._own for _, status in scan(Path(top.path)))

    def note_own(self, status: os.stat_result) -> None:
        self._own.add(file_id(status))

    def is_of_others(self, name: Name) -> bool:
        return name.status is not None and not (self.is_own(name) or self._originals_of(name))

    def is_the_commands(self, name: Name) -> bool:
        """Whether the command made it or moved it here, and nobody else has saved it since."""
        is_brought = self.is_own(name) or self.log.original_at(name.path) not in (name.path, None)
        return is_brought and not self.others.has_written(name.path)

    def has_opened(self, path: str) -> bool:
        """For writing."""
        return (name := name_at(path)).status is not None and (self.is_own(name) or not self.needs_copy(name))

    def _originals_of(self, name: Name) -> set[str]:
        assert name.status
        return self._names.get(file_id(name.status), set()).union(filter(None, [self.log.original_at(name.path)]))

    def _find_other_names(self) -> None:
        """It takes a walk, which only a command that writes to a file with several names pays for."""
        for root in () if self._has_searched else self._roots:
            for name, status in scan(root):
                if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
                    self._names[file_id(status)].update(filter(None, [self.log.original_at(f"{root}/{name}")]))
        self._has_searched = True

    def needs_copy(self, name: Name) -> bool:
        assert name.status
        if self.others.has_uncopied_save(name.path):
            return True
        if originals := self._originals_of(name):
            return any(original not in self.log.copies for original in originals)
        return not self.is_own(name) and file_id(name.status) not in self._copied

    def copy(self, name: Name, is_live_database: bool = False) -> str:
        """It may take long, and logs nothing."""
        assert name.status
        copy = self.log.new_place(name.path)
        try:
            if is_live_database:
                copy_database(name.path, copy)
            else:
                # Another of its names may have been written through already.
                may_be_written = name.status.st_nlink > 1 and not self.others.has_uncopied_save(name.path)
                source = self._copied.get(file_id(name.status), name.path) if may_be_written else name.path
                Copier().copy(DISK, Path(source), Path(copy))
            if len(self.log.copies) < MAX_FLUSHED and name.is_file and name.status.st_size:
                flush([Path(copy)])
        except OSError:
            remove_tree(Path(copy))
            raise
        return copy

    def note_copy(self, name: Name, copy: str, is_shared: bool) -> None:
        assert name.status
        self._copied.setdefault(file_id(name.status), copy)
        if name.status.st_nlink > 1:
            self._find_other_names()
        originals = [original for original in self._originals_of(name) if original not in self.log.copies]
        self.log.note(*(("copied", it, copy) for it in originals), *(("shared", it) for it in originals if is_shared))
        for path in {name.path, *map(self.log.place, originals)}:
            self.others.watch_saves(path)
        if not originals:
            self.of_others.append(name.path)

    def with_unwatched_names(self) -> list[str]:
        """Written files that have a further name outside the workspace, through which a save would not be seen."""
        found = []
        for place in map(self.log.place, self.log.copies.keys() - self.log.shared):
            name = Name(place, DISK.lstat(Path(place)))
            if name.status and name.is_file and name.status.st_nlink > len(self._originals_of(name)):
                found += [place] * (file_id(name.status) not in self._linked and not self.log.is_kept(place))
        return found

    def note_mode(self, name: Name, mode: int) -> None:
        if name.status and (original := self.log.original_at(name.path)):
            self.log.note(("mode_set", original, stat.S_IMODE(name.status.st_mode), mode))

    def note_link(self, source: Name) -> None:
        if source.status and (original := self.log.original_at(source.path)):
            self._linked.add(file_id(source.status))
            self._names[file_id(source.status)].add(original)

    @contextlib.contextmanager
    def making(self, path: str, is_own: bool = True) -> Iterator[None]:
        is_within_new = self.log.inherited_origin(path) is None
        with self.log.recording(path, 0, *([] if is_within_new else [("made", path)])):
            yield
        if is_own:
            self.note_own(os.lstat(path))

    def _leaving(self, name: Name) -> tuple[str, Entry]:
        """Where it is to be kept, if anywhere, and the entry for that."""
        assert name.status
        if name.is_file and self.others.has_uncopied_save(name.path):
            self.copy(name)
            self.others.watch_saves(name.path)
            self.of_others.append(name.path)
        if original := self.log.original_at(name.path):
            if name.is_file and name.status.st_nlink > 1:
                self._names[file_id(name.status)].add(original)
            place = self.log.new_place(name.path)
            return place, ("moved", name.path, place, False)
        if self.is_own(name) or name.is_folder or self._originals_of(name):
            return "", ("unmade", name.path)
        self.of_others.append(name.path)
        return self.log.new_place(name.path), ("unmade", name.path)

    def _forget(self, name: Name) -> None:
        """Its inode may be given to another file."""
        if name.status and (name.is_folder or name.status.st_nlink == 1):
            self._own.discard(identity := file_id(name.status))
            self._linked.discard(identity)
            self._names.pop(identity, None)
            self._copied.pop(identity, None)

    @contextlib.contextmanager
    def _copy_kept(self, name: Name, place: str) -> Iterator[None]:
        try:
            if place:
                Copier().copy(DISK, Path(name.path), Path(place))
                flush([Path(place)] * name.is_file)
            yield
        except OSError:
            if place:
                remove_tree(Path(place))
            raise

    def remove(self, name: Name) -> None:
        assert name.status
        if name.is_folder:
            with opened_up(name.path, name.status), os.scandir(name.path) as children:
                if next(children, None):
                    raise os_error(errno.ENOTEMPTY)
        place, entry = self._leaving(name)
        # The name that the command gave it must be its only one, as gzip and others check.
        if place and file_id(name.status) not in self._linked:
            try:
                with self.log.recording(name.path, name.status.st_ino, entry):
                    rename(name.path, place, 0)
                return self._forget(name)
            except OSError as error:
                if error.errno != errno.EXDEV and not (name.is_folder and error.errno == errno.EACCES):
                    raise
        entries = [entry] if place or name.path in self.log.arrivals else []
        with self._copy_kept(name, place), self.log.recording(name.path, name.status.st_ino, *entries):
            (os.rmdir if name.is_folder else os.unlink)(name.path)
        return self._forget(name)

    def rename(self, source: Name, target: Name, flags: int) -> None:
        assert source.status
        if source.is_file and self.is_of_others(source):
            self.copy(source)
            self.of_others.append(source.path)
        arrival: Entry = ("moved", source.path, target.path, source.is_folder)
        entries, place, is_linked = [arrival], "", False
        if flags & EXCHANGE:
            spare = self.log.new_place(target.path)
            entries = [("moved", target.path, spare, True), arrival, ("moved", spare, source.path, True)]
        elif target.status:
            place, leaving = self._leaving(target)
            entries = [leaving, arrival]
            if place and file_id(target.status) not in self._linked:
                with contextlib.suppress(OSError):
                    os.link(target.path, place, follow_symlinks=False)
                    is_linked = True
        try:
            with (
                self._copy_kept(target, "" if is_linked else place),
                self.log.recording(source.path, source.status.st_ino, *entries),
            ):
                rename(source.path, target.path, flags)
        except OSError:
            if is_linked:
                os.unlink(place)
            raise
        if not flags & EXCHANGE:
            self._forget(target)
