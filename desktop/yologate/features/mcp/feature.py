"""How MCP servers join the app."""

from typing import TYPE_CHECKING

from yologate.features.mcp import commands
from yologate.features.mcp.tables import TABLES
from yologate.runtime.feature import CliCommands, Feature, Services, ToolGroups, WindowExtensions

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.sandbox.backend import Backend


class McpFeature(Feature):
    commands = commands
    tables = TABLES

    def services(self, core: "Core") -> Services:
        from yologate.features.mcp.containment import Containment
        from yologate.features.mcp.service import McpServers

        async def backend() -> "Backend":
            return (await core.workspaces.containment("snapshot")).backend

        return [McpServers(core.store, core.bus, Containment(backend, lambda: core.services.own_ports))]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.mcp.tools import GROUP

        return [GROUP]

    def cli_commands(self) -> CliCommands:
        from yologate.features.mcp.cli import mcp

        return [mcp]

    def window_extensions(self) -> WindowExtensions:
        from yologate.features.mcp.settings_card import McpCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("agents", McpCard)]
