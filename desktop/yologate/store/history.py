"""What was said in each conversation: the model's messages, and the events that the user is shown."""

from collections.abc import Iterator, Sequence

import msgspec

from yologate.protocol.events import Event
from yologate.protocol.model import Message
from yologate.store.database import NEWEST, Database, as_json

_ROWS_AT_ONCE = 200

_read_message = msgspec.json.Decoder(Message).decode
_read_messages = msgspec.json.Decoder(list[Message]).decode
_read_event = msgspec.json.Decoder(Event).decode


class HistoryStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._run = database.run

    def add_message(self, conversation: str, message: Message) -> None:
        self._run("INSERT INTO messages (conversation, body) VALUES (?, ?)", conversation, as_json(message))

    def post(self, conversation: str, text: str, is_users_own: bool = False) -> None:
        """Keeps text for the model's next step, since nothing may come between a call and its result."""
        message = Message("user", text, origin="" if is_users_own else "app")
        self._run("INSERT INTO inbox (conversation, body) VALUES (?, ?)", conversation, as_json(message))

    def posted(self, conversation: str) -> list[Message]:
        rows = self._run("SELECT body FROM inbox WHERE conversation = ? ORDER BY id", conversation)
        return [self._database.decoded(_read_message, body) for (body,) in rows]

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

    def compacted(self, conversation: str) -> tuple[int, list[Message]]:
        """The id of a message, and what the model is sent in place of all up to it."""
        rows = self._run("SELECT last, body FROM compacted WHERE conversation = ?", conversation)
        return (rows[0][0], self._database.decoded(_read_messages, rows[0][1])) if rows else (0, [])

    def keep_compacted(self, conversation: str, last: int, messages: Sequence[Message]) -> None:
        self._run("INSERT OR REPLACE INTO compacted VALUES (?, ?, ?)", conversation, last, as_json(messages))

    def add_event(self, event: Event) -> Event:
        """Returns it with its `seq`."""
        query = "INSERT INTO events (conversation, body) VALUES (?, ?)"
        return msgspec.structs.replace(event, seq=self._database.insert(query, event.conversation, as_json(event)))

    def latest_seq(self, conversation: str) -> int:
        return int(self._run("SELECT coalesce(max(seq), 0) FROM events WHERE conversation = ?", conversation)[0][0])

    def around(self, conversation: str, seq: int, kind: str) -> tuple[int, int]:
        """The `seq` of the last event of this type up to that one, and of the first after it."""
        query = "SELECT seq FROM events WHERE conversation = ? AND body LIKE ? AND seq {} ? ORDER BY seq {} LIMIT 1"
        values = conversation, f'{{"type":"{kind}"%', seq
        before, after = (self._run(query.format(*how), *values) for how in (("<=", "DESC"), (">", "ASC")))
        return before[0][0] if before else 0, after[0][0] if after else NEWEST

    def replace_event(self, event: Event) -> None:
        query = "UPDATE events SET body = ? WHERE conversation = ? AND seq = ?"
        self._run(query, as_json(event), event.conversation, event.seq)

    def events(self, conversation: str, before: int | None, limit: int, after: int = 0) -> list[Event]:
        """The last `limit` between those values of `seq`, oldest first."""
        rows = self._run(
            "SELECT seq, body FROM events WHERE conversation = ? AND seq < ? AND seq > ? ORDER BY seq DESC LIMIT ?",
            *(conversation, NEWEST if before is None else before, after, limit),
        )
        decoded = self._database.decoded
        return [msgspec.structs.replace(decoded(_read_event, body), seq=seq) for seq, body in reversed(rows)]
