"""What lets a delegated task go on, after a restart too."""

from yologate.protocol.records import Conversation
from yologate.store.database import Database

_WHERE = "WHERE conversation = ? AND agent = ? AND workspace = ?"


class Delegations:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def session(self, conversation: Conversation, agent: str) -> str:
        rows = self._run(f"SELECT session FROM delegations {_WHERE}", conversation.id, agent, conversation.workspace)
        return str(rows[0][0]) if rows else ""

    def keep_session(self, conversation: Conversation, agent: str, session: str) -> None:
        """An empty one has the next task start afresh."""
        values = conversation.id, agent, conversation.workspace, session
        self._run("INSERT OR REPLACE INTO delegations VALUES (?, ?, ?, ?)", *values)

    def addressee(self, conversation: str) -> str:
        """Empty for the assistant."""
        rows = self._run("SELECT agent FROM addressees WHERE conversation = ?", conversation)
        return str(rows[0][0]) if rows else ""

    def address(self, conversation: str, agent: str) -> None:
        self._run("INSERT OR REPLACE INTO addressees VALUES (?, ?)", conversation, agent)
