"""Answers a command's file system calls: reads each one, and makes the change that it asks for."""

import contextlib
import errno
import os
import stat
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from yologate.platform.linux.libc import open_in_root, os_error, pinned
from yologate.sandbox.in_place import metadata_syscalls
from yologate.sandbox.in_place.change_log import ChangeLog
from yologate.sandbox.in_place.file_calls import (
    FileCall,
    LeftToKernelError,
    Name,
    can_rename,
    name_at,
    real_path,
)
from yologate.sandbox.in_place.file_guard import QUICK_COPY_BYTES, FileGuard, changing
from yologate.sandbox.in_place.held_calls import MustWaitError
from yologate.sandbox.in_place.originals import file_id
from yologate.sandbox.in_place.shared_files import database_of, is_open_elsewhere
from yologate.sandbox.in_place.zones import Zone, is_among
from yologate.sandbox.linux.java_roots import serve_java_roots
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.write_syscalls import EXCHANGE, WRITING, named_paths
from yologate.sandbox.outside_attempts import is_database

_FOLLOW_LINK = 0x400
_READING_FLAGS = os.O_NONBLOCK | os.O_NOATIME
# No command can change these, so no name in them leads to a secret.
_SYSTEM = ("/usr/lib/", "/usr/include/", "/usr/share/", "/lib/", "/lib64/", "/etc/ld.so.cache")


class FileSupervisor(FileGuard):
    """`handle` runs on the watcher's thread. A call that has to wait goes on to a thread of its own."""

    def close(self) -> None:
        with changing:
            self._paused = []
            os.close(self.root)
            self.secrets.close()
            self.refused.close()

    def pause(self) -> None:
        """No change is made from here on."""
        with changing:
            self._paused = []

    def resume(self, log: ChangeLog) -> None:
        with changing:
            self.originals, waiting, self._paused = self.originals.continued(log), self._paused or [], None
        for call in waiting:
            self._hand_over(call, lambda: None)

    def handle(self, call: Syscall) -> None:
        if call.name in ("open", "openat") and not call.arguments[1 + (call.name == "openat")] & WRITING:
            try:
                self._read(call)
            except MustWaitError as waiting:
                self._hand_over(call, waiting.work)
        elif call.name == "umask":
            self._umasks.note_change()
            call.proceed()
        elif call.name == "fcntl":
            with contextlib.suppress(OSError):
                if self.live_databases:
                    self.locks.note(call, {} if self.held.is_background else self.originals.log.copies)
            call.proceed()
        elif work := self._try(call):
            self._hand_over(call, work)

    def _read(self, call: Syscall) -> None:
        index = call.name == "openat"
        if serve_java_roots(call, text := call.text(index), self.secrets.loads.permissions):
            return
        if text.startswith(_SYSTEM) and ".." not in text:
            call.proceed()
        elif paths := named_paths(call, self.root):
            path = paths[0][1]
            path = real_path(call, self.root, path) if path.startswith("/proc/") else path
            self._read_file(call, path, call.integer(index + 1))
        else:
            call.proceed()

    def _read_file(self, call: Syscall, path: str, flags: int) -> None:
        self.secrets.note_saved(path, self.originals.is_the_commands)
        if self.secrets.handle(call, path, closes_on_exec := bool(flags & os.O_CLOEXEC)):
            return
        if self.zones.readable.lacks_rule(path) and name_at(path).is_file:
            call.succeed_with_descriptor(open_in_root(self.root, path, flags & _READING_FLAGS), closes_on_exec)
        else:
            call.proceed()

    def _try(self, call: Syscall) -> Callable[[], None] | None:
        """Answers the call, or gives what has to be done before it is tried again."""
        with changing:
            try:
                if self._paused is not None:
                    self._paused.append(call)
                elif call.name in metadata_syscalls.METADATA_CALLS:
                    self._change_metadata(call)
                else:
                    file_call = FileCall(call, self.root)
                    getattr(self, f"_{file_call.operation}")(file_call)
            except LeftToKernelError:
                call.proceed()
            except MustWaitError as waiting:
                return waiting.work
        return None

    def _hand_over(self, call: Syscall, first: Callable[[], None]) -> None:
        def go_on() -> None:
            work: Callable[[], None] | None = first
            try:
                with self._one_at_a_time:
                    while work and call.is_waiting():
                        work()
                        work = self._try(call) if call.is_waiting() else None
            except Exception as error:
                call.fail(getattr(error, "errno", None))

        threading.Thread(target=go_on, name="held call", daemon=True).start()

    def _open(self, call: FileCall) -> None:
        flags = call.flags & ~os.O_CLOEXEC | os.O_NOCTTY
        if flags & os.O_TRUNC and flags & os.O_ACCMODE == os.O_RDONLY:
            # Landlock stops this way of emptying a file only from Linux 6.2.
            raise os_error(errno.EACCES)
        if flags & os.O_PATH:
            raise LeftToKernelError
        name = call.target()
        if flags & os.O_TMPFILE == os.O_TMPFILE and name.is_folder:
            if self.zones.of(f"{name.path}/unnamed") in ("direct", "closed"):
                raise LeftToKernelError
            descriptor = os.open(name.path, flags, call.mode)
            self.originals.note_own(os.fstat(descriptor))
            call.answer_with(descriptor)
        elif name.status is None and flags & os.O_CREAT and not name.is_folder_only:
            self._create(call, name, flags)
        elif name.status is None or (flags & os.O_CREAT and flags & os.O_EXCL):
            raise LeftToKernelError
        elif flags & os.O_ACCMODE == os.O_RDONLY:
            self._read_file(call.call, name.path, call.flags & ~os.O_CREAT)
        elif zone := self._permitted(call, name):
            self._open_existing(call, name, zone, flags)

    def _create(self, call: FileCall, name: Name, flags: int) -> None:
        if zone := self._permitted(call, name):
            if flags & os.O_ACCMODE == os.O_RDWR:
                self._note_updating(name, zone)
            mode = self._umasks.exact_mode(call, name.path)
            self.originals.others.opening(name.path, zone != "temporary")
            with self._making(name, zone):
                if self.zones.readable.take_spare(name.path, is_folder=False):
                    self.originals.others.moved_in(name.path)
                    descriptor, mode = os.open(name.path, flags & ~os.O_EXCL), self._umasks.masked(call)
                else:
                    descriptor = os.open(name.path, flags | os.O_EXCL, call.mode if mode is None else mode)
                if mode is not None:
                    os.fchmod(descriptor, mode)
            call.answer_with(descriptor)

    def _open_existing(self, call: FileCall, name: Name, zone: Zone, flags: int) -> None:
        assert name.status
        if stat.S_ISFIFO(name.status.st_mode):
            self._open_pipe(call, name, zone)
            return
        if not name.is_file or not os.access(name.path, os.W_OK):
            raise LeftToKernelError
        if flags & os.O_ACCMODE == os.O_RDWR and not flags & os.O_TRUNC:
            self.secrets.note_saved(name.path, self.originals.is_the_commands)
            self.secrets.refuse(name)
            self._note_updating(name, zone)
            for client in self.clients if zone != "temporary" else ():
                client.keep_database(name.path)
        is_emptied = bool(flags & os.O_TRUNC and name.status.st_size)
        originals = self._before_emptying(name, zone) if is_emptied else self.originals
        self._keep_content(name, originals, may_lose=not flags & os.O_APPEND, is_raw=bool(flags & os.O_WRONLY))
        if zone == "temporary":
            self.zones.temporary.note(Path(name.path))
        descriptor = os.open(name.path, flags | os.O_NOFOLLOW, call.mode)
        originals.others.opening(name.path, zone != "temporary")
        if is_emptied and self.held.is_background:
            originals.note_own(name.status)
        call.answer_with(descriptor)

    def _open_pipe(self, call: FileCall, name: Name, zone: Zone) -> None:
        """What goes into another program's pipe is in no log."""
        if not self.originals.is_own(name):
            if zone == "ordinary" and not self.held.is_background:
                self.refused.note(name.path)
                raise os_error(errno.EACCES)
            self.reached_out = True
        threading.Thread(target=call.open_fifo, args=(name.path,), name="fifo", daemon=True).start()

    def _make(self, call: FileCall, make: Callable[[str, int], None]) -> None:
        if (name := call.target()).status or (name.is_folder_only and call.operation != "mkdir"):
            raise LeftToKernelError
        if zone := self._permitted(call, name):
            if call.operation == "symlink":
                self.held.before_link(name, call.call.text(0))
            mode = None if call.operation == "symlink" else self._umasks.exact_mode(call, name.path)
            self.originals.others.making_folder(name.path)
            with self._making(name, zone):
                if call.operation == "mkdir" and self.zones.readable.take_spare(name.path, is_folder=True):
                    mode = self._umasks.masked(call)
                else:
                    make(name.path, call.mode if mode is None else mode)
                if mode is not None:
                    os.chmod(name.path, mode & 0o1777 | os.lstat(name.path).st_mode & stat.S_ISGID)
            call.call.succeed()

    def _mkdir(self, call: FileCall) -> None:
        self._make(call, os.mkdir)

    def _symlink(self, call: FileCall) -> None:
        self._make(call, lambda path, _: os.symlink(call.call.text(0), path))

    def _mknod(self, call: FileCall) -> None:
        if stat.S_ISCHR(call.mode) or stat.S_ISBLK(call.mode):
            raise os_error(errno.EPERM)
        self._make(call, os.mknod)

    def _link(self, call: FileCall) -> None:
        if (name := call.target()).status or name.is_folder_only:
            raise LeftToKernelError
        text = call.source_text()
        with pinned(text, bool(call.flags & _FOLLOW_LINK) or call.flags > _FOLLOW_LINK) as pin:
            source = Name(os.readlink(pin), os.stat(pin))
            if not (zone := self._permitted(call, name)):
                return
            # Through the new name, a later command could change it unseen.
            near = ("temporary",) if zone == "temporary" else (zone, "workspace", "temporary")
            is_apart = self.zones.of(source.path) not in near
            if is_apart and not self.originals.is_own(source):
                raise os_error(errno.EXDEV)
            self.secrets.refuse(source)
            with self._making(name, zone, is_own=False):
                os.link(pin, name.path, src_dir_fd=self.root, follow_symlinks=True)
        self.originals.note_link(source)
        if zone != "temporary":
            self.originals.others.watch_saves(name.path)
        call.call.succeed()

    def _unlink(self, call: FileCall) -> None:
        name = call.target()
        if name.status is None or name.is_folder != (call.operation == "rmdir"):
            raise LeftToKernelError
        if self.refused.take_draft(name.path, is_renamed=False) or not (zone := self._permitted(call, name)):
            return
        if database_of(name.path) in self.live_databases - {name.path} and not is_open_elsewhere(
            database_of(name.path)
        ):
            os.unlink(name.path)
        elif self._ends_clients_change(name):
            self.originals.remove(name)
        else:
            self.held.before_loss(name, zone, self.originals).remove(name)
        call.call.succeed()

    _rmdir = _unlink

    def _rename(self, call: FileCall) -> None:
        source, target = call.source(), call.target()
        if (source.status is None or self.originals.is_own(source)) and self.refused.changes_nothing(
            source.path, target.path
        ):
            if not self.refused.take_draft(source.path, is_renamed=True):
                self.originals.remove(source)
            call.call.succeed()
            return
        if source.status is None and self.refused.take_draft(source.path, is_renamed=True):
            self.refused.note(target.path)
            raise os_error(errno.EACCES)
        if not can_rename(source, target, call.flags):
            raise LeftToKernelError
        assert source.status
        if target.status and file_id(source.status) == file_id(target.status):
            call.call.succeed()
            return
        try:
            zones = [self._zone(call, name) for name in (source, target)]
        except LeftToKernelError:
            if all(self.zones.of(name.path) == "direct" for name in (source, target)):
                raise
            raise os_error(errno.EXDEV) from None
        if "closed" in zones:
            for name, zone in zip((source, target), zones, strict=True):
                if zone == "closed":
                    self.refused.note(name.path)
            raise os_error(errno.EACCES)
        self._move(call, source, target, zones)

    def _move(self, call: FileCall, source: Name, target: Name, zones: Sequence[Zone]) -> None:
        if target.is_folder and not call.flags & EXCHANGE and os.listdir(target.path):
            raise os_error(errno.ENOTEMPTY)
        originals = self.held.before_move(source, target, zones, self.originals, bool(call.flags & EXCHANGE))
        if zones[1] == "temporary":
            self.zones.temporary.note(Path(target.path))
        self.secrets.note_renaming()
        self.zones.readable.forget(target.path)
        originals.others.renaming(source.path, target.path, bool(call.flags & EXCHANGE), zones[1] != "temporary")
        originals.rename(source, target, call.flags)
        call.call.succeed()

    def _change_metadata(self, call: Syscall) -> None:
        with metadata_syscalls.target_of(call) as pin:
            name = Name(os.readlink(pin), status := os.stat(pin))
            is_unnamed = not name.path.startswith("/") or not status.st_nlink
            zone = "direct" if is_unnamed else self.zones.of(name.path)
            if zone == "direct" and (is_unnamed or is_among(name.path, self.zones.direct)):
                pass
            elif zone not in ("direct", "closed") or self.originals.is_own(name):
                self._before_metadata(call, name, zone)
            elif call.name in metadata_syscalls.BY_DESCRIPTOR and self.originals.log.is_kept(name.path):
                # To the command it is a removed file. If the descriptor can write, a copy was kept as it was opened.
                return call.proceed() if call.name == "ftruncate" else call.succeed()
            elif stat.S_ISCHR(status.st_mode):
                return call.succeed()
            else:
                self.refused.note(name.path)
                return call.fail(errno.EPERM)
            return metadata_syscalls.perform(call, pin)

    def _before_metadata(self, call: Syscall, name: Name, zone: Zone) -> None:
        assert name.status
        operation, value = metadata_syscalls.operation_of(call)
        self.held.before_change(
            name, zone, gives_privileges=operation == "chmod" and name.is_file and value & 0o6000 > 0
        )
        if name.is_folder:
            if operation == "chmod":
                self.originals.note_mode(name, value & 0o7777)
        elif operation == "truncate":
            # SQLite shortens its files, but empties only its logs.
            is_by_sqlite = is_database(database := database_of(name.path)) and (value > 0 or database != name.path)
            is_cut = value < name.status.st_size and not is_by_sqlite
            self._keep_content(name, self._before_emptying(name, zone) if is_cut else self.originals, may_lose=True)
        elif name.is_file and not (operation.startswith("utime") and _is_only_freshened(name)):
            self._keep_content(name, self.originals, may_lose=False)

    def bind(self, path: str, bind: Callable[[], None]) -> bool:
        """Makes a socket's file. False where that is left to Landlock."""
        with changing:
            zone, folder = self.zones.of(path), os.path.dirname(path)
            if zone in ("direct", "closed") or os.path.realpath(folder) != folder:
                if zone == "closed":
                    self.refused.note(path)
                return False
            with self._making(name_at(path), zone):
                bind()
            return True


def _is_only_freshened(name: Name) -> bool:
    """A new time is not worth a copy of a large file, nor of an object that git finds it has already."""
    return name.status is not None and (name.status.st_size > QUICK_COPY_BYTES or "/.git/objects/" in name.path)
