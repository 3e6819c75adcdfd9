"""Operations on one file that differ between Linux, macOS and Windows."""

import contextlib
import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

# Above this many files, one flush of everything is quicker than one each.
MAX_FLUSHED = 32
_FICLONE, _JUNCTION = 0x40049409, 0xA0000003


def has_children(status: os.stat_result) -> bool:
    """A junction on Windows passes for a folder, but what it holds lies elsewhere."""
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def mode_of(status: os.stat_result) -> int:
    """Without the bits that Windows makes up from a file's name."""
    return status.st_mode & ~0o111 if sys.platform == "win32" else status.st_mode


def remove_file(path: Path, status: os.stat_result) -> None:
    if sys.platform == "win32" and not status.st_mode & stat.S_IWRITE:
        path.chmod(stat.S_IWRITE)
    path.unlink()


def link_or_copy(source: Path, target: Path) -> None:
    """Windows lets few users make symbolic links."""
    (shutil.copyfile if sys.platform == "win32" else os.symlink)(source, target)


def copy_bytes(source: Path, target: Path) -> None:
    """To a new file that only its owner can read. It shares the blocks where the file system can."""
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


def flush_many(paths: Collection[Path]) -> None:
    if len(paths) > MAX_FLUSHED and sys.platform != "win32":
        os.sync()
    else:
        flush(paths)
