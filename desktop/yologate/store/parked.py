"""The parked requests, with what it takes to make their calls again."""

from typing import Literal

import msgspec
from msgspec import Struct

from yologate.protocol.effects import Effect
from yologate.protocol.events import Ask
from yologate.store.database import Database, as_json

# Who made a call: the conversation's model or a subagent, the user, an agent that Yologate started, or the user's own.
Origin = Literal["model", "user", "delegated", "guarded"]


class StoredCall(Struct, frozen=True, omit_defaults=True):
    id: str
    # The same for the same call made again.
    key: str
    # The fingerprints of the files that the question was about, by path.
    watched: dict[str, str] = {}
    # What the user had allowed of it already, redacted.
    approved: list[Effect] = []


class Recipe(Struct, frozen=True, omit_defaults=True):
    """How to make a request's calls again."""

    # By call id: the name of a tool's class, and its arguments as JSON.
    tools: dict[str, tuple[str, str]]
    # As a `ShellState`'s.
    folder: str = ""
    variables: dict[str, str | None] = {}
    # An agent's, where it is not Yologate's own.
    environment: dict[str, str] | None = None


class Deferral(Struct, frozen=True, omit_defaults=True):
    """What is kept of a question's calls if it is parked."""

    origin: Origin
    # In order, with those between them that needed no yes.
    calls: list[StoredCall] = []
    # None where they cannot be made again.
    recipe: Recipe | None = None
    # So it is never written down, and lasts only as long as the process.
    recipe_holds_secret: bool = False
    # Part of it has happened, or it was running and is not yet known to have left nothing behind.
    is_half_run: bool = False


class StoredRequest(Struct, frozen=True):
    ask: Ask
    parked: float
    # The latest event of its conversation at that time.
    seq: int
    is_scheduled: bool
    deferral: Deferral


_read = msgspec.json.Decoder(StoredRequest).decode


class ParkedStore:
    def __init__(self, database: Database) -> None:
        self._database, self._run = database, database.run

    def add(self, request: StoredRequest) -> None:
        ask = request.ask
        query = "INSERT INTO parked (id, conversation, expires, body) VALUES (?, ?, ?, ?)"
        self._run(query, ask.id, ask.conversation, ask.expires, as_json(request))

    def update(self, request: StoredRequest) -> None:
        self._run("UPDATE parked SET body = ? WHERE id = ?", as_json(request), request.ask.id)

    def set_allowed(self, id: str, is_allowed: bool) -> None:
        self._run("UPDATE parked SET is_allowed = ? WHERE id = ?", is_allowed, id)

    def remove(self, id: str) -> None:
        self._run("DELETE FROM parked WHERE id = ?", id)

    def _where(self, which: str, *values: object) -> list[StoredRequest]:
        """Oldest first."""
        rows = self._run(f"SELECT body FROM parked WHERE {which} ORDER BY rowid", *values)
        return [self._database.decoded(_read, body) for (body,) in rows]

    def find(self, id: str) -> StoredRequest | None:
        return next(iter(self._where("id = ?", id)), None)

    def of(self, conversation: str) -> list[StoredRequest]:
        """The allowed ones too."""
        return self._where("conversation = ?", conversation)

    def all(self) -> list[StoredRequest]:
        return self._where("1")

    def allowed(self) -> list[StoredRequest]:
        return self._where("is_allowed")

    def expired(self, now: float) -> list[StoredRequest]:
        return self._where("NOT is_allowed AND expires <= ?", now)

    def deadlines(self) -> dict[str, float]:
        """When each that waits expires, by id, oldest first."""
        return dict(self._run("SELECT id, expires FROM parked WHERE NOT is_allowed ORDER BY rowid"))
