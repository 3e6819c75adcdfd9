"""The list of steps, in SQLite. Every query goes through an index, so none slows down as history grows."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.text.translation import tr
from yologate.undo.formats import VERSION, Intent, StepOutcome, TouchedPath, UndoRecord, decode, encode

_MAX_ID = (1 << 63) - 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, conversation TEXT, turn TEXT, summary TEXT, paths BLOB,
    count INTEGER, size INTEGER, surplus INTEGER,
    undone INTEGER NOT NULL DEFAULT 0  -- 0 while it stands; the higher, the later it was undone
);
CREATE INDEX steps_by_undone ON steps (undone);
CREATE INDEX steps_by_time ON steps (time);
CREATE INDEX steps_by_size ON steps (size);
CREATE INDEX steps_by_stretch ON steps (conversation, time);
CREATE INDEX steps_by_turn ON steps (conversation, turn);
CREATE TABLE records (step INTEGER PRIMARY KEY REFERENCES steps ON DELETE CASCADE, record BLOB);
CREATE TABLE touches (
    step INTEGER REFERENCES steps ON DELETE CASCADE, path BLOB,
    existed INTEGER, present INTEGER, folder INTEGER, made INTEGER, PRIMARY KEY (step, path)
) WITHOUT ROWID;
CREATE INDEX touches_by_path ON touches (path, step);
CREATE TABLE store (size INTEGER, intent BLOB);
INSERT INTO store VALUES (0, NULL);
CREATE TRIGGER added AFTER INSERT ON steps BEGIN UPDATE store SET size = size + new.size; END;
CREATE TRIGGER resized AFTER UPDATE OF size ON steps BEGIN UPDATE store SET size = size + new.size - old.size; END;
CREATE TRIGGER dropped AFTER DELETE ON steps BEGIN UPDATE store SET size = size - old.size; END;
PRAGMA user_version = {VERSION};
COMMIT;
"""


class StepIndex:
    """Paths in it are relative to the workspace's root if they are inside."""

    def __init__(self, file: Path) -> None:
        self._db = sqlite3.connect(file, check_same_thread=False)
        try:
            version = self._number("PRAGMA user_version")
            if version > VERSION:
                raise YologateError(tr("The undo store {path} was written by a newer Yologate.", path=file.parent))
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 200;"
                "PRAGMA journal_size_limit = 1000000;" + ("" if version else _SCHEMA)
            )
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def _number(self, query: str, *values: object) -> int:
        row = self._db.execute(query, values).fetchone()
        return int(row[0] or 0) if row else 0

    @contextlib.contextmanager
    def _writing(self, intent: Intent | None, durable: bool) -> Iterator[None]:
        self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        with self._db:
            self._db.execute("UPDATE store SET intent = ?", (intent and encode(intent),))
            yield

    def intent(self) -> Intent | None:
        (data,) = self._db.execute("SELECT intent FROM store").fetchone()
        return decode(data, Intent) if data else None

    def intend(self, intent: Intent | None) -> None:
        with self._writing(intent, durable=intent is not None):
            pass

    def commit(self, outcome: StepOutcome, clearing: Intent | None) -> int:
        """Returns the step, or 0. Only what allows a removal need be durable: an intent can be committed again."""
        with self._writing(clearing, durable=clearing is not None):
            if new := outcome.step:
                step = self._db.execute(
                    "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                    (
                        *(new.time, new.conversation, new.turn, new.summary),
                        *(encode(new.paths), len(new.touches), outcome.size, new.surplus),
                    ),
                ).lastrowid
                self._db.executemany(
                    "INSERT INTO touches VALUES (?, ?, ?, ?, ?, ?)",
                    ((step, os.fsencode(t.path), t.existed, t.exists, t.folder, t.made) for t in new.touches),
                )
            elif reversal := outcome.reversal:
                step = reversal.step
                # The time in microseconds, as far as that keeps the order.
                latest = max(self._number("SELECT max(undone) FROM steps") + 1, time.time_ns() // 1000)
                order = latest if reversal.undone else 0
                self._db.execute("UPDATE steps SET undone = ?, size = ? WHERE id = ?", (order, outcome.size, step))
                if not reversal.exact:
                    self._db.execute("UPDATE touches SET made = 0 WHERE step = ?", (step,))
            else:
                return 0
            self._db.execute("REPLACE INTO records VALUES (?, ?)", (step, outcome.record))
        assert step is not None
        return step

    def drop(self, steps: Sequence[int], clearing: Intent) -> None:
        with self._writing(clearing, durable=True):
            self._db.executemany("DELETE FROM steps WHERE id = ?", ((step,) for step in steps))

    def _steps(self, clause: str, *values: object) -> list[Step]:
        query = f"SELECT id, time, conversation, turn, summary, paths, count, undone FROM steps {clause}"
        return [
            Step(id, time, conversation, turn, summary, decode(paths, list[str]), count, bool(undone))
            for id, time, conversation, turn, summary, paths, count, undone in self._db.execute(query, values)
        ]

    def newest(self, limit: int) -> list[Step]:
        return self._steps("ORDER BY id DESC LIMIT ?", limit)

    def step(self, step: int) -> Step | None:
        return next(iter(self._steps("WHERE id = ?", step)), None) if 0 < step < _MAX_ID else None

    def latest(self, undone: bool) -> Step | None:
        """The step that was undone last, or the newest that stands."""
        clause = "WHERE undone > 0 ORDER BY undone DESC" if undone else "WHERE undone = 0 ORDER BY id DESC"
        return next(iter(self._steps(f"{clause} LIMIT 1")), None)

    def latest_within(self, folder: Path, undone: bool) -> Step | None:
        """As `latest`, among the steps that touched this folder or something in it."""
        name = os.fsencode(folder)
        below = name + os.sep.encode(), name + bytes([ord(os.sep) + 1])
        touched = "SELECT step FROM touches WHERE path = ? OR (path > ? AND path < ?)"
        clause = f"WHERE id IN ({touched}) AND (undone > 0) = ? ORDER BY undone DESC, id DESC LIMIT 1"
        return next(iter(self._steps(clause, name, *below, undone)), None)

    def turn_of(self, step: Step) -> list[Step]:
        return self._steps("WHERE conversation = ? AND turn = ? ORDER BY id", step.conversation, step.turn)

    def record(self, step: int) -> UndoRecord:
        return decode(self._db.execute("SELECT record FROM records WHERE step = ?", (step,)).fetchone()[0], UndoRecord)

    def last_touch(self, path: Path, before: int = _MAX_ID) -> tuple[int, bool]:
        """The newest step not undone that touched this path or a folder above it, or 0, and whether it `made` it."""
        query = (
            "SELECT step, made FROM touches CROSS JOIN steps ON id = step"
            " WHERE path = ? AND step < ? AND NOT undone ORDER BY step DESC LIMIT 1"
        )
        rows = (self._db.execute(query, (os.fsencode(place), before)).fetchone() for place in (path, *path.parents))
        step, made = max(filter(None, rows), default=(0, False))
        return step, bool(made)

    def touches_since(self, conversation: str, since: float) -> list[list[TouchedPath]]:
        """What each step of a conversation has touched since then, unless undone, oldest first."""
        steps = "SELECT id FROM steps WHERE conversation = ? AND time >= ? AND NOT undone"
        paths = "SELECT path, existed, present, folder FROM touches WHERE step = ?"
        return [
            [TouchedPath(Path(os.fsdecode(path)), *map(bool, flags)) for path, *flags in self._db.execute(paths, step)]
            for step in sorted(self._db.execute(steps, (conversation, since)))
        ]

    def size(self) -> int:
        return self._number("SELECT size FROM store")

    def protected_sizes(self, protected: Mapping[str, float], surplus: bool) -> dict[int, int]:
        query = "SELECT id, size FROM steps WHERE conversation = ? AND time >= ? AND NOT undone AND surplus = ?"
        return dict(row for period in protected.items() for row in self._db.execute(query, (*period, surplus)))

    def older_than(self, moment: float) -> dict[int, int]:
        """The steps that have neither landed nor been undone since then."""
        query = "SELECT id, size FROM steps INDEXED BY steps_by_time WHERE time < ? AND undone < ?"
        return dict(self._db.execute(query, (moment, moment * 1e6)))

    def undone_sizes(self) -> dict[int, int]:
        return dict(self._db.execute("SELECT id, size FROM steps WHERE undone > 0"))

    def larger_than(self, size: int) -> dict[int, int]:
        return dict(self._db.execute("SELECT id, size FROM steps WHERE size > ?", (size,)))

    def oldest_first(self) -> "contextlib.closing[sqlite3.Cursor]":
        """Rows of a step and its size."""
        return contextlib.closing(self._db.execute("SELECT id, size FROM steps ORDER BY id"))
