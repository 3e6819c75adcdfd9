"""The sandbox's file system, reached from outside.

A link made in there would mean something else to us, so none is ever followed.
"""

import contextlib
import errno
import fcntl
import os
import secrets
import shutil
import signal
import stat
from collections.abc import Iterator
from pathlib import Path

from yologate.platform.linux.libc import closing, open_in_root
from yologate.sandbox.overlay.pending_layer import copy_metadata

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def _name_of(descriptor: int) -> Path:
    return Path(f"/proc/self/fd/{descriptor}")


def spare_name() -> str:
    return f".yologate-{secrets.token_hex(8)}"


class SandboxFiles:
    """Holding this keeps the mounts, and what was written to memory, after the last process has gone."""

    def __init__(self, thread: int) -> None:
        self.root = os.open(f"/proc/{thread}/root", os.O_PATH)
        self._namespace = os.open(f"/proc/{thread}/ns/mnt", os.O_RDONLY)

    def close(self) -> None:
        """Can take long: unmounting an overlay syncs the file system of its upper layer."""
        os.close(self.root)
        os.close(self._namespace)

    def opened(self, path: Path | str, flags: int = os.O_PATH) -> contextlib.AbstractContextManager[int]:
        return closing(open_in_root(self.root, path, flags))

    @contextlib.contextmanager
    def reach(self, path: Path) -> Iterator[Path]:
        """A name by which we can reach what is at `path` inside, once no process is left to change it."""
        with self.opened(path.parent) as parent:
            yield _name_of(parent) / path.name

    def lstat(self, path: Path | str) -> os.stat_result | None:
        try:
            with self.opened(path, os.O_PATH | os.O_NOFOLLOW) as descriptor:
                return os.fstat(descriptor)
        except OSError:
            return None

    def make_folders(self, folder: Path) -> None:
        if self.lstat(folder) is None:
            self.make_folders(folder.parent)
            with self.opened(folder.parent) as parent, contextlib.suppress(FileExistsError):
                os.mkdir(folder.name, dir_fd=parent)

    def copy_across(self, source: Path, target: Path, moves: bool = False) -> bool:
        """Takes a finished file to another mount, as if both were one disk. False if that would not be the same."""
        with contextlib.ExitStack() as stack:
            try:
                file = stack.enter_context(self.opened(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
                # Only a plain file that nobody has open for writing gets a lease. The default signal would end us.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError:
                return False
            origin, folder = (stack.enter_context(self.opened(path.parent)) for path in (source, target))
            spare = spare_name()
            with open(os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as copy:
                try:
                    shutil.copyfileobj(stack.enter_context(open(file, "rb", closefd=False)), copy)
                    copy.flush()
                    copy_metadata(_name_of(file), _name_of(copy.fileno()))
                    os.rename(spare, target.name, src_dir_fd=folder, dst_dir_fd=folder)
                except OSError:
                    os.unlink(spare, dir_fd=folder)
                    raise
            if moves:
                os.unlink(source.name, dir_fd=origin)
        return True

    def make_movable(self, folder: str) -> None:
        """An overlay cannot rename a folder that came from below, so this rebuilds it in the upper layer."""
        above, name = os.path.split(folder)
        spare = spare_name()
        with self.opened(above) as parent:
            _move(parent, name, parent, spare)
            os.rename(spare, name, src_dir_fd=parent, dst_dir_fd=parent)


def _restore_mode_and_times(folder: int, status: os.stat_result) -> None:
    os.chmod(folder, stat.S_IMODE(status.st_mode))
    os.utime(folder, ns=(status.st_atime_ns, status.st_mtime_ns))


def _move(source_parent: int, source_name: str, target_parent: int, target_name: str) -> None:
    """Moves all of it, or puts back what it has moved."""
    try:
        os.rename(source_name, target_name, src_dir_fd=source_parent, dst_dir_fd=target_parent)
        return
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EACCES):
            raise
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, source := os.open(source_name, _FOLDER, dir_fd=source_parent))
        status = os.fstat(source)
        os.mkdir(target_name, dir_fd=target_parent)
        stack.callback(os.close, target := os.open(target_name, _FOLDER, dir_fd=target_parent))
        try:
            copy_metadata(_name_of(source), _name_of(target))
            os.chmod(target, status.st_mode | stat.S_IRWXU)
            os.chmod(source, status.st_mode | stat.S_IRWXU)
            for name in os.listdir(source):
                _move(source, name, target, name)
            os.rmdir(source_name, dir_fd=source_parent)
        except OSError:
            for name in os.listdir(target):
                _move(target, name, source, name)
            os.rmdir(target_name, dir_fd=target_parent)
            _restore_mode_and_times(source, status)
            raise
        _restore_mode_and_times(target, status)
