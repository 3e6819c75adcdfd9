"""Puts our hooks in an agent's settings, takes them out, and tells whether they would run."""

import asyncio
import os
import threading
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.features.agents.agent import Agent
from yologate.features.agents.commands import AgentState, ConnectAgent, ListAgents
from yologate.features.agents.hooks.settings_files import HookFile, errors_about
from yologate.features.agents.registry import agent_named, load_agents
from yologate.policy.writable_code import WritableCode
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed
from yologate.protocol.service import Handlers, Service
from yologate.store.store import Store
from yologate.text.translation import tr

C = TypeVar("C", ListAgents, ConnectAgent)

_lock = threading.Lock()


class HookInstaller(Service):
    def __init__(self, store: Store, bus: EventBus) -> None:
        self._store, self._bus = store, bus

    def handlers(self) -> Handlers:
        return {
            ListAgents: lambda it: asyncio.to_thread(lambda: states(self._off_workspaces(it))),
            ConnectAgent: self._connect,
        }

    async def _connect(self, command: ConnectAgent) -> AgentState:
        state = await asyncio.to_thread(lambda: connect(self._off_workspaces(command)))
        self._bus.publish(Changed("agents"))
        return state

    def _off_workspaces(self, command: C) -> C:
        """The agent's program is run to check it, so it must not be one that the agent could have written."""
        path = WritableCode(self._store).search_path(command.environment.get("PATH", os.environ.get("PATH", "")))
        return replace(command, environment=command.environment | {"PATH": path or os.defpath})


def _environment(command: ListAgents | ConnectAgent) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **command.environment}.items() if value}


def _state(agent: Agent, command: ListAgents | ConnectAgent) -> AgentState:
    environment, project = _environment(command), Path(command.folder) if command.folder else None
    home, connected = agent.home(environment), False
    path = home / agent.user_files[0]
    problems: list[str] = []
    try:
        hooks = HookFile(path)
        if connected := bool(hooks.ours()):
            if {it.event: it.group for it in hooks.ours()} != agent.hook_groups():
                problems.append(tr("The hook was changed, or is that of another installation. Connect again."))
            with errors_about(home):
                problems += agent.problems(home, hooks, project, environment)
    except YologateError as error:
        problems.append(str(error))
    return AgentState(agent.name, home.is_dir(), connected, str(path), problems)


def states(command: ListAgents) -> list[AgentState]:
    return [_state(agent, command) for agent in load_agents().values()]


def connect(command: ConnectAgent) -> AgentState:
    agent = agent_named(command.agent)
    home = agent.home(_environment(command))
    with _lock:
        before, after = HookFile(home / agent.user_files[0]), HookFile(home / agent.user_files[0])
        after.set_ours(agent.hook_groups() if command.connected else {})
        agent.save_hooks(home, before, after)
    return _state(agent, command)
