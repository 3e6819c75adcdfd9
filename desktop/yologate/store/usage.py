"""What each conversation has used of its models."""

import msgspec

from yologate.protocol.events import Usage
from yologate.store.database import Database, as_json

_read = msgspec.json.Decoder(Usage).decode


class UsageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, conversation: str) -> Usage | None:
        rows = self._database.run("SELECT body FROM usage WHERE conversation = ?", conversation)
        return self._database.decoded(_read, rows[0][0]) if rows else None

    def put(self, usage: Usage) -> None:
        self._database.run("INSERT OR REPLACE INTO usage VALUES (?, ?)", usage.conversation, as_json(usage))
