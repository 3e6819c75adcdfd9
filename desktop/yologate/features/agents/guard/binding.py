"""Ties an agent that Yologate starts itself to a conversation, with no change to that agent's settings."""

import secrets
from collections.abc import Awaitable, Callable

RUN_VARIABLE = "YOLOGATE_RUN"


class AgentBinding:
    def __init__(self, conversation: str, close: Callable[[], Awaitable[None]]) -> None:
        self.conversation = conversation
        # Withdraws its calls and their requests.
        self.close = close
        self.token = secrets.token_hex(16)
        # It tells a hook from `yologate connect` to leave the call to this one.
        self.environment = {RUN_VARIABLE: self.token}
        # Its prompt hook has fired.
        self.is_live = False
        # A prompt that the hook stops before it reaches a model.
        self.probe = "This only checks a connection. Do nothing, and answer with one word."
        # The agent's ids for the calls that the hook has let through.
        self.allowed: set[str] = set()
