"""Stores conversations that come from another program, and remembers what has come."""

from yologate.protocol.events import Event
from yologate.protocol.model import Message
from yologate.store.database import Database, as_json


class ImportStore:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def known(self) -> dict[str, str | None]:
        """Our id for each of theirs, or None for a conversation that has since been removed."""
        return dict(self._run("SELECT source, conversation FROM imported_conversations"))

    def link(self, source: str, conversation: str, created: float, updated: float) -> None:
        self._run("INSERT INTO imported_conversations VALUES (?, ?)", source, conversation)
        self._run("UPDATE conversations SET created = ?, updated = ? WHERE id = ?", created, updated, conversation)

    def keys(self, conversation: str) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM imported_messages WHERE conversation = ?", conversation)}

    def add(
        self, conversation: str, keys: list[str], messages: list[Message], events: list[Event], updated: float
    ) -> None:
        """For a transaction. One statement takes all the rows, which is several times quicker."""
        # Nothing may come between a call and its result, so there they wait for the model's next step.
        waiting = "SELECT 1 FROM calls WHERE conversation = ?1 UNION ALL SELECT 1 FROM inbox WHERE conversation = ?1"
        table = "inbox" if self._run(f"{waiting} LIMIT 1", conversation) else "messages"
        for into, values in (
            ("imported_messages (conversation, key)", keys),
            (f"{table} (conversation, body)", messages),
            ("events (conversation, body)", events),
        ):
            self._run(f"INSERT INTO {into} SELECT ?, value FROM json_each(?)", conversation, as_json(values))
        self._run("UPDATE conversations SET updated = max(updated, ?) WHERE id = ?", updated, conversation)
