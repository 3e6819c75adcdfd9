"""What the core asks about agents that answer in place of a model. A feature supplies them."""

from collections.abc import Mapping

from yologate.approval.call_context import Guards
from yologate.protocol.service import Service


class ExternalAgents(Service):
    """As it stands, there are none."""

    def usable(self) -> list[str]:
        """The names of those that are installed. For a worker thread."""
        return []

    def require(self, name: str) -> None:
        """Raises an error that says how to install it, unless it is usable. For a worker thread."""

    def answering(self, conversation: str) -> str:
        """The title of the one that gets the conversation's next message, if one does."""
        return ""

    def assign(self, conversation: str, task: str) -> bool:
        """False where the conversation's own is a model, which is then to get the task. No word in it is a command."""
        return False

    def go_on(self, conversation: str) -> bool:
        """After the answer to an agent's parked request. False where the assistant has the conversation."""
        return False

    def guards(self, conversation: str, environment: Mapping[str, str]) -> Guards | None:
        """What holds for an agent's calls, and so for their replays."""
        return None

    def retry(self, conversation: str) -> bool:
        """False where the assistant had the latest task, and still has it."""
        return False
