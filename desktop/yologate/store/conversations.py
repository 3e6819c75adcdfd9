"""Conversations, and the one place where each one's mode is kept."""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from yologate.platform.folders import data_folder
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation
from yologate.protocol.settings import Effort
from yologate.store.database import Database, damage_mark
from yologate.text.translation import tr

_FLAG = '"assistantCore.autoApproveTools"'
_SELECT = (
    f"SELECT id, title, workspace, {_FLAG}, yolo_until, yolo_for_task, updated, label, effort,"
    " (SELECT json_group_array(value) FROM facts WHERE facts.conversation = id AND kind = 'folder'), yolo_since"
    " FROM conversations LEFT JOIN model_choices ON conversation = id"
)
CLOCK_SLACK = 60


class YoloPeriod(NamedTuple):
    """A stretch of yolo that the front ends believe to be going on."""

    conversation: Conversation
    since: float


def all_safe_mark() -> Path:
    """While it is there, every conversation is safe. An empty file can be made when the database cannot be written."""
    return data_folder() / "all-safe"


def mark_all_safe() -> None:
    with contextlib.suppress(OSError):
        all_safe_mark().touch(0o600)


def _conversation(row: Any, is_all_safe: bool) -> Conversation:
    id, title, workspace, flag, until, for_task, updated, model, effort, folders, since = row
    added = tuple(json.loads(folders))
    safe = Conversation(id, title, workspace, updated=updated, model=model or "", effort=effort or "", folders=added)
    # By the wall clock, so that a limit holds across sleep and restart. A clock set back ends it too.
    if flag and since is not None and not is_all_safe and (until is None or since - CLOCK_SLACK <= time.time() < until):
        return replace(safe, yolo=True, yolo_until=until, yolo_for_task=bool(for_task))
    return safe


class ConversationStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._run = database.run
        self._marks = all_safe_mark(), damage_mark()
        # For a disk on which not even the mark can be made.
        self._owes_all_safe = False

    @property
    def _is_all_safe(self) -> bool:
        return self._owes_all_safe or any(map(os.path.exists, self._marks))

    def add(self, id: str, workspace: str, title: str = "", transient: bool = False) -> None:
        now = time.time()
        self._run(
            "INSERT INTO conversations (id, title, workspace, transient, created, updated) VALUES (?, ?, ?, ?, ?, ?)",
            *(id, title, workspace, transient, now, now),
        )

    def find(self, id: str) -> Conversation | None:
        rows = self._run(f"{_SELECT} WHERE id = ?", id)
        return _conversation(rows[0], self._is_all_safe) if rows else None

    def get(self, id: str) -> Conversation:
        if found := self.find(id):
            return found
        raise YologateError(tr("There is no conversation {id}.", id=id))

    def created(self, id: str) -> float:
        return float(self._run("SELECT created FROM conversations WHERE id = ?", id)[0][0])

    def recent(self, limit: int = -1, offset: int = 0, containing: str = "") -> list[Conversation]:
        rows = self._run(
            f"{_SELECT} WHERE instr(lower(title || ' ' || id), lower(?)) ORDER BY updated DESC LIMIT ? OFFSET ?",
            *(containing, limit, offset),
        )
        is_all_safe = self._is_all_safe
        return [_conversation(row, is_all_safe) for row in rows]

    def workspaces(self) -> list[str]:
        return [folder for (folder,) in self._run("SELECT DISTINCT workspace FROM conversations")]

    def touch(self, id: str, first_title: str = "") -> None:
        self._run(
            "UPDATE conversations SET updated = ?, title = CASE title WHEN '' THEN ? ELSE title END WHERE id = ?",
            *(time.time(), first_title, id),
        )

    def rename(self, id: str, title: str) -> None:
        self._run("UPDATE conversations SET title = ? WHERE id = ?", title, id)

    def move(self, id: str, workspace: str) -> None:
        self._run("UPDATE conversations SET workspace = ? WHERE id = ?", workspace, id)

    def choose(self, id: str, model: str, effort: Effort) -> None:
        self._run("INSERT OR REPLACE INTO model_choices VALUES (?, ?, ?)", id, model, effort)

    def chosen_models(self) -> list[str]:
        return [label for (label,) in self._run("SELECT DISTINCT label FROM model_choices WHERE label > ''")]

    def forget_model(self, label: str) -> list[str]:
        """Gives the conversations that had chosen it."""
        with self._database.transaction():
            rows = self._run("SELECT conversation FROM model_choices WHERE label = ?", label)
            self._run("UPDATE model_choices SET label = '' WHERE label = ?", label)
        return [id for (id,) in rows]

    def remove(self, id: str) -> None:
        is_lasting = self._run("SELECT 1 FROM conversations WHERE id = ? AND NOT transient", id)
        self._run("DELETE FROM conversations WHERE id = ?", id)
        if is_lasting:
            # It is removed. On a full disk, later writes wipe it.
            with contextlib.suppress(YologateError):
                self._database.wipe_removed()

    def remove_transient(self) -> None:
        """What cannot be removed now is removed at the next start."""
        with contextlib.suppress(YologateError):
            self._run("DELETE FROM conversations WHERE transient")

    def start_yolo(self, id: str, until: float | None, for_task: bool) -> None:
        if self._is_all_safe:
            self.all_safe()
        self._run(
            f"UPDATE conversations SET {_FLAG} = 1, yolo_since = coalesce(yolo_since, ?), yolo_until = ?,"
            " yolo_for_task = ? WHERE id = ?",
            *(time.time(), until, for_task, id),
        )

    def end_yolo(self, id: str, is_over: bool) -> None:
        """The end of one that is over already need not outlive a power cut."""
        with contextlib.nullcontext() if is_over else self._database.durable_transaction():
            self._run(f"UPDATE conversations SET {_FLAG} = 0, yolo_since = NULL WHERE id = ?", id)

    def yolo_periods(self, id: str | None = None) -> list[YoloPeriod]:
        """That of one conversation, or all."""
        return self._yolo_periods("1") if id is None else self._yolo_periods("id = ?", id)

    def ending_yolo_periods(self) -> list[YoloPeriod]:
        """Those that are over, or have a time limit."""
        return self._yolo_periods(f"? OR NOT {_FLAG} OR yolo_until IS NOT NULL", self._is_all_safe)

    def _yolo_periods(self, which: str, *values: object) -> list[YoloPeriod]:
        rows = self._run(f"{_SELECT} WHERE yolo_since IS NOT NULL AND ({which})", *values)
        is_all_safe = bool(rows) and self._is_all_safe
        return [YoloPeriod(_conversation(row, is_all_safe), row[-1]) for row in rows]

    def all_safe(self) -> None:
        """Needs no runtime, which finds the ended periods afterwards. It holds even if it raises."""
        self._owes_all_safe = True
        mark_all_safe()
        with self._database.durable_transaction():
            self._run(f"UPDATE conversations SET {_FLAG} = 0 WHERE yolo_since IS NOT NULL")
            self._run("UPDATE all_safe SET presses = presses + 1")
        with contextlib.suppress(OSError):
            self._marks[0].unlink()
        self._owes_all_safe = False

    def all_safe_presses(self) -> int:
        return int(self._run("SELECT presses FROM all_safe")[0][0]) + self._is_all_safe
