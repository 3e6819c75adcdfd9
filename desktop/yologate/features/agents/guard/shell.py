"""An agent's shell call: what it asks for, and the command of ours that takes its place."""

import asyncio
import re
import secrets
import shlex
from typing import Any, ClassVar

from yologate.approval.call import refuse_mark
from yologate.approval.external_calls import NO_TIME_LIMIT, ExternalCommand, LastFolder
from yologate.approval.shell_state import ShellState
from yologate.features.agents.agent import Agent
from yologate.features.agents.guard.tickets import Ticket
from yologate.features.agents.hooks.command_lines import wrapper_command
from yologate.features.agents.hooks.payload import HookPayload
from yologate.features.agents.shell_definitions import ShellDefinitions
from yologate.features.agents.tools.base import ShellInput, converted
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.shell import Shell
from yologate.tools.tool import Tool, ToolContext

# Linux takes no longer argument than 128 KiB, and the agent passes the wrapper as one.
MAX_COMMAND_BYTES = 100_000

_MOVES = re.compile(r"\b(cd|pushd|popd)\b")
_DETACHES = re.compile(r"(?<![&\\])&\s*$")


def ticket_for(agent: Agent, payload: HookPayload, conversation: str, turn: str) -> Ticket:
    asked = converted(payload.tool_name, payload.tool_input, ShellInput)
    command = asked.command
    refuse_mark(command)
    if "\0" in command:
        raise YologateError(tr("A command cannot be empty or hold a NUL character."))
    if len(shlex.quote(command).encode()) > MAX_COMMAND_BYTES:
        raise YologateError(tr("The command is too long. Put it in a file, and run that."))
    limit = agent.time_limit(payload.tool_name, asked)
    background = bool(limit is None or asked.run_in_background or _DETACHES.search(command))
    seconds = NO_TIME_LIMIT if limit is None or background else min(limit, NO_TIME_LIMIT)
    moves = bool(agent.project_variable and not background and _MOVES.search(command))
    return Ticket(secrets.token_hex(16), conversation, turn, command, payload.cwd, seconds, background, moves)


def rewritten(agent: Agent, payload: HookPayload, ticket: Ticket) -> dict[str, Any]:
    options = agent.wrapper_options(payload.tool_name, None if ticket.background else ticket.seconds)
    return {**payload.tool_input, "command": wrapper_command(ticket.id, ticket.command, ticket.moves), **options}


def from_the_root(ticket: Ticket, root: str) -> str:
    """The command as it is judged and run, since every command starts in the workspace's root."""
    return ticket.command if ticket.folder == root else f"cd {shlex.quote(ticket.folder)} || exit\n{ticket.command}"


class AgentShell(Tool, frozen=True):
    name: ClassVar = Shell.name
    command: str
    ticket: Ticket
    stop: asyncio.Event
    last_folder: LastFolder
    definitions: ShellDefinitions

    def texts(self) -> tuple[str, str]:
        """The command as it is judged, and what the agent supplies for it."""
        command = self.definitions.users_for(self.ticket.command) + self.command
        return command, self.definitions.supplied_for(command)

    def for_later(self) -> Shell:
        if self.ticket.seconds == NO_TIME_LIMIT:
            return Shell(self.texts()[0], background=bool(self.ticket.background))
        return Shell(self.texts()[0], self.ticket.seconds)

    def propose(self, context: ToolContext) -> ExternalCommand:
        ticket = self.ticket
        last_folder = self.last_folder if ticket.moves else None
        command, supplied = self.texts()
        state = ShellState(supplied=supplied)
        return ExternalCommand(command, ticket.seconds, bool(ticket.background), self.stop, last_folder, state)
