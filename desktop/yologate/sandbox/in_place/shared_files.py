"""Files that another program has open for writing. Their bytes are never written back; a database's rows are."""

import os
import struct
import subprocess
from pathlib import Path

from yologate.platform.open_files import open_for_writing
from yologate.platform.own_executable import helper_command
from yologate.sandbox.in_place import database_rows
from yologate.sandbox.linux.seccomp import Syscall

_COMPANIONS = ("-wal", "-shm", "-journal")
_WRITE_LOCK = 1
# Where SQLite locks to write: in the index of a write-ahead log, and in a database without one.
_WRITERS_BYTES = (120, 0x40000001)


def database_of(path: str) -> str:
    """The database that this would be the log or journal of, or else the path itself."""
    return path.rpartition("-")[0] if path.endswith(_COMPANIONS) else path


def companions(database: str) -> list[str]:
    return [database + ending for ending in _COMPANIONS]


def is_open_elsewhere(path: str) -> bool:
    return open_for_writing([Path(path)]) is not None


def _run(*arguments: str) -> str:
    """Gives what went wrong."""
    command = [*helper_command(database_rows.__name__), *arguments]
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


class DatabaseLocks:
    """Tells a command that only queried a database from one that wrote to it, whatever others wrote meanwhile."""

    def __init__(self) -> None:
        self._locked: set[str] = set()
        self._written: set[str] = set()

    def note(self, call: Syscall) -> None:
        kind, _, start, length = struct.unpack("hh4xqq", call.read(call.arguments[2], 24))
        self._locked.add(database := database_of(os.readlink(f"/proc/{call.thread}/fd/{call.integer(0)}")))
        if kind == _WRITE_LOCK and length == 1 and start in _WRITERS_BYTES:
            self._written.add(database)

    def was_only_queried(self, database: str) -> bool:
        return database in self._locked and database not in self._written
