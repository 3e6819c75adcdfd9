"""Ties an agent that Yologate starts itself to a conversation, with no change to that agent's settings."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from yologate.features.agents.commands import AgentName
from yologate.features.agents.hooks.command_lines import SESSION_FLAGS, codex_trust, hook_groups

RUN_VARIABLE = "YOLOGATE_RUN"


class AgentBinding:
    def __init__(self, agent: AgentName, conversation: str, close: Callable[[], Awaitable[None]]) -> None:
        self.agent, self.conversation = agent, conversation
        # Withdraws its calls and their requests.
        self.close = close
        self.token = secrets.token_hex(16)
        # It tells a hook from `yologate connect` to leave the call to this one.
        self.environment = {RUN_VARIABLE: self.token}
        # Its prompt hook has fired.
        self.is_live = False
        # A prompt that the hook stops before it reaches a model.
        self.probe = "This only checks a connection. Do nothing, and answer with one word."
        self._allowed: set[str] = set()

    @property
    def settings(self) -> dict[str, Any]:
        """Claude Code's settings, or overrides of Codex's configuration."""
        groups = hook_groups(self.agent, self.token)
        hooks = {event: [group] for event, group in groups.items()}
        if self.agent == "claude":
            return {"hooks": hooks, "disableAllHooks": False}
        trust = dict(codex_trust(SESSION_FLAGS, event, 0, 0, group) for event, group in groups.items())
        state = {key: {"trusted_hash": digest} for key, digest in trust.items()}
        return {"hooks": hooks | {"state": state}, "features.hooks": True}

    def note_allowed(self, call: str) -> None:
        self._allowed.add(call)

    def was_allowed(self, call: str) -> bool:
        return call in self._allowed
