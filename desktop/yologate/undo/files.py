"""Copying, flushing and removing files, whatever their kind or mode."""

import contextlib
import errno
import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from yologate.workspace.changes import FileView

# Above this many files, one flush of everything is quicker than one each.
MAX_FLUSHED = 32
_FICLONE, _JUNCTION = 0x40049409, 0xA0000003


DISK = FileView()


def _has_children(status: os.stat_result) -> bool:
    """A junction on Windows passes for a folder, but what it holds lies elsewhere."""
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def mode_of(status: os.stat_result) -> int:
    """Without the bits that Windows makes up from a file's name."""
    return status.st_mode & ~0o111 if sys.platform == "win32" else status.st_mode


def scan(top: Path, without: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """`top`, named "", and all that can be seen below it by relative name. Folders come before what they hold."""
    if (status := DISK.lstat(top)) is None:
        return
    yield "", status
    waiting = [(str(top), "")] if _has_children(status) else []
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
                if _has_children(status):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))


def bytes_in(statuses: Iterable[os.stat_result]) -> int:
    return sum(status.st_size for status in statuses if not stat.S_ISDIR(status.st_mode))


def size_of(top: Path) -> int:
    return bytes_in(status for _, status in scan(top))


def remove_tree(top: Path) -> None:
    """Removes a file or folder, if it is there, even one that is read-only or closed."""
    waiting, folders, device = [top], [], None
    while waiting:
        path = waiting.pop()
        if (status := DISK.lstat(path)) is None:
            continue
        if _has_children(status):
            if (device := device or status.st_dev) != status.st_dev:
                # Something is mounted here, and what it holds is not ours to remove.
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(path))
            if status.st_mode & 0o700 != 0o700:
                path.chmod(0o700)
            folders.append(path)
            waiting.extend(path.iterdir())
        else:
            if sys.platform == "win32" and not status.st_mode & stat.S_IWRITE:
                path.chmod(stat.S_IWRITE)
            path.unlink()
    for folder in reversed(folders):
        folder.rmdir()


def _copy_bytes(source: Path, target: Path) -> None:
    with source.open("rb") as reader, open(target, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.ioctl(out, _FICLONE, reader.fileno())
                return
    shutil.copyfile(source, target)


def copy_status(source: Path, target: Path) -> None:
    """The mode, times and extended attributes, and the owner where that is allowed."""
    if sys.platform != "win32":
        status = source.lstat()
        with contextlib.suppress(OSError):
            os.lchown(target, status.st_uid, status.st_gid)
    # FAT takes the times, and then refuses the mode.
    with contextlib.suppress(PermissionError):
        shutil.copystat(source, target, follow_symlinks=False)


class Copier:
    """Copies with modes, times and owners. Names that share a file go on sharing one, from copy to copy."""

    def __init__(self) -> None:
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
                self._copy_file(real, status, copy)
            elif stat.S_ISSOCK(status.st_mode) and path != top:
                continue
            else:
                os.mknod(copy, status.st_mode, status.st_rdev)
            made.append((real, copy))
        for real, copy in reversed(made):
            copy_status(real, copy)

    def _copy_file(self, real: Path, status: os.stat_result, copy: Path) -> None:
        if status.st_nlink > 1 and (first := self._linked.setdefault((status.st_dev, status.st_ino), copy)) != copy:
            with contextlib.suppress(OSError):
                os.link(first, copy)
                return
        _copy_bytes(real, copy)
        self._written.append(copy)

    def flush(self) -> None:
        if len(self._written) > MAX_FLUSHED and sys.platform != "win32":
            os.sync()
        else:
            flush(self._written)


def flush(paths: Iterable[Path]) -> None:
    """Puts files, or the names in folders, on the disk. One that cannot be opened is left to the system."""
    for path in paths:
        try:
            descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            continue
        try:
            os.fsync(descriptor)
        except OSError:
            # Some network and FUSE file systems cannot flush a folder.
            if not path.is_dir():
                raise
        finally:
            os.close(descriptor)
