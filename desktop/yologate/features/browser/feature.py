"""How the browser joins the app."""

from typing import TYPE_CHECKING

from yologate.features.browser import commands
from yologate.features.browser.settings import BrowserSettings
from yologate.runtime.feature import Feature, Services, ToolGroups, WindowExtensions

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class BrowserFeature(Feature):
    commands = commands
    settings = BrowserSettings

    def services(self, core: "Core") -> Services:
        from yologate.features.browser.service import BrowserService

        return [BrowserService()]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.browser.tools import GROUP

        return [GROUP]

    def window_extensions(self) -> WindowExtensions:
        from yologate.features.browser.settings_card import BrowserCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("tools", BrowserCard)]
