"""Takes each event from an agent's hook, and each command that comes with a ticket."""

import asyncio
import contextlib
import hashlib
import os
import secrets
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from yologate.approval.call import PendingCall
from yologate.approval.call_context import Caller
from yologate.approval.dry_run import DryRun
from yologate.approval.result_formatting import CallResult
from yologate.features.agents.commands import AGENT_TITLES, AgentName, Follow, Hook, Redeem
from yologate.features.agents.guard import shell, ticketed_command
from yologate.features.agents.guard.binding import RUN_VARIABLE, AgentBinding
from yologate.features.agents.guard.mcp_trust import trusted_claim
from yologate.features.agents.guard.pending_writes import PendingWrites
from yologate.features.agents.guard.prompts import hear_prompt, is_typed
from yologate.features.agents.guard.protected_files import ProtectedFiles
from yologate.features.agents.guard.ticketed_command import TicketedCommand
from yologate.features.agents.guard.tickets import Ticket, TicketStore
from yologate.features.agents.guard.tool_calls import WRITING_TOOLS, OtherAgentTool, tool_of
from yologate.features.agents.hooks.payload import (
    HookPayload,
    allowing,
    denying,
    granting_permission,
    prompt_notice,
    read_environment,
    read_payload,
)
from yologate.protocol.errors import YologateError
from yologate.runtime.core import Core
from yologate.text.error_messages import explained, unless_stopped
from yologate.text.translation import tr
from yologate.workspace.workspace import checked_folder, open_workspace

MAX_REMEMBERED_CALLS = 32


@dataclass
class _Chat:
    """What is known of one conversation's agent while this process runs."""

    id: str
    pending_writes: PendingWrites
    turn: str = field(default_factory=lambda: secrets.token_hex(6))
    is_in_turn: bool = False
    is_delegated: bool = False
    tasks: set[asyncio.Task[CallResult]] = field(default_factory=set)
    # Digests of the latest calls that were let through, about which the agent need not ask again.
    allowed: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_REMEMBERED_CALLS))


def _digest(tool: str, given: object) -> bytes:
    # Codex trims a command or a patch when it asks, and may add a description.
    essence = (
        str(given.get("command")).strip() if tool in ("Bash", "apply_patch") and isinstance(given, dict) else given
    )
    return hashlib.sha256(msgspec.json.encode([tool, essence], order="sorted")).digest()


class HookHandler:
    def __init__(self, core: Core, bindings: Mapping[str, AgentBinding]) -> None:
        self._core, self._bindings = core, bindings
        self._tickets = TicketStore(core.store.database)
        self._chats: dict[str, _Chat] = {}
        # By ticket.
        self._commands: dict[str, TicketedCommand] = {}

    async def serve(self, command: Hook | Redeem | Follow) -> bytes:
        if isinstance(command, Hook):
            return await self._hear(command)
        ticket = command.ticket.decode(errors="replace")
        if isinstance(command, Redeem):
            return await self._redeem(ticket, command)
        return await self._commands[ticket].relay.take() if ticket in self._commands else b""

    async def _hear(self, hook: Hook) -> bytes:
        payload, environment = read_payload(hook.payload), read_environment(hook.environment)
        binding = self._bindings.get(hook.run)
        if hook.run and not binding:
            raise YologateError(tr("Stopped."))
        # A delegated run has a hook of its own. Both hear its first prompt at once, which shows that one to be live.
        other = None if binding else self._bindings.get(environment.get(RUN_VARIABLE, ""))
        if other and (other.is_live or payload.hook_event_name == "UserPromptSubmit"):
            return b""
        chat = self._chat(binding.conversation) if binding else self._own_chat(hook, payload, environment)
        chat.is_delegated = binding is not None
        match payload.hook_event_name:
            case "PreToolUse":
                return await self._answer_call(hook.agent, chat, payload, environment, binding)
            case "UserPromptSubmit":
                return self._prompt(hook, chat, payload, binding)
            case "PermissionRequest":
                digest = _digest(payload.tool_name, payload.tool_input)
                return granting_permission() if digest in chat.allowed else b""
            case "PostToolUse":
                await chat.pending_writes.settle(payload.tool_use_id)
            case "Stop":
                await self._end_turn(chat)
            case _ if payload.tool_name:
                raise YologateError(tr("The hook's input cannot be read: {cause}", cause=payload.hook_event_name))
        return b""

    def _chat(self, id: str) -> _Chat:
        return self._chats.get(id) or self._chats.setdefault(id, _Chat(id, PendingWrites(self._core, id)))

    def _own_chat(self, hook: Hook, payload: HookPayload, environment: Mapping[str, str]) -> _Chat:
        # One that a guarded agent has started never shares a mode with it, whatever session it names.
        id = f"{hook.agent}-{'nested-' if hook.is_nested else ''}{payload.session_id}"
        if not self._core.store.conversations.find(id):
            self._core.sessions.add(id, _workspace_for(hook.agent, payload, environment), AGENT_TITLES[hook.agent])
        return self._chat(id)

    def _prompt(self, hook: Hook, chat: _Chat, payload: HookPayload, binding: AgentBinding | None) -> bytes:
        if binding:
            binding.is_live, chat.turn = True, secrets.token_hex(6)
            return prompt_notice("Yologate", stops_prompt=True) if payload.prompt.strip() == binding.probe else b""
        # No event tells of a turn that was interrupted.
        if chat.is_in_turn and not payload.agent_id:
            chat.is_in_turn = False
            self._core.modes.end_task(chat.id)
        if hook.is_nested or not is_typed(payload):
            return b""
        self._follow_into_its_folder(chat, _project(hook.agent, read_environment(hook.environment)) or payload.cwd)
        answer, is_work = hear_prompt(self._core, hook.agent, chat.id, payload.prompt)
        if is_work:
            chat.is_in_turn, chat.turn = True, secrets.token_hex(6)
        return answer

    def _follow_into_its_folder(self, chat: _Chat, folder: str) -> None:
        """A chat can be resumed from anywhere."""
        workspace = self._core.store.conversations.get(chat.id).workspace
        if os.path.isabs(folder) and not Path(os.path.realpath(folder)).is_relative_to(workspace):
            with contextlib.suppress(YologateError):
                self._core.sessions.move(chat.id, folder)

    async def _end_turn(self, chat: _Chat) -> None:
        # The agent has stopped waiting for these, and may end them with its turn while the user is still deciding.
        held = [it for it in self._commands.values() if it.ticket.conversation == chat.id and it.is_redeemed.is_set()]
        if asking := [it.task for it in held if it.request and not it.ticket.background]:
            await asyncio.wait(asking)
        await chat.pending_writes.settle(None)
        if not chat.is_delegated:
            chat.is_in_turn = False
            self._core.modes.end_task(chat.id)

    def _caller(self, id: str, turn: str, environment: Mapping[str, str]) -> Caller:
        core = self._core
        is_attended = core.services.is_resident or core.bus.is_watched(id)
        guards = ProtectedFiles(open_workspace(core.store.conversations.get(id).workspace), environment)
        return Caller(environment, is_attended, agent_turn=turn, guards=guards)

    @staticmethod
    def _track(chat: _Chat, task: asyncio.Task[CallResult]) -> None:
        chat.tasks.add(task)
        task.add_done_callback(chat.tasks.discard)

    @contextlib.contextmanager
    def _busy(self, chat: _Chat) -> Iterator[None]:
        """So that the conversation shows as busy, and offers Stop."""
        is_over = asyncio.Event()
        if not chat.is_delegated:
            self._core.sessions.get(chat.id).enqueue(is_over.wait)
        try:
            yield
        finally:
            is_over.set()

    async def _answer_call(
        self,
        agent: AgentName,
        chat: _Chat,
        payload: HookPayload,
        environment: Mapping[str, str],
        binding: AgentBinding | None,
    ) -> bytes:
        try:
            if not payload.tool_name or payload.tool_input is None:
                raise YologateError(tr("The hook's input names no tool call."))
            answer = await (self._command if shell.is_shell(payload) else self._call)(agent, chat, payload, environment)
        except Exception as error:
            return denying(explained(error).encode(errors="backslashreplace").decode())
        if binding:
            binding.note_allowed(payload.tool_use_id or "")
        return answer

    async def _call(self, agent: AgentName, chat: _Chat, payload: HookPayload, environment: Mapping[str, str]) -> bytes:
        claim = await trusted_claim(self._core, agent, payload, environment)
        tool, caller = tool_of(agent, payload, claim), self._caller(chat.id, chat.turn, environment)
        call = PendingCall.of(chat.id, tool)
        if isinstance(tool, OtherAgentTool):
            call.record = call.record._replace(tool=tool.tool)
        self._track(chat, task := ticketed_command.start(self._core, call, caller))
        try:
            with self._busy(chat):
                await asyncio.wait([task])
        finally:
            task.cancel()
        if (passed := unless_stopped(task)).result.status != "ok":
            raise ticketed_command.refusal(passed, caller)
        if tool.name in WRITING_TOOLS:
            chat.pending_writes.add(tool.key, call.id)
        # Some of those are the agent's own questions to its user, and its plan mode is the user's wish too.
        if (isinstance(tool, OtherAgentTool) and tool.is_internal) or (
            payload.permission_mode == "plan" and passed.result.effects
        ):
            return b""
        chat.allowed.append(_digest(payload.tool_name, payload.tool_input))
        # Codex takes an allow that rewrites nothing for a failure.
        return allowing() if agent == "claude" else b""

    async def _command(
        self, agent: AgentName, chat: _Chat, payload: HookPayload, environment: Mapping[str, str]
    ) -> bytes:
        ticket = shell.ticket_for(agent, payload, chat.id, chat.turn)
        ticket = ticket._replace(folder=os.path.realpath(ticket.folder))
        if await self._will_ask(ticket, environment):
            with self._busy(chat):
                await self._start(ticket, environment).prepare()
        self._tickets.add(ticket)
        changed = shell.rewritten(agent, payload, ticket)
        chat.allowed.append(_digest(payload.tool_name, changed))
        return allowing(changed)

    async def _will_ask(self, ticket: Ticket, environment: Mapping[str, str]) -> bool:
        """This only settles whether it is planned in the hook, or when the command comes."""
        conversation = self._core.store.conversations.get(ticket.conversation)
        backend = (await self._core.workspaces.containment()).backend

        def verdict() -> str:
            preview = DryRun(Path(conversation.workspace), backend, environment, self._core.catalogue.tools)
            return preview.of(shell.from_the_root(ticket, conversation.workspace), conversation.yolo).verdict

        return await asyncio.to_thread(verdict) in ("ask", "refuse")

    def _start(self, ticket: Ticket, environment: Mapping[str, str]) -> TicketedCommand:
        started = TicketedCommand(self._core, ticket, self._caller(ticket.conversation, ticket.turn, environment))
        self._commands[ticket.id] = started
        self._track(self._chat(ticket.conversation), started.task)
        started.task.add_done_callback(lambda _: None if started.is_redeemed.is_set() else self._forget(started))
        return started

    def _forget(self, held: TicketedCommand) -> None:
        if self._commands.get(held.ticket.id) is held:
            del self._commands[held.ticket.id]

    async def _redeem(self, id: str, command: Redeem) -> bytes:
        if not (ticket := self._tickets.take(id, command.command.decode(errors="replace"))):
            raise YologateError(tr("This ticket was used already, has expired, or is for another command."))
        if not (held := self._commands.get(id)) or held.task.cancelling():
            held = self._start(ticket, read_environment(command.environment))
        try:
            with contextlib.nullcontext() if ticket.background else self._busy(self._chat(ticket.conversation)):
                return await held.redeem()
        finally:
            self._forget(held)

    async def stop(self, conversation: str) -> None:
        if chat := self._chats.get(conversation):
            self._tickets.void(conversation)
            await self._cancel(chat)

    async def close(self) -> None:
        await asyncio.gather(*map(self._cancel, self._chats.values()))

    @staticmethod
    async def _cancel(chat: _Chat) -> None:
        for task in (tasks := list(chat.tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _project(agent: AgentName, environment: Mapping[str, str]) -> str:
    """Claude Code's `cwd` follows its shell, so it names the folder that it started in too."""
    return environment.get("CLAUDE_PROJECT_DIR", "") if agent == "claude" else ""


def _workspace_for(agent: AgentName, payload: HookPayload, environment: Mapping[str, str]) -> str | None:
    """None for a folder that cannot be one, such as the home folder: then every change there is outside it."""
    for folder in (_project(agent, environment), payload.cwd):
        try:
            if os.path.isabs(folder) and Path(payload.cwd).is_relative_to(folder):
                return str(checked_folder(folder))
        except YologateError:
            continue
    if not os.path.isabs(payload.cwd) or not os.path.isdir(payload.cwd):
        raise YologateError(tr("The workspace {path} is not a folder.", path=payload.cwd))
    return None
