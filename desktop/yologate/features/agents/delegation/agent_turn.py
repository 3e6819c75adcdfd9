"""One turn of an agent. Its processes last as long as the turn, so nothing of it acts unwatched or holds memory."""

import asyncio
import os
from pathlib import Path

from acp import RequestError

from yologate.conversation.wait_notices import WaitNotice
from yologate.features.agents.delegation.acp_client import AcpClient
from yologate.features.agents.delegation.adapters import AcpAdapter
from yologate.features.agents.delegation.agent_replies import AgentReplies
from yologate.features.agents.delegation.store import DelegationStore
from yologate.features.agents.guard.service import AgentGuard
from yologate.platform.processes import child_environment
from yologate.platform.threads import finished
from yologate.policy.writable_code import WritableCode, launch_folder
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice
from yologate.runtime.core import Core
from yologate.sandbox.uncontained.json_lines_process import JsonLinesProcess
from yologate.sandbox.uncontained.rate_limit import RateLimit
from yologate.text.error_messages import explained
from yologate.text.formatting import visible
from yologate.text.translation import tr
from yologate.workspace.redaction import MIN_LENGTH, Redactor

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
    def __init__(self, core: Core, conversation: str, adapter: AcpAdapter) -> None:
        self._core, self._adapter = core, adapter
        self._conversation = core.store.conversations.get(conversation)
        self._stored = DelegationStore(core.store.database)
        self._replies = AgentReplies(core.bus, conversation, adapter.title)
        self._process = JsonLinesProcess(RateLimit())

    def _notice(self, text: str) -> None:
        self._core.bus.keep(Notice(text, conversation=self._conversation.id))

    async def perform(self, task: str) -> str:
        """Gives the agent's last message."""
        adapter, store = self._adapter, self._core.store
        program, environment = await asyncio.to_thread(lambda: adapter.locate(WritableCode(store)))
        self._binding = binding = self._core.services.service(AgentGuard).bind(adapter.name, self._conversation.id)
        self._client = client = AcpClient(self._process, binding.was_allowed)
        grace: float = HURRIED_SECONDS
        try:
            try:
                variables = adapter.variables(binding.settings, Path(self._conversation.workspace))
                await self._process.start([program], environment | variables | binding.environment, launch_folder())
                starting = tr("Starting {model} on this computer.", model=adapter.title)
                with WaitNotice(self._core.bus, self._conversation.id, lambda: starting):
                    async with asyncio.timeout(START_SECONDS):
                        is_resumed = await self._prepare()
                task += "" if is_resumed else await self._guidance()
                self._stored.keep_session(self._conversation, adapter.name, client.session)
                # With a slash first, the adapter would take it for a command of its own, such as /logout.
                reason = await client.prompt(f"Task: {task}" if task.lstrip().startswith("/") else task, self._replies)
                grace = GRACE_SECONDS
            finally:
                await finished(self._end(grace))
        except (RequestError, OSError) as error:
            raise YologateError(self._explained(error)) from None
        if reason != "end_turn":
            self._notice(tr("{agent} ended its turn early ({reason}).", agent=adapter.title, reason=reason))
        return self._replies.last

    async def _guidance(self) -> str:
        try:
            return await asyncio.to_thread(self._adapter.guidance, self._conversation.workspace)
        except (YologateError, OSError) as error:
            self._notice(explained(error))
            return ""

    async def _prepare(self) -> bool:
        """Whether it has resumed an earlier session."""
        adapter, client = self._adapter, self._client
        await client.initialise()
        earlier = self._stored.session(self._conversation, adapter.name)
        await self._open(earlier)
        await client.set_mode(adapter.strict_mode)
        await client.prompt(self._binding.probe)
        if not self._binding.is_live:
            raise YologateError(
                tr(
                    "{agent} did not call Yologate's hook, so it was not given the task. "
                    "Its own settings, or your organisation's, may switch hooks off.",
                    agent=adapter.title,
                )
            )
        await client.set_mode(adapter.working_mode)
        return client.session == earlier

    async def _open(self, earlier: str) -> None:
        workspace = self._conversation.workspace
        options = self._adapter.session_options(self._binding.settings, self._conversation.title)
        try:
            await self._client.open(workspace, options, earlier)
        except RequestError as error:
            if not earlier or error.code == _SIGNED_OUT:
                raise
            await self._client.open(workspace, options)
            self._notice(tr("{agent} could not resume its session, so it starts afresh.", agent=self._adapter.title))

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
        adapter = self._adapter
        if isinstance(error, TimeoutError):
            return tr("{agent} did not start within {seconds} seconds.", agent=adapter.title, seconds=START_SECONDS)
        if isinstance(error, RequestError) and error.code == _SIGNED_OUT:
            return tr(
                "{agent} is not signed in. Run `{command}` in a terminal on this computer, then send the task again.",
                agent=adapter.title,
                command=adapter.sign_in,
            )
        cause = f"{error} {error.data or ''}" if isinstance(error, RequestError) else self._process.stderr or str(error)
        failed = tr("{agent} failed: {cause}", agent=adapter.title, cause=_without_keys(cause))
        is_broken = isinstance(error, OSError) and not self._client.session
        return f"{failed}\n{adapter.how_to_install()}" if is_broken else failed
