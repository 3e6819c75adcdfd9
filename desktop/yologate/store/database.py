"""The SQLite file: its schema, and a connection that several threads can share."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yologate.host.folders import data_folder, make_private
from yologate.host.language import tr
from yologate.protocol.errors import YologateError

# Each entry takes the file from the version before it. Released entries never change.
MIGRATIONS = (
    """
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY,
        title TEXT NOT NULL,
        workspace TEXT NOT NULL,
        "assistantCore.autoApproveTools" INTEGER NOT NULL DEFAULT 0,
        -- Stays set after yolo has ended, until the surfaces have been told.
        yolo_since REAL,
        yolo_until REAL,
        yolo_for_task INTEGER NOT NULL DEFAULT 0,
        -- Made for `exec` or the demo, and removed at the next start.
        transient INTEGER NOT NULL,
        created REAL NOT NULL,
        updated REAL NOT NULL
    );
    CREATE INDEX conversations_by_time ON conversations (updated);
    CREATE INDEX conversations_in_yolo ON conversations (yolo_since) WHERE yolo_since IS NOT NULL;
    CREATE INDEX transient_conversations ON conversations (id) WHERE transient;

    -- What the model is sent.
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
    CREATE INDEX messages_by_conversation ON messages (conversation);

    -- Messages that wait for the model's next step.
    CREATE TABLE inbox (
        id INTEGER PRIMARY KEY,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
    CREATE INDEX inbox_by_conversation ON inbox (conversation);

    -- What the user is shown.
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
    CREATE INDEX events_by_conversation ON events (conversation);

    -- Tool calls that have no result yet.
    CREATE TABLE calls (
        id TEXT NOT NULL UNIQUE,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        model_id TEXT NOT NULL,
        tool TEXT NOT NULL,
        summary TEXT NOT NULL,
        running INTEGER NOT NULL DEFAULT 0
    );

    -- What the gate remembers about a conversation.
    CREATE TABLE facts (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        kind TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (conversation, kind, value)
    ) WITHOUT ROWID;

    CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        conversation TEXT NOT NULL,
        saved_question INTEGER NOT NULL,
        body TEXT NOT NULL
    );
    CREATE INDEX log_by_conversation ON log (conversation);
    CREATE INDEX saved_questions ON log (conversation) WHERE saved_question;

    -- Counts the presses of the hotkey. A yes given before one does not hold after it.
    CREATE TABLE all_safe (presses INTEGER NOT NULL);
    INSERT INTO all_safe VALUES (0);
    """,
)


def database_file() -> Path:
    return data_folder() / "yologate.db"


class Database:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._path = database_file()
        with self._explained():
            make_private(self._path.parent)
            # Closing any descriptor of the file would drop the locks of this process's other connections.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
            self._connection = sqlite3.connect(self._path, timeout=10, isolation_level=None, check_same_thread=False)
        try:
            self._migrate()
        except YologateError:
            self.close()
            raise

    def _migrate(self) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
            self.run(f"PRAGMA {pragma}")
        version = self.run("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise YologateError(tr("{path} was written by a newer Yologate. Upgrade to open it.", path=self._path))
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            with self._explained():
                self._connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise YologateError(tr("{path} cannot be used: {cause}", path=self._path, cause=error)) from error

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner one joins the outer."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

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
