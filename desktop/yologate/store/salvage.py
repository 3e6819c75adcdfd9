"""A damaged database is set aside as it is, and what can still be read of it goes into a new one."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec

from yologate.protocol.errors import YologateError
from yologate.protocol.events import Event, Usage
from yologate.protocol.feature import installed
from yologate.protocol.model import Message
from yologate.protocol.records import LogEntry
from yologate.protocol.settings import Effort
from yologate.store.database import Database, damage_mark, database_file
from yologate.text.translation import tr

# What was said and done, each with what its `body` holds. Nothing that gives authority, such as a pairing or trust,
# is taken from a damaged file. Nor is a compacted context, which may stand for lost messages and is made again.
_KEPT: dict[str, Any] = {
    "conversations": None,
    # Without it, a conversation that was kept to a local model would go to the default.
    "model_choices": None,
    "usage": Usage,
    "messages": Message,
    "inbox": Message,
    "events": Event,
    "log": LogEntry,
}
_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float}
# How far past an unreadable row the next readable one is looked for.
_LEAPS = [2**power for power in range(24)]
# SQLite's own message can quote bytes that are no text.
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError)


def set_aside() -> Path:
    """Gives the folder that holds it now. Only for the process that hosts the runtime.

    The mark stays until the end, and names that folder, so the next start finishes what a crash or a full disk cut off.
    """
    path, mark = database_file(), damage_mark()
    try:
        if not (name := mark.read_text(encoding="utf-8")):
            name = Path(tempfile.mkdtemp(prefix=time.strftime("damaged-%Y%m%d-%H%M%S-"), dir=path.parent)).name
            mark.write_text(name, encoding="utf-8")
        (aside := path.parent / name).mkdir(0o700, exist_ok=True)
        is_begun = (aside / path.name).exists()
        # The file itself last: a log left without it would be taken for the new one's.
        for file in sorted(path.parent.glob(f"{path.name}*"), reverse=True):
            file.unlink() if is_begun or (aside / file.name).exists() else file.rename(aside / file.name)
        # Even opening it could change it, so a copy is read.
        scratch = path.parent / "salvage"
        try:
            shutil.copytree(aside, scratch, dirs_exist_ok=True)
            with contextlib.closing(Database()) as new, contextlib.closing(sqlite3.connect(scratch / path.name)) as old:
                _copy(old, new)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        os.unlink(mark)
    except OSError as error:
        raise YologateError(tr("{path} cannot be used: {cause}", path=path, cause=error)) from error
    return aside


def _copy(damaged: sqlite3.Connection, fresh: Database) -> None:
    damaged.text_factory = lambda data: data.decode(errors="replace")
    with contextlib.suppress(*_UNREADABLE):
        # So that a file that was cut short still opens.
        damaged.execute("PRAGMA writable_schema = ON")
    of_features = {table: then for feature in installed() for table, then in feature.tables.salvaged.items()}
    with fresh.durable_transaction():
        for table, body in (_KEPT | dict.fromkeys(of_features)).items():
            types = [_TYPES[kind] for (kind,) in fresh.run("SELECT type FROM pragma_table_info(?)", table)]
            for row in _readable_rows(damaged, table):
                if _is_sound(row, types, body):
                    _insert(fresh, table, row)
        fresh.run('UPDATE conversations SET "assistantCore.autoApproveTools" = 0, yolo_since = NULL')
        efforts = get_args(Effort)
        places = ", ".join("?" * len(efforts))
        fresh.run(f"UPDATE model_choices SET effort = '' WHERE effort NOT IN ({places})", *efforts)
        for statement in of_features.values():
            fresh.run(statement)


def _is_sound(row: list[Any], types: list[type], body: Any) -> bool:
    try:
        if body:
            msgspec.json.decode(row[-1], type=body)
        return all(value is None or type(value) is kind for value, kind in zip(row, types, strict=True))
    except (ValueError, TypeError):
        return False


def _insert(fresh: Database, table: str, row: list[Any]) -> None:
    try:
        fresh.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
    except YologateError as error:
        # Such as a message whose conversation was lost.
        if not isinstance(error.__cause__, sqlite3.IntegrityError):
            raise


def _readable_rows(damaged: sqlite3.Connection, table: str) -> Iterator[Any]:
    reached, leaps = 0, iter([0, *_LEAPS])
    while (leap := next(leaps, None)) is not None:
        with contextlib.suppress(*_UNREADABLE, OverflowError):
            for rowid, *row in damaged.execute(f"SELECT rowid, * FROM {table} WHERE rowid > ?", (reached + leap,)):
                # Rows out of order must not lead round in a circle.
                if rowid > reached:
                    reached, leaps = rowid, iter(_LEAPS)
                    yield row
            return
