"""The SQLite file: its schema, and a connection that several threads can share."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from yologate.platform.folders import RESOURCES, data_folder, make_private
from yologate.platform.sqlite_errors import is_damage
from yologate.protocol.errors import YologateError
from yologate.protocol.feature import installed
from yologate.text.translation import tr

# resources/schema/N and the features' migrations for N take the file from the version before. Once released, they
# never change.
VERSION = 4

# How long to wait for another process to finish writing.
WAIT_SECONDS = 10

# Above the id of every row.
NEWEST = 2**63 - 1

T = TypeVar("T")


def database_file() -> Path:
    return data_folder() / "yologate.db"


def damage_mark() -> Path:
    """Left by whoever finds the file damaged, for the next start."""
    return data_folder() / "damage-found"


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Database:
    def __init__(self) -> None:
        # Called on whichever thread finds it, with what the user should be told.
        self.on_damage: Callable[[str], object] = lambda _: None
        self._is_damaged = False
        self._once_stored: list[Callable[[], object]] = []
        self._lock = threading.RLock()
        self._path = database_file()
        with self._explained():
            make_private(self._path.parent)
            # Closing any descriptor of the file would drop the locks of this process's other connections.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            self._connection = sqlite3.connect(
                self._path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._migrate()
        except YologateError:
            self.close()
            raise

    def _migrate(self) -> None:
        with self._explained():
            self._use_write_ahead_log()
        for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            self.run(f"PRAGMA {pragma}")
        version = self._version()
        if version > VERSION:
            raise YologateError(tr("{path} was written by a newer Yologate. Upgrade to open it.", path=self._path))
        for number in range(version + 1, VERSION + 1):
            with self._explained():
                files = sorted((RESOURCES / "schema" / str(number)).glob("*.sql"))
                scripts = [file.read_text(encoding="utf-8") for file in files]
                scripts += [feature.tables.migrations.get(number, "") for feature in installed()]
                self._upgrade(number, "\n".join(scripts))

    def _version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _use_write_ahead_log(self) -> None:
        """Of two that switch a new file at once, SQLite turns one away without waiting."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except UnicodeDecodeError as error:
                raise self._damaged() from error
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _upgrade(self, number: int, script: str) -> None:
        try:
            self._connection.executescript(f"BEGIN IMMEDIATE; {script}\nPRAGMA user_version = {number}; COMMIT")
        except sqlite3.OperationalError:
            self._connection.rollback()
            # Another process may have done it while this one waited for its turn.
            if self._version() < number:
                raise

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if self._is_damaged or is_damage(error):
                raise self._damaged() from error
            raise YologateError(tr("{path} cannot be used: {cause}", path=self._path, cause=error)) from error

    def _damaged(self) -> YologateError:
        """Marks the file as such, writes no more to it, and gives the error to raise."""
        self._is_damaged = True
        with self._lock, contextlib.suppress(sqlite3.Error, UnicodeDecodeError):
            self._connection.execute("PRAGMA query_only = ON")
        with contextlib.suppress(OSError):
            damage_mark().touch(0o600)
        problem = tr("{path} is damaged. Start Yologate again to recover what can be read.", path=self._path)
        self.on_damage(problem)
        return YologateError(problem)

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            try:
                return self._connection.execute(statement, values).fetchall()
            except UnicodeDecodeError as error:
                raise self._damaged() from error

    def insert(self, statement: str, *values: object) -> int:
        """Gives the new row's id."""
        with self._lock, self._explained():
            return self._connection.execute(statement, values).lastrowid or 0

    def decoded(self, decode: Callable[[str], T], body: str) -> T:
        try:
            return decode(body)
        except (ValueError, TypeError) as error:
            raise self._damaged() from error

    def wipe_removed(self) -> None:
        """What is deleted is overwritten, but the write-ahead log holds earlier copies until it is emptied."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner one joins the outer."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            waiting: list[Callable[[], object]] = []
            self._once_stored = waiting
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield
        for act in waiting:
            act()

    def once_stored(self, act: Callable[[], object]) -> None:
        """At once or, in a transaction, when that has been committed."""
        with self._lock:
            if self._connection.in_transaction:
                self._once_stored.append(act)
                return
        act()

    @contextlib.contextmanager
    def durable_transaction(self) -> Iterator[None]:
        """One that outlives a power cut too."""
        with self._lock:
            self.run("PRAGMA synchronous = FULL")
            try:
                with self.transaction():
                    yield
            finally:
                self.run("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        with self._lock:
            self._connection.close()
