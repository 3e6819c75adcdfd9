"""Which files of a workspace the assistant made, and which are the user's wherever they lie.

This outlasts the conversation and the undo history.
"""

import contextlib
import os
import sqlite3
from collections.abc import Mapping
from functools import cached_property

from yologate.platform.folders import make_private
from yologate.platform.sqlite_errors import is_damage
from yologate.workspace.workspace import Workspace

# In place of a stamp: the file holds content of the user's, however it is changed.
USERS = ""

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS users_files ON files (path) WHERE stamp = '';
"""


class FileOwners:
    """Keeps a stamp for each path that the assistant made. It tells whether anyone has changed the file since."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.state / "owners.db"
        self._inside = f"{workspace.root}{os.sep}"
        self._open: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    def _key(self, path: str) -> bytes:
        return os.fsencode(path.removeprefix(self._inside))

    def _connection(self) -> sqlite3.Connection:
        if self._open is None:
            make_private(self._file.parent)
            self._open = sqlite3.connect(self._file)
            self._open.executescript(_SCHEMA)
        return self._open

    @cached_property
    def _exists(self) -> bool:
        return self._file.exists()

    def _select(self, query: str, *values: bytes) -> list[tuple[bytes | str]]:
        try:
            return self._connection().execute(query, values).fetchall() if self._exists else []
        except sqlite3.Error as error:
            # This change asks, and the next starts afresh.
            if is_damage(error):
                self.close()
                self._file.unlink(missing_ok=True)
            raise OSError(f"{self._file}: {error}") from error

    def stamp(self, path: str) -> str:
        rows = self._select("SELECT stamp FROM files WHERE path = ?", self._key(path))
        return str(rows[0][0]) if rows else USERS

    @cached_property
    def _users_files(self) -> set[bytes | str]:
        return {path for (path,) in self._select("SELECT path FROM files WHERE stamp = ''")}

    def is_users(self, path: str) -> bool:
        """Whether a step is known to have put content of the user's there."""
        return bool(self._users_files) and self._key(path) in self._users_files

    def record(self, stamps: Mapping[str, str]) -> None:
        """For changes that have landed, which a full disk must not make look as if they had failed."""
        if stamps:
            rows = ((self._key(path), stamp) for path, stamp in stamps.items())
            with contextlib.suppress(OSError, sqlite3.Error), contextlib.closing(self), self._connection() as database:
                database.executemany("REPLACE INTO files VALUES (?, ?)", rows)
