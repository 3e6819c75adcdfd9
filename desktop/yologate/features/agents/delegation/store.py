"""Each agent's own session id for a conversation, so that a delegated task can go on after a restart."""

from yologate.protocol.records import Conversation
from yologate.store.database import Database

_WHERE = "WHERE conversation = ? AND agent = ? AND workspace = ?"


class DelegationStore:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def session(self, conversation: Conversation, agent: str) -> str:
        rows = self._run(f"SELECT session FROM delegations {_WHERE}", conversation.id, agent, conversation.workspace)
        return str(rows[0][0]) if rows else ""

    def keep_session(self, conversation: Conversation, agent: str, session: str) -> None:
        """An empty one has the next task start afresh."""
        values = conversation.id, agent, conversation.workspace, session
        self._run("INSERT OR REPLACE INTO delegations VALUES (?, ?, ?, ?)", *values)
