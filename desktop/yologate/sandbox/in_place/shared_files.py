"""Files that another program has open for writing. Their bytes are never written back; a database's rows are."""

import os
import shutil
import struct
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from yologate.platform.open_files import open_for_writing
from yologate.platform.own_executable import helper_command
from yologate.sandbox.linux.seccomp import Syscall
from yologate.undo.files import DISK

_COMPANIONS = ("-wal", "-shm", "-journal")
_WRITE_LOCK, _UNLOCK = 1, 2
# Where SQLite locks to write: in the index of a write-ahead log, and in a database without one.
_WRITERS_BYTES = (120, 0x40000001)
# For how many of one command's commits a database is copied again, and how much may be copied in all.
MAX_RECOPIES, MAX_RECOPIED_BYTES = 50, 500_000_000


def database_of(path: str) -> str:
    """The database that this would be the log or journal of, or else the path itself."""
    return path.rpartition("-")[0] if path.endswith(_COMPANIONS) else path


def companions(database: str) -> list[str]:
    return [database + ending for ending in _COMPANIONS]


def is_open_elsewhere(path: str) -> bool:
    return open_for_writing([Path(path)]) is not None


def _run(*arguments: str) -> str:
    """Gives what went wrong."""
    command = [*helper_command("yologate.sandbox.in_place.database_rows"), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    return done.stderr.strip() or str(done.returncode) if done.returncode else ""


def copy_database(live: str, copy: str) -> None:
    if problem := _run("copy", live, copy):
        raise OSError(problem)
    os.chmod(copy, os.stat(live).st_mode & 0o777)


def restore_rows(live: str, before: str, after: str) -> str:
    """Puts back the rows that were lost between the two copies, and removes none. Gives why that could not be done."""
    return _run("restore", live, after, before)


def repeat_changes(live: str, before: str, after: str) -> str:
    return _run("repeat", live, before, after)


class _WalIndex(NamedTuple):
    commits: int
    log_bytes: int
    # It changes when the log starts afresh.
    salt: bytes

    @classmethod
    def read(cls, database: str) -> "_WalIndex":
        with open(f"{database}-shm", "rb", buffering=0) as file:
            commits, page, frames, salt = struct.unpack("8xI2xHI12x8s", file.read(40).ljust(40, b"\0"))
        return cls(commits, 32 + frames * (24 + (65536 if page == 1 else page)), salt)


def _copy_bytes(database: str, log_bytes: int, target: str) -> None:
    """As it was when its log had that length. The command's locks keep those bytes as they are."""
    for name in companions(target):
        Path(name).unlink(missing_ok=True)
    shutil.copyfile(database, target)
    shutil.copyfile(f"{database}-wal", f"{target}-wal")
    os.truncate(f"{target}-wal", log_bytes)
    shutil.copymode(database, target)


def _update_copy(database: str, log_bytes: int, copy: str, left: str | None) -> str:
    """Gives it what others saved since the command's previous commit, which `left` shows. Says what did not fit."""
    with tempfile.TemporaryDirectory(dir=os.path.dirname(copy)) as folder:
        _copy_bytes(database, log_bytes, f"{folder}/bytes")
        copy_database(f"{folder}/bytes", later := f"{folder}/later")
        if left is None:
            os.replace(later, copy)
            return ""
        copy_database(left, f"{folder}/left")
        if problem := repeat_changes(copy, f"{folder}/left", later) or _run("add", copy, later):
            os.rename(later, f"{copy}.{os.path.basename(folder)}")
        return problem


def _times_and_sizes(database: str) -> list[tuple[int, int]]:
    statuses = (DISK.lstat(Path(name)) for name in (database, f"{database}-wal"))
    return [(it.st_mtime_ns, it.st_size) for it in statuses if it and it.st_size]


class DatabaseLocks:
    """Follows a command's write locks on databases that another program has open.

    They tell a command that only queried one from one that wrote to it, whatever others wrote meanwhile. And a commit
    may have removed rows that others saved after the database was copied, so the copy is brought up to date.
    """

    def __init__(self) -> None:
        self._locked: set[str] = set()
        self._written: set[str] = set()
        self._watched: dict[str, list[tuple[int, int]]] = {}
        # Each database as the command asked for its lock, and its count of commits after the command's latest.
        self._at_lock: dict[str, _WalIndex] = {}
        self._commits: dict[str, int] = {}
        self._recopies: Counter[str] = Counter()
        self._as_left: dict[str, str] = {}
        # Why some rows that others saved are only in a further copy, beside the first.
        self.problems: dict[str, str] = {}

    def note(self, call: Syscall, copies: Mapping[str, str]) -> None:
        """Before the call is made."""
        kind, _, start, length = struct.unpack("hh4xqq", call.read(call.arguments[2], 24))
        self._locked.add(database := database_of(os.readlink(f"/proc/{call.thread}/fd/{call.integer(0)}")))
        if kind == _WRITE_LOCK and length == 1 and start in _WRITERS_BYTES:
            self._written.add(database)
        if database in copies and (start, length) == (_WRITERS_BYTES[0], 1):
            if kind == _WRITE_LOCK:
                self._at_lock[database] = _WalIndex.read(database)
            elif kind == _UNLOCK and (before := self._at_lock.pop(database, None)):
                self._before_unlock(database, before, copies[database])

    def _before_unlock(self, database: str, before: _WalIndex, copy: str) -> None:
        if (now := _WalIndex.read(database)).commits == before.commits:
            return
        left = self._as_left.pop(database, None)
        self._recopies[database] = count = self._recopies[database] + 1
        size = os.stat(database).st_size + now.log_bytes
        if now.commits != before.commits + 1 or count > MAX_RECOPIES or count * size > MAX_RECOPIED_BYTES:
            return
        # The first commit that is seen may be that of another program, which got the lock just before.
        if count <= 2 or self._commits.get(database) != before.commits:
            log_bytes = before.log_bytes if before.salt == now.salt else 0
            if problem := _update_copy(database, log_bytes, copy, None if count == 1 else left or copy):
                self.problems[database] = problem
        _copy_bytes(database, now.log_bytes, left := f"{copy}.after")
        self._commits[database], self._as_left[database] = now.commits, left

    def as_left(self, database: str) -> str:
        """A copy from just after the command's last commit, without what others saved since; or else the database."""
        return self._as_left.get(database, database)

    def watch(self, database: str) -> None:
        """For one that a server writes to for the command, by locks that we do not see."""
        self._watched[database] = _times_and_sizes(database)

    def was_only_queried(self, database: str) -> bool:
        if database in self._watched:
            return self._watched[database] == _times_and_sizes(database)
        return database in self._locked and database not in self._written
