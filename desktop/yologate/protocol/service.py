"""A long-lived object on the runtime's loop: its command handlers, and the hooks that the core calls."""

from collections.abc import Callable, Mapping
from typing import Any

from yologate.protocol.records import Check, Conversation

# Each takes a command of its type, and gives the answer or a coroutine for it.
Handlers = Mapping[type, Callable[[Any], object]]


class Service:
    def handlers(self) -> Handlers:
        return {}

    async def reside(self) -> None:
        """Once, when the tray or `serve` runs, as opposed to a passing command: time to connect and keep time."""

    async def close(self) -> None:
        """Every turn has ended by now."""

    async def checks(self) -> list[Check]:
        """Its lines in `yologate doctor`."""
        return []

    def hear(self, conversation: str, text: str) -> bool:
        """True if it takes this task of the owner's in place of the model. Consent has been read already."""
        return False

    def briefing(self, conversation: Conversation) -> str:
        """What the model should know. It is asked before each step, and the model is told when it changes."""
        return ""

    async def end_task(self, conversation: str) -> None:
        """A turn has ended, in whatever way."""

    async def stop(self, conversation: str) -> None:
        """The user pressed Stop, or the conversation is being closed."""
