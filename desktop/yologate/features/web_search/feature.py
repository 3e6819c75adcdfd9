"""How web search joins the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.web_search import commands
from yologate.features.web_search.settings import SearchSettings
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature, WindowExtension

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.tools.catalogue import ToolGroup


class WebSearchFeature(Feature):
    commands = commands
    settings = SearchSettings

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.web_search.service import SearchService

        return [SearchService(core.configuration.save)]

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.web_search.tools import GROUP

        return [GROUP]

    def window_extensions(self) -> Sequence[WindowExtension]:
        from yologate.features.web_search.settings_card import SearchCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("tools", SearchCard)]
