"""Reads a held call that changes a file by its name, and makes that call in the caller's place."""

import errno
import os
import stat
import time
from typing import Literal, NamedTuple

from yologate.platform.linux.libc import AT_CWD, open_in_root, syscall
from yologate.platform.linux.syscall_numbers import NUMBERS
from yologate.sandbox.in_place.metadata_syscalls import as_seen_by
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.write_syscalls import EXCHANGE, NO_REPLACE, resolve

Operation = Literal["open", "mkdir", "mknod", "symlink", "link", "unlink", "rmdir", "rename"]

_REMOVE_FOLDER = 0x200
_FIFO_SECONDS = 0.005


class _Shape(NamedTuple):
    operation: Operation
    # Which arguments hold the folder's descriptor and the path: of the name that it acts on, and of a source.
    target: tuple[int | None, int]
    source: tuple[int | None, int] | None = None
    flags: int | None = None
    mode: int | None = None


SHAPES = {
    "open": _Shape("open", (None, 0), flags=1, mode=2),
    "openat": _Shape("open", (0, 1), flags=2, mode=3),
    "creat": _Shape("open", (None, 0), mode=1),
    "mkdir": _Shape("mkdir", (None, 0), mode=1),
    "mkdirat": _Shape("mkdir", (0, 1), mode=2),
    "mknod": _Shape("mknod", (None, 0), mode=1),
    "mknodat": _Shape("mknod", (0, 1), mode=2),
    "symlink": _Shape("symlink", (None, 1)),
    "symlinkat": _Shape("symlink", (1, 2)),
    "link": _Shape("link", (None, 1), (None, 0)),
    "linkat": _Shape("link", (2, 3), (0, 1), flags=4),
    "unlink": _Shape("unlink", (None, 0)),
    "unlinkat": _Shape("unlink", (0, 1), flags=2),
    "rmdir": _Shape("rmdir", (None, 0)),
    "rename": _Shape("rename", (None, 1), (None, 0)),
    "renameat": _Shape("rename", (2, 3), (0, 1)),
    "renameat2": _Shape("rename", (2, 3), (0, 1), flags=4),
}


class LeftToKernelError(Exception):
    """The call cannot change a file of the user's, and the kernel knows best how it fails."""


class Name(NamedTuple):
    # Absolute, with no link on the way to it.
    path: str
    status: os.stat_result | None
    # It was written with a slash at its end.
    is_folder_only: bool = False

    @property
    def is_folder(self) -> bool:
        return self.status is not None and stat.S_ISDIR(self.status.st_mode)

    @property
    def is_file(self) -> bool:
        return self.status is not None and stat.S_ISREG(self.status.st_mode)


def name_at(path: str) -> Name:
    try:
        return Name(path, os.lstat(path))
    except FileNotFoundError:
        return Name(path, None)


def absolute_text(call: Syscall, folder: int | None, index: int) -> str:
    """The path in this argument, from the folder in that one. It is not resolved."""
    if (path := call.text(index)).startswith("/"):
        return path
    number = AT_CWD if folder is None else call.integer(folder)
    return f"{os.readlink(f'/proc/{call.thread}/' + ('cwd' if number == AT_CWD else f'fd/{number}'))}/{path}"


def real_path(call: Syscall, root: int, path: str) -> str:
    """Through every link, those in /proc too."""
    path = resolve(call, root, path, True)
    return os.path.realpath(as_seen_by(call, path)) if path.startswith("/proc/") else path


def find_name(call: Syscall, root: int, text: str, follows: bool, folder: int = AT_CWD) -> Name:
    if not text:
        raise LeftToKernelError
    if not text.startswith("/"):
        base = f"/proc/{call.thread}/cwd" if folder == AT_CWD else f"/proc/{call.thread}/fd/{folder}"
        text = f"{os.readlink(base)}/{text}"
    parent, _, last = text.rstrip("/").rpartition("/")
    if last in ("", ".", "..") and not follows:
        raise LeftToKernelError
    try:
        os.close(open_in_root(root, parent or "/", os.O_PATH | os.O_DIRECTORY))
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        os.close(open_in_root(root, parent := real_path(call, root, parent), os.O_PATH | os.O_DIRECTORY))
    name = name_at("/" + os.path.normpath(f"{parent}/{last}").lstrip("/"))
    if follows and name.status and stat.S_ISLNK(name.status.st_mode):
        path = real_path(call, root, name.path)
        # A pipe, or a file that has no name any more.
        if path.startswith("/proc/") or path.endswith(" (deleted)"):
            raise LeftToKernelError
        name = find_name(call, root, path, False)
    if text.endswith("/") and name.status and not name.is_folder:
        raise LeftToKernelError
    return name._replace(is_folder_only=True) if text.endswith("/") else name


class FileCall:
    def __init__(self, call: Syscall, root: int) -> None:
        self.call, self._root, shape = call, root, SHAPES[call.name]
        self._shape, self.operation = shape, shape.operation
        self.flags = 0 if shape.flags is None else call.integer(shape.flags)
        self.mode = 0 if shape.mode is None else call.arguments[shape.mode] & 0xFFFF
        if call.name == "creat":
            self.flags = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
        elif call.name == "unlinkat" and self.flags & _REMOVE_FOLDER:
            self.operation = "rmdir"

    def _find(self, where: tuple[int | None, int], follows: bool) -> Name:
        folder = AT_CWD if where[0] is None else self.call.integer(where[0])
        return find_name(self.call, self._root, self.call.text(where[1]), follows, folder)

    @property
    def follows(self) -> bool:
        is_exclusive = self.flags & os.O_CREAT and self.flags & os.O_EXCL
        return self.operation == "open" and not is_exclusive and not self.flags & os.O_NOFOLLOW

    def target(self) -> Name:
        return self._find(self._shape.target, self.follows)

    def source(self) -> Name:
        assert self._shape.source
        return self._find(self._shape.source, False)

    def source_text(self) -> str:
        """As we can open it."""
        assert self._shape.source
        folder, path = self._shape.source
        number = AT_CWD if folder is None else self.call.integer(folder)
        base = f"/proc/{self.call.thread}/cwd" if number == AT_CWD else f"/proc/{self.call.thread}/fd/{number}"
        return os.path.join(base, as_seen_by(self.call, text)) if (text := self.call.text(path)) else base

    def answer_with(self, descriptor: int) -> None:
        self.call.succeed_with_descriptor(descriptor, bool(self.flags & os.O_CLOEXEC))

    def open_fifo(self, path: str) -> None:
        """On a thread of its own. It waits for a reader only for as long as the caller does."""
        while self.call.is_waiting():
            try:
                descriptor = os.open(path, self.flags & ~os.O_CREAT | os.O_NONBLOCK | os.O_NOFOLLOW)
                os.set_blocking(descriptor, not self.flags & os.O_NONBLOCK)
                return self.answer_with(descriptor)
            except OSError as error:
                if error.errno != errno.ENXIO or self.flags & os.O_NONBLOCK:
                    return self.call.fail(error.errno)
            time.sleep(_FIFO_SECONDS)
        return None


def can_rename(source: Name, target: Name, flags: int) -> bool:
    if source.status is None or flags not in (0, NO_REPLACE, EXCHANGE):
        return False
    if target.status is None:
        return flags != EXCHANGE and (source.is_folder or not target.is_folder_only)
    return flags == EXCHANGE or (not flags and source.is_folder == target.is_folder)


def rename(source: str, target: str, flags: int) -> None:
    syscall(NUMBERS["renameat2"], AT_CWD, os.fsencode(source), AT_CWD, os.fsencode(target), flags)


class Umasks:
    """Ours applies to what we make for a caller, so one that has set another needs its mode worked out."""

    def __init__(self) -> None:
        self._ours = self._read("self")
        self._by_thread: dict[int, int] | None = None

    @staticmethod
    def _read(thread: int | str) -> int:
        with open(f"/proc/{thread}/status", "rb", buffering=0) as status:
            return int(status.read(512).partition(b"\nUmask:")[2].split()[0], 8)

    def note_change(self) -> None:
        self._by_thread = {}

    def masked(self, file_call: FileCall) -> int:
        if self._by_thread is None:
            return file_call.mode & ~self._ours
        if (thread := file_call.call.thread) not in self._by_thread:
            self._by_thread[thread] = self._read(thread)
        return file_call.mode & ~self._by_thread[thread]

    def exact_mode(self, file_call: FileCall, path: str) -> int | None:
        """None if the mode that it asked for comes out right, as it does under a default ACL."""
        mode = self.masked(file_call)
        if mode == file_call.mode & ~self._ours or "system.posix_acl_default" in os.listxattr(os.path.dirname(path)):
            return None
        return mode
