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
from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.result_formatting import CallResult
from yologate.conversation.modes import Modes
from yologate.conversation.opening import add_conversation, move_conversation
from yologate.conversation.service_host import ServiceHost
from yologate.conversation.sessions import Sessions
from yologate.features.agents.agent import Agent
from yologate.features.agents.commands import Follow, Hook, Redeem
from yologate.features.agents.guard import shell
from yologate.features.agents.guard.binding import RUN_VARIABLE, AgentBinding
from yologate.features.agents.guard.pending_writes import PendingWrites
from yologate.features.agents.guard.prompts import PromptHandler, is_typed
from yologate.features.agents.guard.protected_files import ProtectedFiles
from yologate.features.agents.guard.read_results import hidden_output
from yologate.features.agents.guard.ticketed_command import TicketedCommand, refusal
from yologate.features.agents.guard.tickets import Ticket, TicketStore
from yologate.features.agents.guard.tool_calls import OtherAgentTool, tool_of, trusted_claim
from yologate.features.agents.hooks.payload import (
    HookPayload,
    allowing,
    denying,
    granting_permission,
    prompt_notice,
    read_environment,
    read_payload,
    with_context,
)
from yologate.features.agents.registry import agent_named
from yologate.features.agents.tools.writing import WritingTool
from yologate.policy.folders import workspace_of
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Handlers, Service
from yologate.store.parked import Origin
from yologate.store.store import Store
from yologate.text.error_messages import explained, unless_stopped
from yologate.text.translation import tr
from yologate.tools.catalogue import Catalogue
from yologate.workspace.workspace import checked_folder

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

    def track(self, task: asyncio.Task[CallResult]) -> None:
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def cancel(self) -> None:
        for task in (tasks := list(self.tasks)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _digest(agent: Agent, tool: str, given: object) -> bytes:
    # An agent may trim a command when it asks, and add a description.
    essence = str(given.get("command")).strip() if tool in agent.command_tools and isinstance(given, dict) else given
    return hashlib.sha256(msgspec.json.encode([tool, essence], order="sorted")).digest()


class HookHandler(Service):
    def __init__(
        self,
        store: Store,
        bus: EventBus,
        sessions: Sessions,
        modes: Modes,
        workspaces: OpenWorkspaces,
        services: ServiceHost,
        catalogue: Catalogue,
        prompts: PromptHandler,
    ) -> None:
        self._store, self._bus, self._sessions, self._modes = store, bus, sessions, modes
        self._workspaces, self._services, self._catalogue, self._prompts = workspaces, services, catalogue, prompts
        self._tickets = TicketStore(store.database)
        self._chats: dict[str, _Chat] = {}
        # By token, and by ticket.
        self._bindings: dict[str, AgentBinding] = {}
        self._commands: dict[str, TicketedCommand] = {}

    def handlers(self) -> Handlers:
        return {Hook: self._on_event, Redeem: self._redeem, Follow: self._follow}

    def bind(self, conversation: str) -> AgentBinding:
        """For an agent that Yologate starts itself, whose calls belong to this conversation."""

        async def release() -> None:
            self._bindings.pop(binding.token, None)
            await self.stop(conversation)

        binding = AgentBinding(conversation, release)
        self._bindings[binding.token] = binding
        return binding

    async def _on_event(self, hook: Hook) -> bytes:
        agent = agent_named(hook.agent)
        payload, environment = read_payload(hook.payload), read_environment(hook.environment)
        binding = self._bindings.get(hook.run)
        if hook.run and not binding:
            raise YologateError(tr("Stopped."))
        # A delegated run has a hook of its own. Both hear its first prompt at once, which shows that one to be live.
        other = None if binding else self._bindings.get(environment.get(RUN_VARIABLE, ""))
        if other and (other.is_live or payload.hook_event_name == "UserPromptSubmit"):
            return b""
        chat = self._chat(binding.conversation) if binding else self._own_chat(agent, hook, payload)
        chat.is_delegated = binding is not None
        match payload.hook_event_name:
            case "PreToolUse":
                answer = await self._answer_call(agent, chat, payload, environment, binding)
                return self._with_news(chat, payload, answer)
            case "UserPromptSubmit":
                return self._prompt(agent, hook, chat, payload, binding)
            case "PermissionRequest":
                digest = _digest(agent, payload.tool_name, payload.tool_input)
                return granting_permission() if digest in chat.allowed else b""
            case "PostToolUse" if payload.tool_name in agent.reading_tools:
                return await asyncio.to_thread(hidden_output, self._store, chat.id, payload, environment)
            case "PostToolUse":
                await chat.pending_writes.settle(payload.call_key)
            case "Stop":
                await self._end_turn(chat, payload)
            case _ if payload.tool_name:
                raise YologateError(tr("The hook's input cannot be read: {cause}", cause=payload.hook_event_name))
        return b""

    def _chat(self, id: str) -> _Chat:
        if id not in self._chats:
            self._chats[id] = _Chat(id, PendingWrites(self._store, self._bus, self._workspaces, id))
        return self._chats[id]

    def _own_chat(self, agent: Agent, hook: Hook, payload: HookPayload) -> _Chat:
        # One that a guarded agent has started never shares a mode with it, whatever session it names.
        id = f"{hook.agent}-{'nested-' if hook.is_nested else ''}{payload.session_id}"
        if not self._store.conversations.find(id):
            add_conversation(self._store, self._bus, id, _workspace_for(_project(agent, hook), payload), agent.title)
        return self._chat(id)

    def _prompt(
        self, agent: Agent, hook: Hook, chat: _Chat, payload: HookPayload, binding: AgentBinding | None
    ) -> bytes:
        if binding:
            # A run is one turn, whatever other sessions it prompts, such as one for a title.
            if not binding.is_live:
                binding.is_live, chat.turn = True, secrets.token_hex(6)
            return prompt_notice("Yologate", stops_prompt=True) if payload.prompt.strip() == binding.probe else b""
        # No event tells of a turn that was interrupted.
        if chat.is_in_turn and not payload.agent_id:
            chat.is_in_turn = False
            self._modes.end_task(chat.id)
        if hook.is_nested or not is_typed(payload):
            return b""
        self._move_to_its_folder(chat, _project(agent, hook) or payload.cwd)
        answer, is_work = self._prompts.handle(agent, chat.id, payload.prompt)
        if is_work:
            chat.is_in_turn, chat.turn = True, secrets.token_hex(6)
        return self._with_news(chat, payload, answer) if is_work else answer

    def _with_news(self, chat: _Chat, payload: HookPayload, answer: bytes) -> bytes:
        """What has become of its parked requests. A delegated agent has that with its task."""
        news = "" if chat.is_delegated or payload.agent_id else self._store.facts(chat.id).take_for_agent()
        return with_context(answer, payload.hook_event_name, news) if news else answer

    def _move_to_its_folder(self, chat: _Chat, folder: str) -> None:
        """A chat can be resumed from anywhere."""
        workspace = self._store.conversations.get(chat.id).workspace
        if os.path.isabs(folder) and not Path(os.path.realpath(folder)).is_relative_to(workspace):
            with contextlib.suppress(YologateError):
                move_conversation(self._store, self._bus, chat.id, folder)

    async def _end_turn(self, chat: _Chat, payload: HookPayload) -> None:
        # The agent has stopped waiting for these, and may end them with its turn while the user is still deciding.
        held = [it for it in self._commands.values() if it.ticket.conversation == chat.id and it.is_redeemed.is_set()]
        if asking := [it.task for it in held if it.request and not it.ticket.background]:
            await asyncio.wait(asking)
        await chat.pending_writes.settle(payload.turn_key)
        if not chat.is_delegated:
            chat.is_in_turn = False
            self._modes.end_task(chat.id)

    def _caller(self, id: str, turn: str, environment: Mapping[str, str]) -> Caller:
        is_attended = self._services.is_resident or self._bus.is_watched(id)
        guards = ProtectedFiles(workspace_of(self._store, id), environment)
        origin: Origin = "delegated" if self._chat(id).is_delegated else "guarded"
        return Caller(environment, is_attended, agent_turn=turn, guards=guards, origin=origin)

    @contextlib.contextmanager
    def _busy(self, chat: _Chat) -> Iterator[None]:
        """So that the conversation shows as busy, and offers Stop."""
        is_over = asyncio.Event()
        if not chat.is_delegated:
            self._sessions.get(chat.id).enqueue(is_over.wait)
        try:
            yield
        finally:
            is_over.set()

    async def _answer_call(
        self,
        agent: Agent,
        chat: _Chat,
        payload: HookPayload,
        environment: Mapping[str, str],
        binding: AgentBinding | None,
    ) -> bytes:
        try:
            if not payload.tool_name or payload.tool_input is None:
                raise YologateError(tr("The hook's input names no tool call."))
            is_shell = agent.is_shell(payload.tool_name, payload.tool_input) and not payload.tool_target_is_remote
            answer = await (self._command if is_shell else self._call)(agent, chat, payload, environment)
        except Exception as error:
            return denying(explained(error).encode(errors="backslashreplace").decode())
        if binding:
            binding.allowed.add(payload.tool_use_id or "")
        return answer

    async def _call(self, agent: Agent, chat: _Chat, payload: HookPayload, environment: Mapping[str, str]) -> bytes:
        claim = await trusted_claim(self._services, agent, payload, environment)
        tool, caller = tool_of(agent, payload, claim), self._caller(chat.id, chat.turn, environment)
        call = PendingCall.of(chat.id, tool)
        if isinstance(tool, OtherAgentTool):
            call.record = call.record._replace(tool=tool.tool)
        chat.track(task := asyncio.create_task(self._sessions.get(chat.id).pass_call(call, caller)))
        try:
            with self._busy(chat):
                await asyncio.wait([task])
        finally:
            task.cancel()
        if (passed := unless_stopped(task)).result.status != "ok":
            raise refusal(passed, caller)
        if isinstance(tool, WritingTool):
            chat.pending_writes.add(tool.key, call.id)
        # Some of those are the agent's own questions to its user, and its plan mode is the user's wish too.
        is_internal = isinstance(tool, OtherAgentTool) and tool.is_internal
        if is_internal or (payload.permission_mode == "plan" and passed.result.effects):
            return b""
        chat.allowed.append(_digest(agent, payload.tool_name, payload.tool_input))
        return allowing() if agent.takes_plain_allow else b""

    async def _command(self, agent: Agent, chat: _Chat, payload: HookPayload, environment: Mapping[str, str]) -> bytes:
        ticket = shell.ticket_for(agent, payload, chat.id, chat.turn)
        ticket = ticket._replace(folder=os.path.realpath(ticket.folder))
        if await self._will_ask(ticket, environment):
            with self._busy(chat):
                await self._start(ticket, environment).prepare()
        self._tickets.add(ticket)
        changed = shell.rewritten(agent, payload, ticket)
        chat.allowed.append(_digest(agent, payload.tool_name, changed))
        return allowing(changed)

    async def _will_ask(self, ticket: Ticket, environment: Mapping[str, str]) -> bool:
        """This only settles whether it is planned in the hook, or when the command comes."""
        conversation = self._store.conversations.get(ticket.conversation)
        backend = (await self._workspaces.containment()).backend

        def verdict() -> str:
            preview = DryRun(workspace_of(self._store, conversation.id), backend, environment, self._catalogue.tools)
            return preview.of(shell.from_the_root(ticket, conversation.workspace), conversation.yolo).verdict

        return await asyncio.to_thread(verdict) in ("ask", "refuse")

    def _start(self, ticket: Ticket, environment: Mapping[str, str]) -> TicketedCommand:
        id = ticket.conversation
        workspace, caller = self._store.conversations.get(id).workspace, self._caller(id, ticket.turn, environment)
        started = TicketedCommand(self._bus, self._sessions.get(id), workspace, ticket, caller)
        self._commands[ticket.id] = started
        self._chat(id).track(started.task)
        started.task.add_done_callback(lambda _: None if started.is_redeemed.is_set() else self._forget(started))
        return started

    def _forget(self, held: TicketedCommand) -> None:
        if self._commands.get(held.ticket.id) is held:
            del self._commands[held.ticket.id]

    async def _follow(self, command: Follow) -> bytes:
        running = self._commands.get(command.ticket.decode(errors="replace"))
        return await running.relay.take() if running else b""

    async def _redeem(self, command: Redeem) -> bytes:
        id = command.ticket.decode(errors="replace")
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
            await chat.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(chat.cancel() for chat in self._chats.values()))


def _project(agent: Agent, hook: Hook) -> str:
    return read_environment(hook.environment).get(agent.project_variable, "")


def _workspace_for(project: str, payload: HookPayload) -> str | None:
    """None for a folder that cannot be one, such as the home folder: then every change there is outside it."""
    for folder in (project, payload.cwd):
        if os.path.isabs(folder) and Path(payload.cwd).is_relative_to(folder):
            with contextlib.suppress(YologateError):
                return str(checked_folder(folder))
    if not os.path.isabs(payload.cwd) or not os.path.isdir(payload.cwd):
        raise YologateError(tr("The workspace {path} is not a folder.", path=payload.cwd))
    return None
