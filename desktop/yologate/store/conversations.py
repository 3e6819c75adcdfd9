"""Conversations, and the one place where each one's mode is kept."""

import time
from typing import Any, NamedTuple

from yologate.protocol.records import Conversation
from yologate.store.database import Database

_FLAG = '"assistantCore.autoApproveTools"'
_COLUMNS = f"id, title, workspace, {_FLAG}, yolo_until, yolo_for_task, updated"


class Stretch(NamedTuple):
    """A stretch of yolo that the surfaces believe to be going on."""

    conversation: Conversation
    since: float


def _conversation(row: Any) -> Conversation:
    id, title, workspace, flag, until, for_task, updated = row
    # By the wall clock, so that a limit holds across sleep and restart with no timer's help.
    if flag and (until is None or time.time() < until):
        return Conversation(id, title, workspace, True, until, bool(for_task), updated=updated)
    return Conversation(id, title, workspace, updated=updated)


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._run = database.run

    def add(self, id: str, workspace: str, title: str = "", transient: bool = False) -> None:
        now = time.time()
        self._run(
            "INSERT INTO conversations (id, title, workspace, transient, created, updated) VALUES (?, ?, ?, ?, ?, ?)",
            *(id, title, workspace, transient, now, now),
        )

    def find(self, id: str) -> Conversation | None:
        rows = self._run(f"SELECT {_COLUMNS} FROM conversations WHERE id = ?", id)
        return _conversation(rows[0]) if rows else None

    def created(self, id: str) -> float:
        return float(self._run("SELECT created FROM conversations WHERE id = ?", id)[0][0])

    def recent(self, limit: int = -1, offset: int = 0, containing: str = "") -> list[Conversation]:
        rows = self._run(
            f"SELECT {_COLUMNS} FROM conversations WHERE instr(lower(title || ' ' || id), lower(?))"
            " ORDER BY updated DESC LIMIT ? OFFSET ?",
            *(containing, limit, offset),
        )
        return [_conversation(row) for row in rows]

    def touch(self, id: str, first_title: str = "") -> None:
        self._run(
            "UPDATE conversations SET updated = ?, title = CASE title WHEN '' THEN ? ELSE title END WHERE id = ?",
            *(time.time(), first_title, id),
        )

    def rename(self, id: str, title: str) -> None:
        self._run("UPDATE conversations SET title = ? WHERE id = ?", title, id)

    def move(self, id: str, workspace: str) -> None:
        self._run("UPDATE conversations SET workspace = ? WHERE id = ?", workspace, id)

    def remove(self, id: str) -> None:
        self._run("DELETE FROM conversations WHERE id = ?", id)

    def remove_transient(self) -> None:
        self._run("DELETE FROM conversations WHERE transient")

    def start_yolo(self, id: str, until: float | None, for_task: bool) -> None:
        self._run(
            f"UPDATE conversations SET {_FLAG} = 1, yolo_since = coalesce(yolo_since, ?), yolo_until = ?,"
            " yolo_for_task = ? WHERE id = ?",
            *(time.time(), until, for_task, id),
        )

    def end_yolo(self, id: str) -> None:
        with self._database.durable_transaction():
            self._run(f"UPDATE conversations SET {_FLAG} = 0, yolo_since = NULL WHERE id = ?", id)

    def stretches(self) -> list[Stretch]:
        rows = self._run(f"SELECT {_COLUMNS}, yolo_since FROM conversations WHERE yolo_since IS NOT NULL")
        return [Stretch(_conversation(row[:-1]), row[-1]) for row in rows]

    def all_safe(self) -> None:
        """Needs no runtime, which finds the ended stretches afterwards."""
        with self._database.durable_transaction():
            self._run(f"UPDATE conversations SET {_FLAG} = 0 WHERE yolo_since IS NOT NULL")
            self._run("UPDATE all_safe SET presses = presses + 1")

    def all_safe_presses(self) -> int:
        return int(self._run("SELECT presses FROM all_safe")[0][0])
