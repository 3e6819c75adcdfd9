"""What the gate remembers about one conversation."""

from collections.abc import Iterable
from typing import Literal

from yologate.store.database import Database

# Digests of content that the assistant wrote; addresses that the user or a result gave; hosts and
# exact commands that the user allowed; the remotes and indexes that the project had to begin with;
# the `seq` of each crash report that no front end has shown yet; what each model has seen of each file;
# the folders that the user added, the repository that each folder came with, and the files that the user attached;
# what an agent has yet to be told of its parked requests; digests of what looks like a credential in the calls that
# were made; the commits and remotes that each repository had before the conversation.
FactKind = Literal[
    "authored", "url", "host", "command", "remote", "unreported", "seen", "folder", "repository", "attached", "untold",
    "given", "git",
]  # fmt: skip

_STARTING = "conversation = ? AND kind = ? AND value >= ? AND value < ?"
_LAST = "\U0010ffff"


class ConversationFacts:
    def __init__(self, database: Database, conversation: str) -> None:
        self._database = database
        self._conversation = conversation

    def add(self, kind: FactKind, values: Iterable[str]) -> None:
        if added := list(values):
            with self._database.transaction():
                for value in added:
                    self._database.run("INSERT OR IGNORE INTO facts VALUES (?, ?, ?)", self._conversation, kind, value)

    def has(self, kind: FactKind, value: str) -> bool:
        query = "SELECT 1 FROM facts WHERE conversation = ? AND kind = ? AND value = ?"
        return bool(self._database.run(query, self._conversation, kind, value))

    def all(self, kind: FactKind) -> list[str]:
        query = "SELECT value FROM facts WHERE conversation = ? AND kind = ?"
        return [value for (value,) in self._database.run(query, self._conversation, kind)]

    def put(self, kind: FactKind, key: str, rest: str) -> None:
        """Stores `key + rest` in place of the values that start with `key`, which is ASCII."""
        with self._database.transaction():
            self._database.run(f"DELETE FROM facts WHERE {_STARTING}", self._conversation, kind, key, key + _LAST)
            self.add(kind, [key + rest])

    def starting_with(self, kind: FactKind, key: str) -> list[str]:
        """What follows `key` in each value that starts with it."""
        query = f"SELECT value FROM facts WHERE {_STARTING}"
        return [value[len(key) :] for (value,) in self._database.run(query, self._conversation, kind, key, key + _LAST)]

    def remove(self, kind: FactKind, value: str) -> None:
        query = "DELETE FROM facts WHERE conversation = ? AND kind = ? AND value = ?"
        self._database.run(query, self._conversation, kind, value)

    def forget(self, kind: FactKind) -> None:
        self._database.run("DELETE FROM facts WHERE conversation = ? AND kind = ?", self._conversation, kind)

    def queue_for_agent(self, text: str) -> None:
        self.add("untold", [f"{len(self.all('untold')):09} {text}"])

    def take_for_agent(self) -> str:
        """All that was queued, in order."""
        if untold := sorted(self.all("untold")):
            self.forget("untold")
        return "\n".join(text.partition(" ")[2] for text in untold)


def of_every_conversation(database: Database, kind: FactKind) -> list[str]:
    # Through the conversations, so that the index finds each one's few among its many other facts.
    query = "SELECT DISTINCT value FROM conversations CROSS JOIN facts ON conversation = id AND kind = ?"
    return [value for (value,) in database.run(query, kind)]
