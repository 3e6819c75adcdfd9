"""Takes each event from an agent's hook, and each command that comes with a ticket."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from yologate.approval.call import PendingCall
from yologate.approval.call_context import Caller
from yologate.approval.dry_run import DryRun
from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.conversation.modes import Modes
from yologate.conversation.opening import add_conversation, move_conversation
from yologate.conversation.service_host import ServiceHost
from yologate.conversation.sessions import Sessions
from yologate.features.agents.agent import Agent
from yologate.features.agents.commands import Follow, Hook, Redeem
from yologate.features.agents.guard import shell
from yologate.features.agents.guard.agent_chat import AgentChat, call_digest, project_of, workspace_for
from yologate.features.agents.guard.binding import RUN_VARIABLE, AgentBinding
from yologate.features.agents.guard.own_folders import take_in_own_folders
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
from yologate.features.agents.registry import agent_named, load_agents
from yologate.features.agents.shell_definitions import ShellDefinitions
from yologate.features.agents.tools.writing import WritingTool
from yologate.policy.folders import workspace_of
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Handlers, Service
from yologate.store.parked import Origin
from yologate.store.store import Store
from yologate.text.error_messages import explained, unless_stopped
from yologate.text.translation import tr
from yologate.tools.catalogue import Catalogue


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
        self._chats: dict[str, AgentChat] = {}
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
        chat.shell_environment = chat.shell_environment if chat.agent is agent else None
        chat.agent = agent
        match payload.hook_event_name:
            case "PreToolUse":
                answer = await self._answer_call(agent, chat, payload, environment, binding)
                return self._with_news(chat, payload, answer)
            case "UserPromptSubmit":
                return self._prompt(agent, hook, chat, payload, binding)
            case "PermissionRequest":
                digest = call_digest(agent, payload.tool_name, payload.tool_input)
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

    def _chat(self, id: str) -> AgentChat:
        if id not in self._chats:
            self._chats[id] = AgentChat(id, PendingWrites(self._store, self._bus, self._workspaces, id))
        return self._chats[id]

    def _own_chat(self, agent: Agent, hook: Hook, payload: HookPayload) -> AgentChat:
        # One that a guarded agent has started never shares a mode with it, whatever session it names.
        id = f"{hook.agent}-{'nested-' if hook.is_nested else ''}{payload.session_id}"
        if not self._store.conversations.find(id):
            add_conversation(self._store, self._bus, id, workspace_for(project_of(agent, hook), payload), agent.title)
        return self._chat(id)

    def _prompt(
        self, agent: Agent, hook: Hook, chat: AgentChat, payload: HookPayload, binding: AgentBinding | None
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
        self._move_to_its_folder(chat, project_of(agent, hook) or payload.cwd)
        answer, is_work = self._prompts.handle(agent, chat.id, payload.prompt)
        if is_work:
            chat.is_in_turn, chat.turn = True, secrets.token_hex(6)
        return self._with_news(chat, payload, answer) if is_work else answer

    def _with_news(self, chat: AgentChat, payload: HookPayload, answer: bytes) -> bytes:
        """What has become of its parked requests. A delegated agent has that with its task."""
        news = "" if chat.is_delegated or payload.agent_id else self._store.facts(chat.id).take_for_agent()
        return with_context(answer, payload.hook_event_name, news) if news else answer

    def _move_to_its_folder(self, chat: AgentChat, folder: str) -> None:
        """A chat can be resumed from anywhere."""
        workspace = self._store.conversations.get(chat.id).workspace
        if os.path.isabs(folder) and not Path(os.path.realpath(folder)).is_relative_to(workspace):
            with contextlib.suppress(YologateError):
                move_conversation(self._store, self._bus, chat.id, folder)

    async def _end_turn(self, chat: AgentChat, payload: HookPayload) -> None:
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
    def _busy(self, chat: AgentChat, is_over: asyncio.Event | None = None) -> Iterator[None]:
        """So that the conversation shows as busy, and offers Stop."""
        is_over = is_over or asyncio.Event()
        if not chat.is_delegated:
            self._sessions.get(chat.id).enqueue(is_over.wait)
        try:
            yield
        finally:
            is_over.set()

    async def _answer_call(
        self,
        agent: Agent,
        chat: AgentChat,
        payload: HookPayload,
        environment: Mapping[str, str],
        binding: AgentBinding | None,
    ) -> bytes:
        try:
            if not payload.tool_name or payload.tool_input is None:
                raise YologateError(tr("The hook's input names no tool call."))
            if await asyncio.to_thread(take_in_own_folders, self._store, chat.id, agent, payload, environment):
                self._bus.relist(chat.id)
            if not payload.agent_id:
                await self._keep_left_commands(chat)
            is_shell = agent.is_shell(payload.tool_name, payload.tool_input) and not payload.tool_target_is_remote
            answer = await (self._command if is_shell else self._call)(agent, chat, payload, environment)
        except Exception as error:
            return denying(explained(error).encode(errors="backslashreplace").decode())
        if binding:
            binding.allowed.add(payload.tool_use_id or "")
        return answer

    async def _keep_left_commands(self, chat: AgentChat) -> None:
        """Codex starts a server as any other command, and just goes on to its next call."""
        for held in [it for it in self._commands.values() if it.ticket.conversation == chat.id and it.is_left_running]:
            if not await asyncio.to_thread(self._has_servers, chat.id) and held.is_left_running:
                await held.start_again_in_background()

    def _has_servers(self, id: str) -> bool:
        """Whether a command may have made a request with no question, which it must not make twice."""
        from yologate.sandbox.backend_choice import has_background

        permissions = self._store.permissions.of(self._store.conversations.get(id).workspace)
        return any(it.kind == "service" for it in permissions) or has_background(workspace_of(self._store, id))

    async def _call(self, agent: Agent, chat: AgentChat, payload: HookPayload, environment: Mapping[str, str]) -> bytes:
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
        chat.allowed.append(call_digest(agent, payload.tool_name, payload.tool_input))
        return allowing() if agent.takes_plain_allow else b""

    async def _command(
        self, agent: Agent, chat: AgentChat, payload: HookPayload, environment: Mapping[str, str]
    ) -> bytes:
        ticket = shell.ticket_for(agent, payload, chat.id, chat.turn)
        ticket = ticket._replace(folder=os.path.realpath(ticket.folder))
        environment = chat.shell_environment or agent.shell_environment(payload.session_id, environment)
        definitions = await asyncio.to_thread(agent.shell_definitions, environment)
        if await self._will_ask(ticket, environment, definitions):
            with self._busy(chat):
                await self._start(ticket, environment, definitions).prepare()
        self._tickets.add(ticket)
        changed = shell.rewritten(agent, payload, ticket)
        chat.allowed.append(call_digest(agent, payload.tool_name, changed))
        return allowing(changed)

    async def _will_ask(self, ticket: Ticket, environment: Mapping[str, str], definitions: ShellDefinitions) -> bool:
        """This only settles whether it is planned in the hook, or when the command comes."""
        conversation = self._store.conversations.get(ticket.conversation)
        backend = (await self._workspaces.containment()).backend

        def verdict() -> str:
            preview = DryRun(workspace_of(self._store, conversation.id), backend, environment, self._catalogue.tools)
            command = definitions.users_for(ticket.command) + shell.from_the_root(ticket, conversation.workspace)
            return preview.of(command, conversation.yolo).verdict

        return await asyncio.to_thread(verdict) in ("ask", "refuse")

    def _start(self, ticket: Ticket, environment: Mapping[str, str], definitions: ShellDefinitions) -> TicketedCommand:
        id = ticket.conversation
        workspace, caller = self._store.conversations.get(id).workspace, self._caller(id, ticket.turn, environment)
        started = TicketedCommand(self._bus, self._sessions.get(id), workspace, ticket, caller, definitions)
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
        chat = self._chat(ticket.conversation)
        environment = chat.shell_environment = read_environment(command.environment)
        # With no app, the hook was served by another process.
        agent = chat.agent or load_agents().get(chat.id.partition("-")[0])
        definitions = agent.shell_definitions(environment) if agent else ShellDefinitions()
        if not (held := self._commands.get(id)) or held.task.cancelling():
            held = self._start(ticket, environment, definitions)
        held.use(definitions)
        try:
            with contextlib.nullcontext() if ticket.background else self._busy(chat, held.is_left):
                return await held.redeem()
        finally:
            self._forget(held)

    async def stop(self, conversation: str) -> None:
        if chat := self._chats.get(conversation):
            self._tickets.void(conversation)
            await chat.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(chat.cancel() for chat in self._chats.values()))
