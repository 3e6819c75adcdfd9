"""Renames that never replace anything: atomic with Linux's renameat2, and recoverable without it."""

import ctypes
import errno
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path

from yologate.platform.file_system import copy_status

_AT_FDCWD, _NOREPLACE, _EXCHANGE = -100, 1, 2


@functools.cache
def _system_call() -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None) if sys.platform == "linux" else None


def _renameat2(source: Path, target: Path, flags: int) -> bool:
    """False where the system or the file system does not have it."""
    if (call := _system_call()) is None:
        return False
    if call(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), flags) == 0:
        return True
    if (code := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(code, os.strerror(code), str(source), None, str(target))


def rename(source: Path, target: Path) -> None:
    if not _renameat2(source, target, _NOREPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        os.rename(source, target)


def move(source: Path, target: Path) -> None:
    """As `rename`, but piece by piece for a folder in a container's image, which overlayfs will not rename."""
    try:
        rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV or source.is_symlink() or not source.is_dir():
            raise
        target.mkdir()
        copy_status(source, target)
        status = source.lstat()
        for child in list(source.iterdir()):
            move(child, target / child.name)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        source.rmdir()


def merge_into(source: Path, target: Path, put: Callable[[Path, Path], None]) -> None:
    """Takes back a `move` that stopped half-way."""
    for child in list(source.iterdir()):
        if all(path.is_dir() and not path.is_symlink() for path in (child, target / child.name)):
            merge_into(child, target / child.name, put)
        else:
            put(child, target / child.name)
    source.rmdir()


def spare_name(temp: Path) -> Path:
    return temp.with_name(temp.name + ".swap")


def swap(temp: Path, path: Path) -> None:
    """Exchanges the two. Cut off half-way, it leaves what was at `path` under the spare name."""
    if not _renameat2(temp, path, _EXCHANGE):
        rename(path, spare_name(temp))
        rename(temp, path)
        rename(spare_name(temp), temp)


def same_mount(folder: Path, other: Path) -> bool:
    """Whether a rename can lead from one folder to the other."""
    if folder.stat().st_dev != other.stat().st_dev:
        return False
    # Two mounts of one device: Linux says so before it looks for the name.
    absent = os.urandom(16).hex()
    try:
        os.rename(folder / absent, other / absent)
    except OSError as error:
        return error.errno != errno.EXDEV
    return True
