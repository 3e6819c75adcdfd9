"""Reads an overlay's upper layer as changes, and checks that nobody else changed the same files."""

import os
import stat
from collections.abc import Collection
from pathlib import Path

from yologate.sandbox.overlay.pending_layer import MARKERS, OPAQUE, attributes, folder_mode
from yologate.workspace.changes import Change, Chmod, FileView, Put, Remove
from yologate.workspace.git.index import is_index, staged_content
from yologate.workspace.trees import opened_up, same_bytes

_ORIGIN = MARKERS + "origin"


def _strip_markers(path: Path | str) -> list[str]:
    markers = [name for name in os.listxattr(path) if name.startswith(MARKERS)]
    for name in markers:
        os.removexattr(path, name)
    return markers


def _can_be_applied(status: os.stat_result) -> bool:
    """Whiteouts and sockets cannot."""
    return stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK, stat.S_IFIFO)


def _clean(path: str, status: os.stat_result) -> None:
    if not _can_be_applied(status):
        os.unlink(path)
    elif not stat.S_ISLNK(status.st_mode):
        with opened_up(path, status):
            _strip_markers(path)
            for name in os.listdir(path) if stat.S_ISDIR(status.st_mode) else ():
                _clean(child := f"{path}/{name}", os.lstat(child))


class UpperLayer:
    """`since` is when the command started, and `arrivals` the names that it moved or linked something to."""

    def __init__(self, view: FileView, since: int, arrivals: Collection[str]) -> None:
        self._view, self._since, self._arrivals = view, since, arrivals
        self.changes: list[Change] = []
        # What the command changed, and someone else did too.
        self.conflicts: list[Path] = []
        # Where it changed extended attributes and no content, which no Change stands for.
        self.new_attributes: list[Path] = []

    def read(self, staged: Path, folder: Path, hides: bool = False) -> None:
        """Leaves the layer free of the overlay's markers, so that its entries can be renamed into place."""
        status, old, count = staged.lstat(), os.lstat(self._view.real(folder)), len(self.changes)
        if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            staged.chmod(status.st_mode | stat.S_IRWXU)
        hides = hides or OPAQUE in os.listxattr(staged)
        self._compare_attributes(staged, folder)
        names = sorted(os.listdir(staged))
        if stat.S_IMODE(status.st_mode) != folder_mode(self._view, folder, old):
            self.changes.append(Chmod(folder, stat.S_IMODE(status.st_mode)))
        for name in names:
            self._read_entry(staged / name, folder / name, hides)
        for name in sorted(self._view.names(folder).difference(names)) if hides else ():
            self._add(Remove(folder / name))
        # Another folder was moved to this name.
        if len(self.changes) > count and old.st_mtime_ns < self._since <= old.st_ctime_ns:
            self._note_conflict(folder)

    def _read_entry(self, staged: Path, path: Path, hides: bool) -> None:
        status, old = staged.lstat(), self._view.lstat(path)
        if not _can_be_applied(status):
            if old and (_can_be_applied(old) or stat.S_ISCHR(status.st_mode)):
                self._add(Remove(path))
        elif stat.S_ISLNK(status.st_mode):
            if not (old and stat.S_ISLNK(old.st_mode) and self._view.real(path).readlink() == staged.readlink()):
                self._add(Put(path, staged))
        elif stat.S_ISDIR(status.st_mode) and old and stat.S_ISDIR(old.st_mode):
            self.read(staged, path, hides)
        else:
            with opened_up(staged, status):
                if old and self._is_unchanged(staged, status, path, old):
                    return
                if _ORIGIN in _strip_markers(staged) and not old and self._was_taken_away(path):
                    self._note_conflict(path)
            _clean(str(staged), status)
            self._add(Put(path, staged))

    def _is_unchanged(self, staged: Path, status: os.stat_result, path: Path, old: os.stat_result) -> bool:
        if not (stat.S_ISREG(status.st_mode) and stat.S_ISREG(old.st_mode)):
            return False
        if status.st_mtime_ns == old.st_mtime_ns and self._compare_attributes(staged, path):
            return False
        if is_index(str(path)) and len({staged_content(f.read_bytes()) for f in (staged, self._view.real(path))}) == 1:
            return True
        alike = (status.st_mode, status.st_size, status.st_mtime_ns) == (old.st_mode, old.st_size, old.st_mtime_ns)
        try:
            # A file that has gained another name has to be applied with it.
            return alike and status.st_nlink == 1 and same_bytes(staged, self._view.real(path))
        except PermissionError:
            return False

    def _was_taken_away(self, path: Path) -> bool:
        """For a copy of something in the workspace, at a name where nothing is now."""
        parent = self._view.lstat(path.parent)
        return str(path) not in self._arrivals and parent is not None and parent.st_ctime_ns >= self._since

    def _compare_attributes(self, staged: Path, path: Path) -> bool:
        if differ := attributes(staged) != attributes(self._view.real(path)):
            self.new_attributes.append(path)
        return differ

    def _note_conflict(self, path: Path) -> None:
        if self._view.locate(path) == path:
            self.conflicts.append(path)

    def _add(self, change: Put | Remove) -> None:
        self.changes.append(change)
        for path, status in self._view.walk(change.path):
            if status.st_ctime_ns >= self._since:
                self._note_conflict(path)
