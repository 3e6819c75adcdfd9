"""Who gets a conversation's messages, and who got its latest task."""

from typing import NamedTuple

from yologate.store.database import Database


class LatestTask(NamedTuple):
    text: str
    # Empty for the assistant.
    agent: str
    # The user has not turned to another model or agent since.
    same_agent: bool


class RoutingStore:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def addressee(self, conversation: str) -> str:
        """Empty for the conversation's own model or agent."""
        rows = self._run("SELECT agent FROM addressees WHERE conversation = ?", conversation)
        return str(rows[0][0]) if rows else ""

    def address(self, conversation: str, agent: str) -> None:
        self._run("INSERT OR REPLACE INTO addressees VALUES (?, ?)", conversation, agent)

    def release(self, conversation: str) -> None:
        """Messages and /retry go to the conversation's own model or agent again."""
        self.address(conversation, "")
        self._run("UPDATE latest_tasks SET same_agent = 0 WHERE conversation = ?", conversation)

    def keep_task(self, conversation: str, task: str, agent: str) -> None:
        self._run("INSERT OR REPLACE INTO latest_tasks VALUES (?, ?, ?, ?)", conversation, task, agent, bool(agent))

    def latest_task(self, conversation: str) -> LatestTask:
        rows = self._run("SELECT task, agent, same_agent FROM latest_tasks WHERE conversation = ?", conversation)
        return LatestTask(*rows[0]) if rows else LatestTask("", "", False)
