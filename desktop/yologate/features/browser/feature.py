"""How the browser joins the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.browser import commands
from yologate.features.browser.settings import BrowserSettings
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature, WindowExtension

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.tools.catalogue import ToolGroup


class BrowserFeature(Feature):
    commands = commands
    settings = BrowserSettings

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.browser.service import BrowserService

        return [BrowserService()]

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.browser.tools import GROUP

        return [GROUP]

    def window_extensions(self) -> Sequence[WindowExtension]:
        from yologate.features.browser.settings_card import BrowserCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("tools", BrowserCard)]
