"""How MCP servers join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.mcp import commands
from yologate.features.mcp.tables import TABLES
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature, WindowExtension

if TYPE_CHECKING:
    import click

    from yologate.runtime.core import Core
    from yologate.tools.catalogue import ToolGroup


class McpFeature(Feature):
    commands = commands
    tables = TABLES

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.mcp.service import McpServers

        return [McpServers(core.store, core.bus)]

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.mcp.tools import GROUP

        return [GROUP]

    def cli_commands(self) -> Sequence[click.Command]:
        from yologate.features.mcp.cli import mcp

        return [mcp]

    def window_extensions(self) -> Sequence[WindowExtension]:
        from yologate.features.mcp.settings_card import McpCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("agents", McpCard)]
