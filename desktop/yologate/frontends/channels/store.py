"""What one chat channel keeps: its owner, its chats, what came in, what has yet to go out, and its open cards."""

import secrets
import time
from dataclasses import astuple, dataclass
from typing import NamedTuple

from yologate.store.database import Database

# Well past the longest that any platform goes on redelivering, which is a day.
SEEN_SECONDS = 7 * 24 * 3600
_CHAT = "conversation, chat, is_group, is_aside, is_working, is_yolo, seq, is_guest"


class Owner(NamedTuple):
    bot: str
    sender: str
    name: str
    chat: str


@dataclass
class StoredChat:
    conversation: str
    id: str
    is_group: bool
    # The owner last spoke in its conversation from another front end, so replies do not go to the chat.
    is_aside: bool = False
    is_working: bool = False
    is_yolo: bool = False
    seq: int = 0
    is_guest: bool = False


class OutboxItem(NamedTuple):
    id: int
    chat: str
    key: str
    parts_sent: int
    body: str


class OpenCard(NamedTuple):
    key: str
    chat: str
    message: str
    title: str
    text: str


class ChannelStore:
    def __init__(self, database: Database, channel: str) -> None:
        self._database, self._run, self._channel = database, database.run, channel
        self.transaction = database.transaction

    def owner(self) -> Owner | None:
        rows = self._run("SELECT bot, sender, name, chat FROM channel_owners WHERE channel = ?", self._channel)
        return Owner(*rows[0]) if rows else None

    def pair(self, owner: Owner) -> None:
        self._run("INSERT INTO channel_owners VALUES (?, ?, ?, ?, ?, 0)", self._channel, *owner)

    def next_number(self) -> int:
        self._run("UPDATE channel_owners SET asked = asked + 1 WHERE channel = ?", self._channel)
        return int(self._run("SELECT asked FROM channel_owners WHERE channel = ?", self._channel)[0][0])

    def unpair(self) -> None:
        """All the rest goes with the owner."""
        with self._database.durable_transaction():
            self._run("DELETE FROM channel_owners WHERE channel = ?", self._channel)

    def chats(self) -> list[StoredChat]:
        rows = self._run(f"SELECT {_CHAT} FROM channel_chats WHERE channel = ?", self._channel)
        return [StoredChat(*row) for row in rows]

    def save_chat(self, chat: StoredChat) -> None:
        statement = f"INSERT OR REPLACE INTO channel_chats (channel, {_CHAT}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._run(statement, self._channel, *astuple(chat))

    def receive(self, id: str, body: str | None) -> bool:
        """False if it has come before."""
        now = time.time()
        with self._database.durable_transaction():
            self._run("DELETE FROM channel_inbox WHERE received < ? AND body IS NULL", now - SEEN_SECONDS)
            self._run("INSERT OR IGNORE INTO channel_inbox VALUES (?, ?, ?, ?)", self._channel, id, now, body)
            return bool(self._run("SELECT changes()")[0][0])

    def next_received(self) -> tuple[str, str] | None:
        """The id and body of the oldest that waits."""
        rows = self._run(
            "SELECT id, body FROM channel_inbox INDEXED BY channel_inbox_waiting"
            " WHERE channel = ? AND body IS NOT NULL ORDER BY rowid LIMIT 1",
            self._channel,
        )
        return rows[0] if rows else None

    def mark_heard(self, id: str) -> None:
        self._run("UPDATE channel_inbox SET body = NULL WHERE channel = ? AND id = ?", self._channel, id)

    def enqueue(self, chat: str, body: str) -> int:
        statement = "INSERT INTO channel_outbox (channel, chat, key, body) VALUES (?, ?, ?, ?)"
        return self._database.insert(statement, self._channel, chat, secrets.token_hex(12), body)

    def chats_with_queued(self) -> list[str]:
        return [it for (it,) in self._run("SELECT DISTINCT chat FROM channel_outbox WHERE channel = ?", self._channel)]

    def next_queued(self, chat: str) -> OutboxItem | None:
        rows = self._run(
            "SELECT id, chat, key, parts_sent, body FROM channel_outbox WHERE channel = ? AND chat = ?"
            " ORDER BY id LIMIT 1",
            self._channel,
            chat,
        )
        return OutboxItem(*rows[0]) if rows else None

    def count_part(self, id: int) -> None:
        self._run("UPDATE channel_outbox SET parts_sent = parts_sent + 1 WHERE id = ?", id)

    def dequeue(self, id: int) -> None:
        self._run("DELETE FROM channel_outbox WHERE id = ?", id)

    def save_card(self, card: OpenCard) -> None:
        self._run("INSERT OR REPLACE INTO channel_cards VALUES (?, ?, ?, ?, ?, ?)", card.key, self._channel, *card[1:])

    def cards(self) -> dict[str, OpenCard]:
        rows = self._run("SELECT key, chat, message, title, text FROM channel_cards WHERE channel = ?", self._channel)
        return {row[0]: OpenCard(*row) for row in rows}

    def remove_card(self, key: str) -> None:
        self._run("DELETE FROM channel_cards WHERE key = ?", key)

    def save_parked(self, key: str, body: str) -> None:
        self._run("INSERT OR REPLACE INTO channel_parked VALUES (?, ?, ?)", key, self._channel, body)

    def parked(self) -> list[str]:
        return [body for (body,) in self._run("SELECT body FROM channel_parked WHERE channel = ?", self._channel)]

    def remove_parked(self, key: str) -> None:
        self._run("DELETE FROM channel_parked WHERE key = ?", key)
