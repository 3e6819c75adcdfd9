"""Tool calls that have no result yet, so that a crash can be reported for what it was."""

from typing import NamedTuple

from yologate.store.database import Database


class OpenCall(NamedTuple):
    id: str
    conversation: str
    # The model's own id for it; empty where the user made the call.
    model_id: str
    tool: str
    summary: str

    def in_background(self, process: str, command: str) -> "OpenCall":
        """Stands for a command that outlives this call."""
        return self._replace(id=f"{self.id}-{process}", model_id="", summary=command)

    @property
    def is_background(self) -> bool:
        return "-" in self.id


class OpenCalls:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def add(self, call: OpenCall) -> None:
        self._run("INSERT INTO calls (id, conversation, model_id, tool, summary) VALUES (?, ?, ?, ?, ?)", *call)

    def set_running(self, id: str, running: bool) -> None:
        self._run("UPDATE calls SET running = ? WHERE id = ?", running, id)

    def remove(self, id: str) -> None:
        self._run("DELETE FROM calls WHERE id = ?", id)

    def left_open(self) -> list[tuple[OpenCall, bool]]:
        """Each with whether it was running, in order."""
        rows = self._run("SELECT id, conversation, model_id, tool, summary, running FROM calls ORDER BY rowid")
        return [(OpenCall(*row[:-1]), bool(row[-1])) for row in rows]
