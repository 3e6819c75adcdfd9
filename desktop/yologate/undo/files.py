"""Scanning, copying and removing trees of files, whatever their kind or mode."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from yologate.platform.file_system import allocated_size, copy_bytes, copy_status, flush_many, has_children, remove_file
from yologate.workspace.changes import FileView

DISK = FileView()


def scan(top: Path, without: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """`top`, named "", and all that can be seen below it by relative name. Folders come before what they hold."""
    if (status := DISK.lstat(top)) is None:
        return
    yield "", status
    waiting = [(str(top), "")] if has_children(status) else []
    while waiting:
        folder, prefix = waiting.pop()
        with contextlib.suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                if prefix + entry.name in without:
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                yield prefix + entry.name, status
                if has_children(status):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))


def bytes_in(statuses: Iterable[os.stat_result]) -> int:
    return sum(allocated_size(status) for status in statuses if not stat.S_ISDIR(status.st_mode))


def names_below(paths: Iterable[Path]) -> dict[Path, set[str]]:
    """For each folder above some of these paths, their names as a `scan` of it gives them."""
    names: dict[Path, set[str]] = {}
    for path in paths:
        for parent in path.parents:
            names.setdefault(parent, set()).add(path.relative_to(parent).as_posix())
    return names


def size_of(top: Path, without: Collection[str] = ()) -> int:
    return bytes_in(status for _, status in scan(top, without))


def remove_tree(top: Path) -> None:
    """Removes a file or folder, if it is there, even one that is read-only or closed."""
    waiting, folders, device = [top], [], None
    while waiting:
        path = waiting.pop()
        if (status := DISK.lstat(path)) is None:
            continue
        if has_children(status):
            if (device := device or status.st_dev) != status.st_dev:
                # Something is mounted here, and what it holds is not ours to remove.
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(path))
            if status.st_mode & 0o700 != 0o700:
                path.chmod(0o700)
            folders.append(path)
            waiting.extend(path.iterdir())
        else:
            remove_file(path, status)
    for folder in reversed(folders):
        folder.rmdir()


def _link(source: Path, target: Path) -> bool:
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


class Copier:
    """Copies with modes, times and owners. Names that share a file go on sharing one, from copy to copy."""

    def __init__(self, may_link: Callable[[Path], bool] = lambda _: False) -> None:
        """A file with one name for which `may_link` holds gets a second name instead of a copy."""
        self._may_link = may_link
        self._linked: dict[tuple[int, int], Path] = {}
        self._written: list[Path] = []

    def copy(self, view: FileView, top: Path, target: Path, without: Collection[Path] = ()) -> None:
        made, waiting = [], [(top, target)]
        while waiting:
            path, copy = waiting.pop()
            real = view.real(path)
            status = real.lstat()
            if stat.S_ISDIR(status.st_mode):
                copy.mkdir(0o700)
                waiting.extend((path / name, copy / name) for name in view.names(path) if path / name not in without)
            elif stat.S_ISLNK(status.st_mode):
                copy.symlink_to(os.readlink(real), target_is_directory=real.is_dir())
            elif stat.S_ISREG(status.st_mode):
                if status.st_nlink == 1 and self._may_link(real) and _link(real, copy):
                    continue
                self._copy_file(real, status, copy)
            elif stat.S_ISSOCK(status.st_mode) and path != top:
                continue
            else:
                os.mknod(copy, status.st_mode, status.st_rdev)
            made.append((real, copy))
        for real, copy in reversed(made):
            copy_status(real, copy)

    def _copy_file(self, real: Path, status: os.stat_result, copy: Path) -> None:
        first = self._linked.setdefault((status.st_dev, status.st_ino), copy) if status.st_nlink > 1 else copy
        if first != copy and _link(first, copy):
            return
        copy_bytes(real, copy)
        self._written.append(copy)

    def flush(self) -> None:
        flush_many(self._written)
