"""What was done, and who allowed it."""

import msgspec

from yologate.config.key_masking import without_keys
from yologate.protocol.records import LogEntry, LogPage
from yologate.store.database import NEWEST, Database, as_json

_read_entry = msgspec.json.Decoder(LogEntry).decode


class ActionLog:
    def __init__(self, database: Database) -> None:
        self._run, self._decoded = database.run, database.decoded

    def add(self, entry: LogEntry, saved_question: bool = False) -> None:
        summary, headline = without_keys(entry.summary), without_keys(entry.headline)
        entry = msgspec.structs.replace(entry, summary=summary, headline=headline)
        self._run(
            "INSERT INTO log (conversation, saved_question, body) VALUES (?, ?, ?)",
            *(entry.conversation, saved_question, as_json(entry)),
        )

    def page(self, conversation: str | None, before: int | None, limit: int) -> LogPage:
        whose, values = ("1", []) if conversation is None else ("conversation = ?", [conversation])
        rows = self._run(
            f"SELECT id, body FROM log WHERE {whose} AND id < ? ORDER BY id DESC LIMIT ?",
            *(*values, NEWEST if before is None else before, limit),
        )
        entries = [msgspec.structs.replace(self._decoded(_read_entry, body), id=id) for id, body in rows]
        return LogPage(entries, self._run(f"SELECT count(*) FROM log WHERE saved_question AND {whose}", *values)[0][0])
