"""How guarded agents and delegation join the app."""

from typing import TYPE_CHECKING

from yologate.features.agents import commands
from yologate.features.agents.registry import AGENTS, load_agents
from yologate.features.agents.tables import TABLES
from yologate.protocol.link import Link
from yologate.protocol.records import Check
from yologate.runtime.feature import CliCommands, Feature, Services, ToolGroups, WindowExtensions
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class AgentsFeature(Feature):
    commands = commands
    tables = TABLES
    agents = tuple(AGENTS.values())

    def services(self, core: "Core") -> Services:
        from yologate.features.agents.delegation.service import Delegation
        from yologate.features.agents.guard.hook_handler import HookHandler
        from yologate.features.agents.guard.hook_install import HookInstaller
        from yologate.features.agents.guard.prompts import PromptHandler

        store, bus, sessions = core.store, core.bus, core.sessions
        prompts = PromptHandler(store, bus, core.requests, core.modes)
        hooks = HookHandler(store, bus, sessions, core.modes, core.workspaces, core.services, core.catalogue, prompts)
        return [hooks, HookInstaller(store, bus), Delegation(store, bus, sessions, core.configuration, hooks)]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.agents.delegation.tools import GROUP

        return [GROUP._replace(for_later=[tool for agent in load_agents().values() for tool in agent.tools.values()])]

    def cli_commands(self) -> CliCommands:
        from yologate.features.agents.cli import connect, disconnect, hook

        return [connect, disconnect, hook]

    def terminal_checks(self, link: Link) -> list[Check]:
        from yologate.features.agents.cli import agent_checks

        return agent_checks(link)

    def window_extensions(self) -> WindowExtensions:
        from yologate.features.agents.settings_card import AgentsCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("agents", AgentsCard)]

    def slash_hints(self) -> dict[str, str]:
        return {f"/{it.name}": it.hint() for it in self.agents} | {"/back": tr("Talk to the assistant again")}

    def help_lines(self) -> list[str]:
        return [tr("/claude TASK, /codex TASK: hand a task to that agent. /back: talk to the assistant again")]
