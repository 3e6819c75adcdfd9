"""A guarded agent's file changes and shell commands, where they differ from those of our own tools."""

import asyncio
from dataclasses import dataclass, field

from yologate.approval.shell_state import ShellState
from yologate.tools.tool import FileChanges, ShellCommand

# In seconds, for a command that whoever started it can end.
NO_TIME_LIMIT = 365 * 24 * 3600


@dataclass(frozen=True)
class ExternalChanges(FileChanges):
    """The agent makes these itself once it is let through, so the journal only keeps the originals."""

    # The agent's id for the call.
    key: str = ""


@dataclass
class LastFolder:
    """Where a command's shell was when it ended."""

    path: bytes = b""


@dataclass(frozen=True)
class ExternalCommand(ShellCommand):
    """A process of the agent's waits for it, so its call lasts as long as it does, in the background too."""

    # Ends it, and has its changes so far judged.
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    last_folder: LastFolder | None = None
    # In place of the conversation's, since the agent keeps track of its own folder.
    state: ShellState = field(default_factory=ShellState)
