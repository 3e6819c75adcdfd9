"""One-time tickets for a guarded agent's shell commands. They are stored, since with no app running the hook and
the command are served by two different processes."""

import time
from typing import NamedTuple

from yologate.store.database import Database

LIFE_SECONDS = 600


class Ticket(NamedTuple):
    id: str
    conversation: str
    turn: str
    command: str
    # Where it starts.
    folder: str
    seconds: float
    background: bool
    # The agent's shell is to follow it into the folder where it ends.
    moves: bool


_COLUMNS = ", ".join(Ticket._fields)


class TicketStore:
    def __init__(self, database: Database) -> None:
        self._run, self._transaction = database.run, database.transaction

    def add(self, ticket: Ticket) -> None:
        now = time.time()
        with self._transaction():
            self._run("DELETE FROM tickets WHERE expires < ?", now)
            query = f"INSERT INTO tickets ({_COLUMNS}, expires) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self._run(query, *ticket, now + LIFE_SECONDS)

    def take(self, id: str, command: str) -> Ticket | None:
        with self._transaction():
            query = f"SELECT {_COLUMNS} FROM tickets WHERE id = ? AND command = ? AND expires >= ?"
            if not (rows := self._run(query, id, command, time.time())):
                return None
            self._run("DELETE FROM tickets WHERE id = ?", id)
        return Ticket(*rows[0])

    def void(self, conversation: str) -> None:
        self._run("DELETE FROM tickets WHERE conversation = ?", conversation)
