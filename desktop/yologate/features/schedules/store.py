"""Stores the schedules, and the time up to which each has had its runs."""

from typing import NamedTuple

from yologate.store.database import Database


class StoredSchedule(NamedTuple):
    conversation: str
    task: str
    words: str
    timing: str
    zone: str
    paused: bool
    served: float
    last_run: float | None


class ScheduleStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[StoredSchedule]:
        return [StoredSchedule(*row) for row in self._database.run("SELECT * FROM schedules ORDER BY conversation")]

    def find(self, id: str) -> StoredSchedule | None:
        rows = self._database.run("SELECT * FROM schedules WHERE conversation = ?", id)
        return StoredSchedule(*rows[0]) if rows else None

    def put(self, entry: StoredSchedule) -> None:
        """Durable, so that no power cut has a run made twice."""
        with self._database.durable_transaction():
            self._database.run("INSERT OR REPLACE INTO schedules VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *entry)

    def remove(self, id: str) -> None:
        self._database.run("DELETE FROM schedules WHERE conversation = ?", id)
