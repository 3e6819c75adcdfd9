"""A damaged database is set aside as it is, and what can still be read of it goes into a new one."""

import contextlib
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yologate.protocol.errors import YologateError
from yologate.store.database import Database, damage_mark, database_file

# What was said and done. Nothing that gives authority, such as a pairing or trust, is taken from a damaged file.
_KEPT = ("conversations", "messages", "events", "log", "schedules")
# How far past an unreadable row the next readable one is looked for.
_LEAPS = [2**power for power in range(24)]


def set_aside() -> Path:
    """Gives the folder that holds it now. Only for the process that hosts the runtime."""
    path = database_file()
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("damaged-%Y%m%d-%H%M%S-"), dir=path.parent))
    # The file itself last: a log left without it would be taken for the new one's.
    for file in sorted(path.parent.glob(f"{path.name}*"), reverse=True):
        file.rename(aside / file.name)
    damage_mark().unlink(missing_ok=True)
    # Even opening it could change it, so a copy is read.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, contextlib.closing(Database()) as fresh:
        shutil.copytree(aside, scratch, dirs_exist_ok=True)
        with contextlib.closing(sqlite3.connect(Path(scratch, path.name))) as damaged:
            _copy(damaged, fresh)
    return aside


def _copy(damaged: sqlite3.Connection, fresh: Database) -> None:
    # So that a file that was cut short still opens.
    damaged.execute("PRAGMA writable_schema = ON")
    with fresh.transaction():
        for table in _KEPT:
            for row in _readable_rows(damaged, table):
                # Such as a message whose conversation was lost.
                with contextlib.suppress(YologateError):
                    fresh.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
        fresh.run('UPDATE conversations SET "assistantCore.autoApproveTools" = 0, yolo_since = NULL')
        fresh.run("UPDATE schedules SET paused = 1")
        for table in ("messages", "events", "log"):
            fresh.run(f"DELETE FROM {table} WHERE NOT json_valid(body)")


def _readable_rows(damaged: sqlite3.Connection, table: str) -> Iterator[Any]:
    reached, leaps = 0, iter([0, *_LEAPS])
    while (leap := next(leaps, None)) is not None:
        with contextlib.suppress(sqlite3.Error):
            for rowid, *row in damaged.execute(f"SELECT rowid, * FROM {table} WHERE rowid > ?", (reached + leap,)):
                # Rows out of order must not lead round in a circle.
                if rowid > reached:
                    reached, leaps = rowid, iter(_LEAPS)
                    yield row
            return
