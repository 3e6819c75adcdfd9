"""Makes a command's calls on the tools' folders in its private copy of them."""

import ctypes
import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from yologate.platform.linux.libc import open_in_root, os_error, pinned, syscall
from yologate.platform.linux.syscall_numbers import NUMBERS
from yologate.sandbox.in_place import metadata_syscalls
from yologate.sandbox.in_place.file_calls import SHAPES, FileCall, Name, absolute_text, rename
from yologate.sandbox.in_place.metadata_syscalls import EMPTY_PATH, NO_FOLLOW
from yologate.sandbox.in_place.private_view import PrivateView
from yologate.sandbox.in_place.secret_reads import SecretReads
from yologate.sandbox.in_place.zones import Zones
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall
from yologate.sandbox.linux.write_syscalls import WRITING
from yologate.sandbox.private_folders import PrivateFolders

_MAX_ANSWER = 4096


class _Lookup(NamedTuple):
    # Which arguments hold the path, where the answer goes, and the flags. A folder's descriptor comes before the path.
    path: int
    answer: int | None = None
    flags: int | None = None
    follows: bool = True
    # Of the answer; 0 where the call returns it.
    size: int = 0


_STATUS_BYTES = 144 if "stat" in NUMBERS else 128
LOOKUPS = {
    "stat": _Lookup(0, 1, size=_STATUS_BYTES),
    "lstat": _Lookup(0, 1, follows=False, size=_STATUS_BYTES),
    "newfstatat": _Lookup(1, 2, 3, size=_STATUS_BYTES),
    "statx": _Lookup(1, 4, 2, size=256),
    "statfs": _Lookup(0, 1, size=120),
    "access": _Lookup(0),
    "faccessat": _Lookup(1),
    "faccessat2": _Lookup(1, flags=3),
    "readlink": _Lookup(0, 1, follows=False),
    "readlinkat": _Lookup(1, 2, follows=False),
    "chdir": _Lookup(0),
    "execve": _Lookup(0),
}
# Programs make so many of these that only a command which uses the copy pays for having them held.
LOOKUP_RULES = (
    *(SeccompRule(call, ALLOW, LOOKUPS[call].flags, bits=EMPTY_PATH) for call in ("newfstatat", "statx")),
    *(SeccompRule(call, NOTIFY) for call in LOOKUPS),
)


class PrivateSyscalls:
    """`start_again` is for a command whose look-ups are not held. It says whether that will be run again."""

    def __init__(self, folders: PrivateFolders, zones: Zones, secrets: SecretReads, root: int) -> None:
        self.folders, self.view, self._secrets, self._root = folders, PrivateView(folders, zones, root), secrets, root
        self.start_again: Callable[[], bool] = lambda: False
        self.written: set[str] = set()

    def _path(self, call: Syscall, folder: int | None, index: int, follows: bool) -> str:
        """Resolved only if it may be one of ours."""
        path = self.view.meaning_of(absolute_text(call, folder, index))
        return self.view.resolve(path, follows) if self.view.may_hold(path) else ""

    def handle(self, call: Syscall) -> bool:
        """False, with the call unanswered, if it is none of ours."""
        if call.name in LOOKUPS:
            if not self._look_up(call, LOOKUPS[call.name]):
                call.proceed()
            return True
        if call.name in metadata_syscalls.METADATA_CALLS:
            return self._change_metadata(call)
        if call.name not in SHAPES:
            return False
        file_call, shape = FileCall(call, self._root), SHAPES[call.name]
        path = self._path(call, *shape.target, file_call.follows)
        source = self._path(call, *shape.source, False) if shape.source else ""
        if not path or not self.view.holds(path):
            if source and self.view.holds(source):
                raise os_error(errno.EXDEV)
            if file_call.operation != "open" or file_call.flags & WRITING:
                self.view.before_real_change(path)
            return False
        if file_call.operation == "open" and not file_call.flags & WRITING:
            return self._read(file_call, path)
        if self._prepare(file_call, path):
            self._change(file_call, path, source)
        return True

    def _look_up(self, call: Syscall, shape: _Lookup) -> bool:
        follows = shape.follows and not (shape.flags and call.arguments[shape.flags] & NO_FOLLOW)
        path = self._path(call, 0 if shape.path else None, shape.path, follows)
        if not path or not self.view.holds(path):
            return False
        if not (found := self.view.find(path)):
            raise os_error(errno.ENOENT)
        if call.name in ("chdir", "execve"):
            if found[0] != path and call.name == "chdir":
                self.view.make_enterable(path)
            elif found[0] != path:
                self.folders.note_program(path)
            return False
        arguments: list[object] = [*call.arguments]
        arguments[shape.path] = os.fsencode(found[0])
        if shape.answer:
            arguments[shape.answer] = answer = ctypes.create_string_buffer(_MAX_ANSWER)
            if not shape.size:
                arguments[shape.answer + 1] = min(call.integer(shape.answer + 1), _MAX_ANSWER)
        result = syscall(NUMBERS[call.name], *arguments)
        if shape.answer:
            call.write(call.arguments[shape.answer], answer.raw[: shape.size or result])
        call.succeed(result)
        return True

    def _read(self, call: FileCall, path: str) -> bool:
        if not (found := self.view.find(path)):
            raise os_error(errno.ENOENT)
        place, status = found
        if place == path:
            self._secrets.refuse(Name(path, status))
        elif stat.S_ISDIR(status.st_mode) and self.view.is_real(path):
            place = self.view.listing_of(path)
        call.answer_with(open_in_root(self._root, place, call.flags & (os.O_DIRECTORY | os.O_NONBLOCK)))
        return True

    def _prepare(self, call: FileCall, path: str) -> bool:
        """False for a call that is left to wait, since the command starts again."""
        found, operation = self.view.find(path), call.operation
        is_exclusive = operation not in ("open", "rename", "unlink", "rmdir") or (
            operation == "open" and call.flags & os.O_EXCL
        )
        if found and is_exclusive:
            raise os_error(errno.EEXIST)
        if not found and (operation in ("unlink", "rmdir") or (operation == "open" and not call.flags & os.O_CREAT)):
            raise os_error(errno.ENOENT)
        if self.view.is_frame(path) and operation != "mkdir":
            raise os_error(errno.EBUSY)
        self.folders.note_use()
        if self.start_again():
            return False
        self.folders.before_change(path, removes=operation in ("unlink", "rmdir"))
        self._secrets.refuse(Name(path, found and found[1]))
        return True

    def _change(self, call: FileCall, path: str, source: str) -> None:
        view, operation = self.view, call.operation
        if operation == "open" and not call.flags & os.O_TRUNC:
            view.copy_up(path)
        with view.writable(path) as place:
            if operation == "open":
                self.written.add(path)
                flags = call.flags & ~os.O_CLOEXEC | os.O_NOFOLLOW | os.O_CREAT * bool(call.flags & os.O_TRUNC)
                return call.answer_with(os.open(place, flags | os.O_NONBLOCK, call.mode & 0o777 or 0o644))
            if operation == "mkdir":
                os.mkdir(place, call.mode & 0o777)
            elif operation == "symlink":
                os.symlink(call.call.text(0), place)
            elif operation in ("unlink", "rmdir"):
                self._remove(path, place, is_folder=operation == "rmdir")
            elif operation == "mknod":
                raise os_error(errno.EPERM)
            elif source and view.holds(source):
                self._link_or_move(call, source, path, place)
            else:
                self._copy_in(call, place)
        return call.call.succeed()

    def _remove(self, path: str, place: str, is_folder: bool) -> None:
        found = self.view.find(path)
        if found and stat.S_ISDIR(found[1].st_mode) != is_folder:
            raise os_error(errno.ENOTDIR if is_folder else errno.EISDIR)
        if is_folder and self.view.names(path):
            raise os_error(errno.ENOTEMPTY)
        if os.path.lexists(place):
            (os.rmdir if is_folder else os.unlink)(place)
        self.view.note_removal(path)

    def _link_or_move(self, call: FileCall, source: str, path: str, place: str) -> None:
        if not (found := self.view.find(source)):
            raise os_error(errno.ENOENT)
        # As on an overlay, a real folder cannot be renamed. The program then copies.
        if self.view.is_frame(source) or (stat.S_ISDIR(found[1].st_mode) and self.view.is_real(source)):
            raise os_error(errno.EXDEV)
        self._secrets.refuse(Name(source, found[1]))
        self.folders.before_change(source, removes=call.operation == "rename")
        self.view.copy_up(source)
        self.written.add(path)
        with self.view.writable(source) as old:
            if call.operation == "link":
                os.link(old, place, follow_symlinks=False)
            else:
                rename(old, place, call.flags)
                self.view.note_removal(source)

    def _copy_in(self, call: FileCall, place: str) -> None:
        """A tool that cannot link to its store takes that for another disk, and starts a store of its own."""
        if call.operation != "link" or not (source := call.source()).is_file:
            raise os_error(errno.EXDEV)
        self._secrets.refuse(source)
        self.view.copy(source.path, place)

    def _change_metadata(self, call: Syscall) -> bool:
        shape = metadata_syscalls.METADATA_CALLS[call.name]
        if shape.path is None or not call.arguments[shape.path]:
            # Only what we opened in the copy. A real file that it has open for reading stays as it is.
            with metadata_syscalls.target_of(call) as pin:
                if is_ours := os.readlink(pin).startswith(f"{self.folders.store}/"):
                    metadata_syscalls.perform(call, pin)
            return is_ours
        follows = shape.follows and not (shape.flags and call.arguments[shape.flags] & NO_FOLLOW)
        if not (path := self._path(call, shape.descriptor, shape.path, follows)) or not self.view.holds(path):
            return False
        if not (found := self.view.find(path)):
            raise os_error(errno.ENOENT)
        self._secrets.refuse(Name(path, found[1]))
        self.folders.before_change(path, removes=False)
        self.view.copy_up(path)
        with self.view.writable(path) as place, pinned(place, follows=False) as pin:
            metadata_syscalls.perform(call, pin)
        return True

    def remove_files(self, is_unwanted: Callable[[Path], bool]) -> None:
        """Of those that it wrote."""
        for copy in map(Path, map(self.view.copy_of, self.written)):
            if copy.resolve() == copy and copy.is_file() and is_unwanted(copy):
                copy.unlink()
