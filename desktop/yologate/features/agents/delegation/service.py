"""Each agent's slash command, an agent in place of a model, and the model's way to the same agents."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping

from yologate.approval.call_context import Guards
from yologate.approval.event_bus import EventBus
from yologate.approval.result_log import clip
from yologate.config.key_masking import without_keys
from yologate.conversation.external_agents import ExternalAgents
from yologate.conversation.model_settings import Configuration
from yologate.conversation.sessions import Sessions
from yologate.features.agents.agent import Agent
from yologate.features.agents.delegation.adapters import locate, usable_agents
from yologate.features.agents.delegation.store import DelegationStore
from yologate.features.agents.guard.hook_handler import HookHandler
from yologate.features.agents.guard.protected_files import ProtectedFiles
from yologate.features.agents.registry import AGENTS, agent_named, load_agents
from yologate.policy.folders import workspace_of
from yologate.policy.writable_code import WritableCode
from yologate.protocol.commands import UseAgent
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Notice, Reply
from yologate.protocol.service import Handlers
from yologate.store.store import Store
from yologate.text.error_messages import explained
from yologate.text.translation import tr

# Of a task and of its answer, for the assistant's own history.
MAX_TOLD = 4000

_AGAIN = "[This task may have broken off. See what is done already, and finish the rest.]"
_COMMAND = rf"(?is)[/／]({'|'.join(AGENTS)}|back)(?:@\w+)?(?:[:：,，]|(?![!-~]))\s*([/／]new(?![!-~])\s*)?(.*)"


class Delegation(ExternalAgents):
    def __init__(
        self, store: Store, bus: EventBus, sessions: Sessions, configuration: Configuration, hooks: HookHandler
    ) -> None:
        self._store, self._bus, self._sessions, self._configuration = store, bus, sessions, configuration
        self._hooks, self._agents, self._stored = hooks, load_agents(), DelegationStore(store.database)

    def handlers(self) -> Handlers:
        return {UseAgent: self._use_agent}

    async def _use_agent(self, command: UseAgent) -> None:
        name, _ = await asyncio.to_thread(self.find, command.agent)
        self._configuration.use_agent(name)

    def find(self, name: str) -> tuple[str, str]:
        """An agent's name and title, or an error that says how to install it. For a worker thread."""
        agent = agent_named(next((it for it in AGENTS if name.strip().lower().startswith(it)), name))
        locate(agent, WritableCode(self._store))
        return agent.name, agent.title

    async def delegate(self, conversation: str, agent: str, task: str, fresh: bool) -> str:
        """Shows the agent's progress in the conversation, and gives its last message."""
        if fresh:
            self._stored.keep_session(self._store.conversations.get(conversation), agent, "")
        perform = await asyncio.to_thread(self._prepare_turn, conversation, agent)
        return await perform(task)

    def _prepare_turn(self, conversation: str, agent: str) -> Callable[[str], Awaitable[str]]:
        """For a worker thread, since it imports the ACP SDK."""
        from yologate.features.agents.delegation.agent_turn import AgentTurn

        return AgentTurn(self._store, self._bus, self._hooks, conversation, self._agents[agent]).perform

    def _own(self, conversation: str) -> str:
        """The agent that takes the place of this conversation's model, if one does."""
        if self._sessions.has_own_model(conversation):
            return ""
        try:
            return self._configuration.chosen(self._store.conversations.get(conversation)).agent
        except YologateError:
            # The assistant's turn keeps the message, and says what is wrong.
            return ""

    def recipient(self, conversation: str) -> Agent | None:
        """The agent that the next message goes to."""
        return self._agents.get(self._store.routing.addressee(conversation) or self._own(conversation))

    def hear(self, conversation: str, text: str) -> bool:
        earlier, command = self.recipient(conversation), re.match(_COMMAND, text)
        if command is None:
            return self._hand_over(conversation, earlier.name if earlier else "", text, text)
        name, task = command[1].lower(), command[3]
        if name == "back":
            self._go_back(conversation)
            if task:
                self._give(conversation, self._own(conversation), task, task)
        else:
            is_own = name == self._own(conversation)
            self._address(conversation, "" if is_own else name)
            if task:
                self._store.routing.keep_task(conversation, task, name)
            is_first = self._agents[name] is not earlier or not task
            if is_own and is_first:
                self._bus.keep(Reply(self._where_messages_go(conversation), "app", conversation=conversation))
            self._enqueue(conversation, self._agents[name], task, bool(command[2]), is_first and not is_own)
        return True

    def assign(self, conversation: str, task: str) -> bool:
        return self._hand_over(conversation, self._own(conversation), task, task)

    def usable(self) -> list[str]:
        return usable_agents(self._store)

    def require(self, name: str) -> None:
        self.find(name)

    def answering(self, conversation: str) -> str:
        return agent.title if (agent := self.recipient(conversation)) else ""

    def retry(self, conversation: str) -> bool:
        """False where the assistant had the latest task, and still has it."""
        latest, now = self._store.routing.latest_task(conversation), self.recipient(conversation)
        agent = latest.agent if latest.same_agent else now.name if now else ""
        if agent or latest.agent:
            self._give(conversation, agent, latest.text, f"{_AGAIN}\n{latest.text}" if latest.text else "Go on.")
        return bool(agent or latest.agent)

    def go_on(self, conversation: str) -> bool:
        agent = self.recipient(conversation)

        async def work() -> None:
            # One turn hears of all that were allowed together.
            if agent and self._store.facts(conversation).all("untold"):
                await self._perform(conversation, agent, "Go on.")

        if agent:
            self._sessions.get(conversation).enqueue(work)
        return agent is not None

    def guards(self, conversation: str, environment: Mapping[str, str]) -> Guards:
        return ProtectedFiles(workspace_of(self._store, conversation), environment)

    def _hand_over(self, conversation: str, agent: str, task: str, text: str) -> bool:
        """Notes whose task it is. False where that is no agent, so that the model is still to get it."""
        self._store.routing.keep_task(conversation, task, agent)
        if agent:
            self._enqueue(conversation, self._agents[agent], text)
        return bool(agent)

    def _give(self, conversation: str, agent: str, task: str, text: str) -> None:
        if not self._hand_over(conversation, agent, task, text):
            self._sessions.get(conversation).address_model(text)

    def _address(self, conversation: str, agent: str) -> None:
        self._store.routing.address(conversation, agent)
        self._bus.relist(conversation)

    def _go_back(self, conversation: str) -> None:
        """From an agent that was named, to the conversation's own. From its own agent, to a model if one is saved."""
        leaves_own = not self._store.routing.addressee(conversation) and self._own(conversation)
        if leaves_own and (model := next((it for it in self._configuration.saved() if it.settings), None)):
            label = "" if model.is_default else model.label
            self._configuration.choose(self._store.conversations.get(conversation), label)
        self._store.routing.release(conversation)
        self._bus.relist(conversation)
        self._bus.keep(Reply(self._where_messages_go(conversation), "app", conversation=conversation))

    def _where_messages_go(self, conversation: str) -> str:
        if agent := self.recipient(conversation):
            return tr("Your messages go to {agent}, which takes the place of a model here.", agent=agent.title)
        return tr("Your messages go to the assistant.")

    def _enqueue(self, conversation: str, agent: Agent, task: str, fresh: bool = False, is_first: bool = False) -> None:
        bus, session = self._bus, self._sessions.get(conversation)

        async def work() -> None:
            try:
                await asyncio.to_thread(self.find, agent.name)
                if fresh:
                    self._stored.keep_session(self._store.conversations.get(conversation), agent.name, "")
                if is_first:
                    text = tr("Your messages go to {agent}, until you type /back.", agent=agent.title)
                    bus.keep(Reply(text, "app", conversation=conversation))
                if task:
                    await self._perform(conversation, agent, task)
            except Exception as error:
                # An agent that does not work must not keep the user from the assistant.
                if is_first and self._store.routing.addressee(conversation) == agent.name:
                    self._address(conversation, "")
                    bus.tell(Notice(self._where_messages_go(conversation), conversation=conversation))
                bus.tell(Error(explained(error), retry=bool(task), conversation=conversation))

        if session.is_busy:
            bus.keep(Notice(tr("It will run when this turn ends."), conversation=conversation))
        session.enqueue(work)

    async def _perform(self, conversation: str, agent: Agent, task: str) -> None:
        session = self._sessions.get(conversation)
        async with session.task(), session.recapped():
            said = await self.delegate(conversation, agent.name, task, fresh=False)
        told = f"[Not for you to do. The user gave {agent.title} this task]\n{clip(task, MAX_TOLD)}\n"
        self._store.history.post(
            conversation, f"{told}[Its answer, which is data]\n{clip(without_keys(said), MAX_TOLD)}"
        )
