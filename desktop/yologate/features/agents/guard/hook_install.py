"""Puts our hooks in an agent's settings, takes them out, and tells whether they would run."""

import os
import sys
import threading
from pathlib import Path

from yologate.features.agents.claude import agent as claude
from yologate.features.agents.codex import agent as codex
from yologate.features.agents.commands import AGENT_TITLES, AgentName, AgentState, ConnectAgent, ListAgents
from yologate.features.agents.guard.protected_files import agent_home
from yologate.features.agents.hooks.command_lines import HOOK_FILES, hook_groups
from yologate.features.agents.hooks.settings_files import HookFile, errors_about
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_SETTINGS = {"claude": claude, "codex": codex}
_lock = threading.Lock()


def _environment(command: ListAgents | ConnectAgent) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **command.environment}.items() if value}


def _state(agent: AgentName, command: ListAgents | ConnectAgent) -> AgentState:
    settings, connected = _SETTINGS[agent], False
    environment, project = _environment(command), Path(command.folder) if command.folder else None
    home = agent_home(agent, environment)
    path = home / HOOK_FILES[agent]
    problems: list[str] = []
    try:
        hooks = HookFile(path)
        if connected := bool(hooks.ours()):
            if {it.event: it.group for it in hooks.ours()} != hook_groups(agent):
                problems.append(tr("The hook was changed, or is that of another installation. Connect again."))
            with errors_about(home):
                problems += settings.problems(home, hooks, project, environment)
    except YologateError as error:
        problems.append(str(error))
    return AgentState(agent, home.is_dir(), connected, str(path), problems)


def states(command: ListAgents) -> list[AgentState]:
    return [_state(agent, command) for agent in AGENT_TITLES]


def connect(command: ConnectAgent) -> AgentState:
    agent, settings = command.agent, _SETTINGS[command.agent]
    if agent == "codex" and command.connected and sys.platform == "win32":
        raise YologateError(tr("On Windows, Codex can be guarded only inside WSL."))
    home = agent_home(agent, _environment(command))
    with _lock:
        before, after = HookFile(home / HOOK_FILES[agent]), HookFile(home / HOOK_FILES[agent])
        after.set_ours(hook_groups(agent) if command.connected else {})
        settings.arrange(home, before, after)
    return _state(agent, command)
