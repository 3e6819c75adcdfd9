"""Mixins for the commands that a guarded agent's processes send over the control socket.

Such a process can otherwise only make things stricter. These commands are cancelled when it goes away.
"""

import re
from typing import Self

from yologate.protocol.feature import agent_titles


class HookCommand:
    """An event from an agent's hook. The socket works out whether that agent speaks for the owner."""

    def with_origin(self, is_nested: bool) -> Self:
        """`is_nested`: it comes from something that Yologate or a guarded agent started."""
        raise NotImplementedError

    def rewrites_call(self, answer: bytes) -> bool:
        """Whether this answer must reach the agent after those of its other hooks."""
        raise NotImplementedError


class TicketCommand:
    """It runs only what the approval pipeline has accepted already, so any process may send it."""


def runs_our_hook(command_line: str) -> bool:
    return any(re.search(rf"(?i)yologate[^/\s]* hook {name}\b", command_line) for name in agent_titles())
