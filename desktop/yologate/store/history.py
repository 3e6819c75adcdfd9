"""What was said in each conversation: the model's messages, and the events that the user is shown."""

from collections.abc import Iterator

import msgspec

from yologate.protocol.events import Event
from yologate.protocol.model import Message
from yologate.store.database import NEWEST, Database, as_json

_ROWS_AT_ONCE = 200

_read_message = msgspec.json.Decoder(Message).decode
_read_event = msgspec.json.Decoder(Event).decode


class History:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._run = database.run

    def add_message(self, conversation: str, message: Message) -> None:
        self._run("INSERT INTO messages (conversation, body) VALUES (?, ?)", conversation, as_json(message))

    def post(self, conversation: str, text: str) -> None:
        """Keeps text for the model's next step, since nothing may come between a call and its result."""
        self._run("INSERT INTO inbox (conversation, body) VALUES (?, ?)", conversation, as_json(Message("user", text)))

    def admit_posted(self, conversation: str) -> None:
        if not self._run("SELECT 1 FROM inbox WHERE conversation = ? LIMIT 1", conversation):
            return
        with self._database.transaction():
            self._run(
                "INSERT INTO messages (conversation, body)"
                " SELECT conversation, body FROM inbox WHERE conversation = ? ORDER BY id",
                conversation,
            )
            self._run("DELETE FROM inbox WHERE conversation = ?", conversation)

    def newest_messages(self, conversation: str, since: int = 0) -> Iterator[tuple[int, Message]]:
        """Each with its id, newest first, read only as far as they are asked for."""
        before = NEWEST
        while rows := self._run(
            "SELECT id, body FROM messages WHERE conversation = ? AND id >= ? AND id < ? ORDER BY id DESC LIMIT ?",
            *(conversation, since, before, _ROWS_AT_ONCE),
        ):
            for before, body in rows:
                yield before, self._database.decoded(_read_message, body)

    def add_event(self, event: Event) -> Event:
        """Returns it with its `seq`."""
        query = "INSERT INTO events (conversation, body) VALUES (?, ?)"
        return msgspec.structs.replace(event, seq=self._database.insert(query, event.conversation, as_json(event)))

    def replace_event(self, event: Event) -> None:
        query = "UPDATE events SET body = ? WHERE conversation = ? AND seq = ?"
        self._run(query, as_json(event), event.conversation, event.seq)

    def events(self, conversation: str, before: int | None, limit: int) -> list[Event]:
        """The last `limit` before that `seq`, oldest first."""
        rows = self._run(
            "SELECT seq, body FROM events WHERE conversation = ? AND seq < ? ORDER BY seq DESC LIMIT ?",
            *(conversation, NEWEST if before is None else before, limit),
        )
        decoded = self._database.decoded
        return [msgspec.structs.replace(decoded(_read_event, body), seq=seq) for seq, body in reversed(rows)]
