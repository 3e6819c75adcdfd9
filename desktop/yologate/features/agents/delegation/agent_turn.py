"""One turn of an agent. Its processes last as long as the turn, so nothing of it acts unwatched or holds memory."""

import asyncio
import os
from pathlib import Path

from acp import RequestError

from yologate.approval.event_bus import EventBus
from yologate.conversation.wait_notices import WaitNotice
from yologate.features.agents.agent import Agent
from yologate.features.agents.delegation.acp_client import AcpClient
from yologate.features.agents.delegation.adapters import how_to_install, locate, project_instructions
from yologate.features.agents.delegation.agent_replies import AgentReplies
from yologate.features.agents.delegation.store import DelegationStore
from yologate.features.agents.guard.hook_handler import HookHandler
from yologate.platform.processes import child_environment
from yologate.platform.threads import finished
from yologate.policy.folders import workspace_of
from yologate.policy.writable_code import WritableCode, launch_folder
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice
from yologate.sandbox.uncontained.json_lines_process import JsonLinesProcess
from yologate.sandbox.uncontained.rate_limit import RateLimit
from yologate.store.store import Store
from yologate.text.error_messages import explained
from yologate.text.formatting import visible
from yologate.text.translation import tr
from yologate.workspace.redaction import Redactor
from yologate.workspace.secret_values import MIN_LENGTH

START_SECONDS = 90
# For it to save its session: after a whole turn, and after Stop.
GRACE_SECONDS, HURRIED_SECONDS = 3, 0.5
MAX_CAUSE = 600

_SIGNED_OUT = RequestError.auth_required().code


def _without_keys(text: str) -> str:
    harmless = child_environment(os.environ)
    keys = [value for name, value in os.environ.items() if name not in harmless and len(value) >= MIN_LENGTH]
    return visible(Redactor({key: [] for key in keys if not os.path.isabs(key)}).redact(text).strip()[-MAX_CAUSE:])


class AgentTurn:
    def __init__(self, store: Store, bus: EventBus, hooks: HookHandler, conversation: str, agent: Agent) -> None:
        self._store, self._bus, self._hooks, self._agent = store, bus, hooks, agent
        self._conversation = store.conversations.get(conversation)
        self._stored = DelegationStore(store.database)
        self._replies = AgentReplies(bus, conversation, agent.title)
        self._process = JsonLinesProcess(RateLimit())

    def _notice(self, text: str) -> None:
        self._bus.keep(Notice(text, conversation=self._conversation.id))

    async def perform(self, task: str) -> str:
        """Gives the agent's last message."""
        agent = self._agent
        program, environment = await asyncio.to_thread(lambda: locate(agent, WritableCode(self._store)))
        self._binding = binding = self._hooks.bind(self._conversation.id)
        self._client = client = AcpClient(self._process, binding.allowed)
        grace: float = HURRIED_SECONDS
        try:
            try:
                variables = agent.adapter_variables(binding.token, Path(self._conversation.workspace))
                await self._process.start([program], environment | variables | binding.environment, launch_folder())
                starting = tr("Starting {model} on this computer.", model=agent.title)
                with WaitNotice(self._bus, self._conversation.id, lambda: starting):
                    async with asyncio.timeout(START_SECONDS):
                        is_resumed = await self._prepare()
                task += "" if is_resumed else await self._instructions()
                if folders := self._conversation.folders:
                    task += f"\n\n[You also work in these folders: {', '.join(folders)}]"
                if news := self._store.facts(self._conversation.id).take_for_agent():
                    task = f"{news}\n\n{task}"
                self._stored.keep_session(self._conversation, agent.name, client.session)
                # With a slash first, the adapter would take it for a command of its own, such as /logout.
                reason = await client.prompt(f"Task: {task}" if task.lstrip().startswith("/") else task, self._replies)
                grace = GRACE_SECONDS
            finally:
                await finished(self._end(grace))
        except (RequestError, OSError) as error:
            raise YologateError(self._explained(error)) from None
        if reason != "end_turn":
            self._notice(tr("{agent} ended its turn early ({reason}).", agent=agent.title, reason=reason))
        return self._replies.last

    async def _instructions(self) -> str:
        try:
            workspace = await asyncio.to_thread(workspace_of, self._store, self._conversation.id)
            return await asyncio.to_thread(project_instructions, self._agent, workspace)
        except (YologateError, OSError) as error:
            self._notice(explained(error))
            return ""

    async def _prepare(self) -> bool:
        """Whether it has resumed an earlier session."""
        agent, client = self._agent, self._client
        await client.initialise()
        earlier = self._stored.session(self._conversation, agent.name)
        await self._open(earlier)
        await client.set_mode(agent.strict_mode)
        await client.prompt(self._binding.probe)
        if not self._binding.is_live:
            raise YologateError(
                tr(
                    "{agent} did not call Yologate's hook, so it was not given the task. "
                    "Its own settings, or your organisation's, may switch hooks off.",
                    agent=agent.title,
                )
            )
        await client.set_mode(agent.working_mode)
        return client.session == earlier

    async def _open(self, earlier: str) -> None:
        workspace = self._conversation.workspace
        options = self._agent.session_options(self._binding.token, self._conversation.title)
        try:
            await self._client.open(workspace, options, earlier)
        except RequestError as error:
            if not earlier or error.code == _SIGNED_OUT:
                raise
            await self._client.open(workspace, options)
            self._notice(tr("{agent} could not resume its session, so it starts afresh.", agent=self._agent.title))

    async def _end(self, grace: float) -> None:
        try:
            if grace == HURRIED_SECONDS and self._client.session:
                await self._client.cancel()
            await self._binding.close()
            self._replies.finish()
        finally:
            await self._process.end(grace)
            await self._client.close()

    def _explained(self, error: RequestError | OSError) -> str:
        agent = self._agent
        if isinstance(error, TimeoutError):
            return tr("{agent} did not start within {seconds} seconds.", agent=agent.title, seconds=START_SECONDS)
        if isinstance(error, RequestError) and error.code == _SIGNED_OUT:
            return tr(
                "{agent} is not signed in. Run `{command}` in a terminal on this computer, then send the task again.",
                agent=agent.title,
                command=agent.sign_in,
            )
        cause = f"{error} {error.data or ''}" if isinstance(error, RequestError) else self._process.stderr or str(error)
        failed = tr("{agent} failed: {cause}", agent=agent.title, cause=_without_keys(cause))
        is_broken = isinstance(error, OSError) and not self._client.session
        return f"{failed}\n{how_to_install(agent)}" if is_broken else failed
