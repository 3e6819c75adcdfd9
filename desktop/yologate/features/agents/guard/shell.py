"""An agent's shell call: what it asks for, and the command of ours that takes its place."""

import asyncio
import re
import secrets
import shlex
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from yologate.approval.call import refuse_mark
from yologate.approval.external_calls import NO_TIME_LIMIT, ExternalCommand, LastFolder
from yologate.features.agents.commands import AgentName
from yologate.features.agents.guard.tickets import Ticket
from yologate.features.agents.guard.tool_calls import converted
from yologate.features.agents.hooks.command_lines import wrapper_command
from yologate.features.agents.hooks.payload import HookPayload
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.shell import Shell
from yologate.tools.tool import Tool, ToolContext

# Claude Code's usual limit, and the most that it takes.
CLAUDE_SECONDS, CLAUDE_LONGEST_SECONDS = 120, 600
# Linux takes no longer argument than 128 KiB, and the agent passes the wrapper as one.
MAX_COMMAND_BYTES = 100_000

_MOVES = re.compile(r"\b(cd|pushd|popd)\b")
_DETACHES = re.compile(r"(?<![&\\])&\s*$")
# Codex does not say that a command is meant to stay, and only one that is can be reached on its ports.
_SERVES = re.compile(
    r"(^|[;&|(\n]) {0,20}((\w{1,80}=\S{0,200}|exec|nohup|env|npx|(uv|poetry|pipenv) run|bundle exec) ){0,9}"
    r"(\S{1,200}/)?(python[\d.]* (-u )?(-m )?)?"
    r"((npm|pnpm|yarn|bun|make|next|nuxt|astro|vite|hugo|jekyll|mkdocs|rails|ng) (run )?"
    r"(dev|start|serve|server|preview)"
    r"|serve|http\.server|\S{0,200}manage\.py runserver|uvicorn|gunicorn|(flask|streamlit) run)(?![\w.-])"
)


class _Asked(Struct, frozen=True):
    command: Annotated[str, Meta(pattern=r"\S")]
    # In milliseconds.
    timeout: float | None = None
    run_in_background: bool | None = None


def is_shell(payload: HookPayload) -> bool:
    is_monitor = payload.tool_name == "Monitor" and isinstance(payload.tool_input, dict)
    return not payload.tool_target_is_remote and (
        payload.tool_name == "Bash" or (is_monitor and "command" in payload.tool_input)
    )


def ticket_for(agent: AgentName, payload: HookPayload, conversation: str, turn: str) -> Ticket:
    asked = converted(payload.tool_name, payload.tool_input, _Asked)
    command = asked.command
    refuse_mark(command)
    if "\0" in command:
        raise YologateError(tr("A command cannot be empty or hold a NUL character."))
    if len(shlex.quote(command).encode()) > MAX_COMMAND_BYTES:
        raise YologateError(tr("The command is too long. Put it in a file, and run that."))
    if agent == "codex" and re.match(r"\s*(cd \S+ && )?apply_?patch\b", command):
        raise YologateError(tr("Use the apply_patch tool for a patch, not the shell."))
    background = bool(
        asked.run_in_background
        or payload.tool_name == "Monitor"
        or _DETACHES.search(command)
        or (agent == "codex" and _SERVES.search(command))
    )
    waits = agent == "claude" and not background
    seconds = (max(asked.timeout or 0, 0) / 1000 or CLAUDE_SECONDS) if waits else NO_TIME_LIMIT
    moves = waits and bool(_MOVES.search(command))
    seconds = min(seconds, NO_TIME_LIMIT)
    return Ticket(secrets.token_hex(16), conversation, turn, command, payload.cwd, seconds, background, moves)


def rewritten(agent: AgentName, payload: HookPayload, ticket: Ticket) -> dict[str, Any]:
    given: dict[str, Any] = payload.tool_input | {"command": wrapper_command(ticket.id, ticket.command, ticket.moves)}
    if agent == "codex" or payload.tool_name != "Bash":
        return given
    # From inside its own sandbox, our command could not reach the socket.
    given["dangerouslyDisableSandbox"] = True
    if ticket.background:
        return given | {"run_in_background": True}
    # We keep the command's own limit, so that a question that comes up while it runs does not use that up.
    return given | {"timeout": int(max(ticket.seconds, CLAUDE_LONGEST_SECONDS) * 1000)}


def from_the_root(ticket: Ticket, root: str) -> str:
    """The command as it is judged and run, since every command starts in the workspace's root."""
    return ticket.command if ticket.folder == root else f"cd {shlex.quote(ticket.folder)} || exit\n{ticket.command}"


class AgentShell(Tool, frozen=True):
    name: ClassVar = Shell.name
    command: str
    ticket: Ticket
    stop: asyncio.Event
    last_folder: LastFolder

    def summary(self) -> str:
        return self.command

    def propose(self, context: ToolContext) -> ExternalCommand:
        ticket = self.ticket
        last_folder = self.last_folder if ticket.moves else None
        return ExternalCommand(self.command, ticket.seconds, bool(ticket.background), self.stop, last_folder)
