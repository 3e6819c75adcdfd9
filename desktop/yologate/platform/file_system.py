"""Operations on one file that differ between Linux, macOS and Windows."""

import contextlib
import errno
import io
import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

# Above this many files, one flush of everything is quicker than one each.
MAX_FLUSHED = 32
_FICLONE, _GET_GENERATION, _JUNCTION = 0x40049409, 0x80087601, 0xA0000003
_CHUNK_BYTES = 1 << 20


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


def allocated_size(status: os.stat_result) -> int:
    """Its size, or for a sparse file the smaller space that it takes."""
    if sys.platform == "win32" or not stat.S_ISREG(status.st_mode):
        return status.st_size
    return min(status.st_size, status.st_blocks * 512)


def _clone(reader: io.FileIO, writer: io.BufferedIOBase) -> bool:
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.ioctl(writer, _FICLONE, reader.fileno())
            return True
    return False


def _data_ranges(descriptor: int, size: int) -> Iterator[tuple[int, int]]:
    """The start and end of each part that is no hole."""
    end = 0
    while sys.platform != "win32" and end < size:
        try:
            start = os.lseek(descriptor, end, os.SEEK_DATA)
            end = os.lseek(descriptor, start, os.SEEK_HOLE)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            # The file system cannot tell.
            break
        yield start, min(end, size)
    if end < size:
        yield end, size


def _write_ranges(reader: io.FileIO, writer: io.BufferedIOBase, ranges: Iterable[tuple[int, int]]) -> None:
    for start, end in ranges:
        reader.seek(start)
        writer.seek(start)
        while start < end and (chunk := reader.read(min(_CHUNK_BYTES, end - start))):
            start += writer.write(chunk)


def copy_bytes(source: Path, target: Path) -> None:
    """To a new file that only its owner can read. It keeps holes, and shares blocks where the file system can."""
    with io.FileIO(source) as reader, open(target, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
        if _clone(reader, out):
            return
        if allocated_size(status := os.fstat(reader.fileno())) < status.st_size:
            _write_ranges(reader, out, _data_ranges(reader.fileno(), status.st_size))
            out.truncate(status.st_size)
            return
    shutil.copyfile(source, target)


def overwrite_bytes(source: Path, target: Path) -> None:
    """As `copy_bytes`, into the inode of a writable file that exists. Cut off, it leaves a mixture of the two."""
    with io.FileIO(source) as reader, target.open("r+b") as out:
        status, old = os.fstat(reader.fileno()), os.fstat(out.fileno())
        if os.path.samestat(status, old):
            return
        out.truncate(min(status.st_size, old.st_size))
        if _clone(reader, out):
            return
        if allocated_size(status) < status.st_size:
            out.truncate(0)
            _write_ranges(reader, out, _data_ranges(reader.fileno(), status.st_size))
        else:
            # Emptying it first would give up its blocks on a full disk, and kill a program that has it mapped.
            _write_ranges(reader, out, [(0, status.st_size)])
        out.truncate(status.st_size)


def copy_status(source: Path, target: Path) -> None:
    """The mode, times and extended attributes, and the owner where that is allowed."""
    if sys.platform != "win32":
        status = source.lstat()
        with contextlib.suppress(OSError):
            os.lchown(target, status.st_uid, status.st_gid)
    # FAT takes the times, and then refuses the mode.
    with contextlib.suppress(PermissionError):
        shutil.copystat(source, target, follow_symlinks=False)


def user_attributes(path: Path) -> dict[bytes, bytes]:
    """The extended attributes that the user's programs set, as far as they can be read."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            names = [name for name in os.listxattr(path, follow_symlinks=False) if name.startswith("user.")]
            return {os.fsencode(name): os.getxattr(path, name) for name in names}
    return {}


def set_user_attributes(path: Path, attributes: dict[bytes, bytes]) -> None:
    if sys.platform == "linux":
        for name in user_attributes(path).keys() - attributes.keys():
            os.removexattr(path, name)
        for name, value in attributes.items():
            os.setxattr(path, name, value)


def folder_identity(folder: Path) -> str:
    """The same under any name and after a restart, and never another folder's. Empty where nothing is that certain."""
    if sys.platform != "linux":
        # APFS and NTFS reuse no file's number. A volume other than the home folder's may be neither.
        with contextlib.suppress(OSError):
            status, home = folder.stat(), Path.home().stat()
            if status.st_dev == home.st_dev and status.st_ino:
                return f"{home.st_ino} {status.st_ino}"
        return ""
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return ""
    try:
        # An inode's number is reused at once, but with another generation.
        generation = int.from_bytes(fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8))[:4], sys.byteorder)
        status, volume = os.fstat(descriptor), os.fstatvfs(descriptor).f_fsid
    except OSError:
        return ""
    finally:
        os.close(descriptor)
    # XFS gives the device's number as the volume's id, and that can change with a restart.
    return f"{0 if volume == status.st_dev else volume} {status.st_ino} {generation}" if generation else ""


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
