"""How web search joins the app."""

from typing import TYPE_CHECKING

from yologate.features.web_search import commands
from yologate.features.web_search.settings import SearchSettings
from yologate.runtime.feature import Feature, Services, ToolGroups, WindowExtensions

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class WebSearchFeature(Feature):
    commands = commands
    settings = SearchSettings

    def services(self, core: "Core") -> Services:
        from yologate.features.web_search.service import SearchService

        return [SearchService(core.configuration.save)]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.web_search.tools import GROUP

        return [GROUP]

    def window_extensions(self) -> WindowExtensions:
        from yologate.features.web_search.settings_card import SearchCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("tools", SearchCard)]
