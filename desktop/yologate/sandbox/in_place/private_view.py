"""The tools' folders as a command in place sees them: its private copy laid over the user's own, with no mount.

The copy has the form of an overlay's upper layer. A command can write there on an overlay, so we follow no link in it.
"""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from yologate.platform.folders import make_private
from yologate.platform.linux.libc import closing, open_in_root, os_error
from yologate.sandbox.in_place.zones import Zones
from yologate.sandbox.outside_attempts import STANDARD_FOLDERS, is_noise
from yologate.sandbox.private_folders import PrivateFolders
from yologate.undo.files import remove_tree
from yologate.workspace.changes import MAX_LINKS
from yologate.workspace.trees import is_within, path_and_parents

# Python and git do without these, which lie all over the disk.
_NOT_KEPT = ("/__pycache__", "/.git/")


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


class PrivateView:
    def __init__(self, folders: PrivateFolders, zones: Zones, root: int) -> None:
        self._zones, self._root, self._home, self._store = zones, root, str(folders.home), str(folders.store)
        self._names = {str(place): name for name, place in folders.places.items()}
        self._starts = (f"{self._home}/.", *self._names)
        # Real names that the command has removed. They are back for the next one.
        self._removed: set[str] = set()
        # The folder that each listing stands for, and the empty real ones that were made to be entered.
        self._listings: dict[str, str] = {}
        self._entered: list[str] = []

    def _place_of(self, path: str) -> str:
        return next((place for place in self._names if is_within(path, place)), "")

    def is_frame(self, path: str) -> bool:
        """One of the folders themselves, or one on the way to it. An overlay is mounted there, so it stays a folder."""
        return any(is_within(place, path) for place in self._names) or path.endswith(STANDARD_FOLDERS)

    def may_hold(self, path: str) -> bool:
        """For one that is not resolved."""
        return path.startswith(self._starts) or "/../" in path

    def holds(self, path: str) -> bool:
        if not path.startswith(self._starts) or self._zones.of(path) != "closed" or self._zones.is_kept_real(path):
            return False
        is_incidental = is_noise(path) and not any(name in path for name in _NOT_KEPT)
        return bool(self._place_of(path)) or is_incidental or (self.is_frame(path) and not os.path.lexists(path))

    def copy_of(self, path: str) -> str:
        place = self._place_of(path)
        return (
            f"{self._store}/{self._names[place]}{path[len(place) :]}"
            if place
            else self._store + path[len(self._home) :]
        )

    def meaning_of(self, path: str) -> str:
        """What the command means by a path that it has from a descriptor of ours."""
        if path.startswith(f"{self._store}/"):
            rest = path[len(self._store) + 1 :]
            place, name = next((it for it in self._names.items() if is_within(rest, it[1])), (f"{self._home}/", ""))
            return place + rest[len(name) :]
        listing = next((it for it in self._listings if is_within(path, it)), "")
        return self._listings[listing] + path[len(listing) :] if listing else path

    def is_real(self, path: str) -> bool:
        """Whether the user's own shows through there, or would but for a copy."""
        return os.path.lexists(path) and self._removed.isdisjoint(path_and_parents(path))

    def find(self, path: str) -> tuple[str, os.stat_result] | None:
        """Where what the command sees there really is."""
        if path.startswith(self._starts) and self.holds(path) and (status := _status(copy := self.copy_of(path))):
            # An overlay marks a removal with a device.
            return None if stat.S_ISCHR(status.st_mode) else (copy, status)
        return (
            (path, status) if self._removed.isdisjoint(path_and_parents(path)) and (status := _status(path)) else None
        )

    def resolve(self, path: str, follows: bool) -> str:
        resolved, waiting, links = "", path.split("/")[::-1], 0
        while waiting:
            if (name := waiting.pop()) in ("", "."):
                continue
            parent, resolved = resolved, resolved.rpartition("/")[0] if name == ".." else f"{resolved}/{name}"
            if (
                name != ".."
                and (waiting or follows)
                and (found := self.find(resolved))
                and stat.S_ISLNK(found[1].st_mode)
            ):
                if (links := links + 1) > MAX_LINKS:
                    raise os_error(errno.ELOOP)
                target = os.readlink(found[0])
                resolved = "" if target.startswith("/") else parent
                waiting += target.split("/")[::-1]
        return resolved or "/"

    def names(self, folder: str) -> dict[str, os.stat_result]:
        listed: set[str] = set()
        for place in (folder, self.copy_of(folder)):
            with contextlib.suppress(OSError):
                listed.update(os.listdir(place))
        return {name: found[1] for name in listed if (found := self.find(f"{folder}/{name}"))}

    @contextlib.contextmanager
    def writable(self, path: str) -> Iterator[str]:
        """A name for its place in the copy, whose folders are made as needed."""
        if not (found := self.find(os.path.dirname(path))) or not stat.S_ISDIR(found[1].st_mode):
            raise os_error(errno.ENOTDIR if found else errno.ENOENT)
        folder, name = os.path.split(self.copy_of(path))
        make_private(Path(self._store))
        for part in reversed([it for it in path_and_parents(folder) if not os.path.lexists(it)]):
            with closing(open_in_root(self._root, os.path.dirname(part))) as parent:
                os.mkdir(os.path.basename(part), dir_fd=parent)
        with closing(open_in_root(self._root, folder)) as parent:
            if (status := _status(place := f"/proc/self/fd/{parent}/{name}")) and stat.S_ISCHR(status.st_mode):
                os.unlink(place)
            yield place

    def copy_up(self, path: str) -> None:
        """For a name that is there."""
        if (found := self.find(path)) and found[0] == path:
            with self.writable(path) as place:
                if stat.S_ISDIR(found[1].st_mode):
                    os.mkdir(place)
                else:
                    self.copy(path, place)

    def copy(self, source: str, place: str) -> None:
        if os.path.islink(source):
            os.symlink(os.readlink(source), place)
            return
        with open(open_in_root(self._root, source, os.O_RDONLY | os.O_NONBLOCK), "rb") as old, open(place, "xb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            os.chmod(new.fileno(), (status := os.fstat(old.fileno())).st_mode & 0o777)
            os.utime(new.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))

    def note_removal(self, path: str) -> None:
        self._removed.update([path] * os.path.lexists(path))

    def listing_of(self, folder: str) -> str:
        """A folder that has the names of both layers, each as an empty file or folder."""
        listing = str(self._zones.workspace.new_stage())
        self._listings[listing] = folder
        for name, status in self.names(folder).items():
            (os.mkdir if stat.S_ISDIR(status.st_mode) else os.mknod)(f"{listing}/{name}")
        return listing

    def make_enterable(self, folder: str) -> None:
        """We cannot change a process's folder for it, so an empty real one stands there while the command runs."""
        for part in reversed([it for it in path_and_parents(folder) if not os.path.lexists(it)]):
            os.mkdir(part)
            self._entered.append(part)

    def before_real_change(self, path: str) -> None:
        """In a folder that is only in the copy, it would be told for ever to make that folder first."""
        if self.holds(folder := os.path.dirname(path)) and self.find(folder):
            self.make_enterable(folder)

    def close(self) -> None:
        while self._entered:
            with contextlib.suppress(OSError):
                os.rmdir(self._entered.pop())
        while self._listings:
            remove_tree(Path(self._listings.popitem()[0]))
