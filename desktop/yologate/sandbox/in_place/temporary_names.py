"""Lets a command make single names in a folder that it may not have, such as /tmp or the home folder.

Landlock's rules are fixed before the command starts, but they stick to a file wherever it goes. So empty files and
folders are made and allowed beforehand, and one of them is moved to each name that the command makes.
"""

import errno
import os
import tempfile
from pathlib import Path

from yologate.platform.atomic_rename import rename, same_mount
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.write_syscalls import NO_REPLACE
from yologate.undo.files import remove_tree

SPARE_FILES, SPARE_FOLDERS = 24, 6
# Which argument holds the mode. The flags of an open come just before it.
_MODE = {"open": 2, "openat": 3, "creat": 1, "mkdir": 1, "mkdirat": 2}
_REMOVE_FOLDER = 0x200


def open_flags(call: Syscall) -> int:
    return os.O_CREAT | os.O_WRONLY | os.O_TRUNC if call.name == "creat" else call.integer(_MODE[call.name] - 1)


def opens(call: Syscall) -> bool:
    return call.name in ("open", "openat", "creat")


def _mode(call: Syscall) -> int:
    return call.arguments[_MODE[call.name]] & 0o1777 & ~int(call.proc_field("status", "Umask"), 8)


def answer_with(call: Syscall, descriptor: int) -> None:
    call.succeed_with_descriptor(descriptor, bool(open_flags(call) & os.O_CLOEXEC))


class TemporaryNames:
    def __init__(self, folder: Path, stage: Path, more: int) -> None:
        self._store = Path(tempfile.mkdtemp(prefix=".yologate-", dir=stage if same_mount(stage, folder) else folder))
        self._files = [self._store / f"file-{number}" for number in range(SPARE_FILES + more)]
        self._folders = [self._store / f"folder-{number}" for number in range(SPARE_FOLDERS + more)]
        self.paths = [*self._files, *self._folders]
        for path in self._files:
            os.mknod(path)
        for path in self._folders:
            path.mkdir()

    def has_one_for(self, call: Syscall) -> bool:
        return bool(self._files if opens(call) else self._folders)

    def close(self) -> None:
        remove_tree(self._store)

    def perform(self, call: Syscall, path: str, source: str) -> None:
        """Makes and answers a call that adds or removes `path`. Nothing here follows a link."""
        if opens(call):
            self._create(call, path)
            return
        if call.name.startswith("mkdir"):
            self._folders[-1].chmod(_mode(call) | 0o200)
            rename(self._folders[-1], Path(path))
            self._folders.pop()
        elif call.name.startswith("symlink"):
            os.symlink(call.text(0), path)
        elif call.name.startswith("rename"):
            flags = call.arguments[4] if call.name == "renameat2" else 0
            if flags & ~NO_REPLACE:
                raise OSError(errno.EINVAL, path)
            (rename if flags else os.rename)(Path(source), Path(path))
        elif call.name == "rmdir" or (call.name == "unlinkat" and call.arguments[2] & _REMOVE_FOLDER):
            os.rmdir(path)
        elif call.name.startswith("unlink"):
            os.unlink(path)
        else:
            raise OSError(errno.EXDEV, path)
        call.succeed()

    def _create(self, call: Syscall, path: str) -> None:
        spare = self._files[-1]
        descriptor = os.open(spare, open_flags(call) & ~(os.O_CREAT | os.O_EXCL) | os.O_NOFOLLOW | os.O_CLOEXEC)
        try:
            rename(spare, Path(path))
            self._files.pop()
            os.fchmod(descriptor, _mode(call))
            os.utime(descriptor)
        except OSError:
            os.close(descriptor)
            raise
        answer_with(call, descriptor)
