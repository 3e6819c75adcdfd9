"""What is known of one guarded agent's chat, and where it works."""

import asyncio
import contextlib
import hashlib
import os
import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from yologate.approval.result_formatting import CallResult
from yologate.features.agents.agent import Agent
from yologate.features.agents.commands import Hook
from yologate.features.agents.guard.pending_writes import PendingWrites
from yologate.features.agents.hooks.payload import (
    HookPayload,
    read_environment,
)
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.workspace.workspace import checked_folder

MAX_REMEMBERED_CALLS = 32


@dataclass
class AgentChat:
    """What is known of one conversation's agent while this process runs."""

    id: str
    pending_writes: PendingWrites
    turn: str = field(default_factory=lambda: secrets.token_hex(6))
    is_in_turn: bool = False
    is_delegated: bool = False
    agent: Agent | None = None
    # That of its latest command. Its shell has more in it than its hook.
    shell_environment: Mapping[str, str] | None = None
    tasks: set[asyncio.Task[CallResult]] = field(default_factory=set)
    # Digests of the latest calls that were let through, about which the agent need not ask again.
    allowed: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_REMEMBERED_CALLS))

    def track(self, task: asyncio.Task[CallResult]) -> None:
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def cancel(self) -> None:
        for task in (tasks := list(self.tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def call_digest(agent: Agent, tool: str, given: object) -> bytes:
    # An agent may trim a command when it asks, and add a description.
    essence = str(given.get("command")).strip() if tool in agent.command_tools and isinstance(given, dict) else given
    return hashlib.sha256(msgspec.json.encode([tool, essence], order="sorted")).digest()


def project_of(agent: Agent, hook: Hook) -> str:
    return read_environment(hook.environment).get(agent.project_variable, "")


def workspace_for(project: str, payload: HookPayload) -> str | None:
    """None for a folder that cannot be one, such as the home folder: then every change there is outside it."""
    for folder in (project, payload.cwd):
        if os.path.isabs(folder) and Path(payload.cwd).is_relative_to(folder):
            with contextlib.suppress(YologateError):
                return str(checked_folder(folder))
    if not os.path.isabs(payload.cwd) or not os.path.isdir(payload.cwd):
        raise YologateError(tr("The workspace {path} is not a folder.", path=payload.cwd))
    return None
