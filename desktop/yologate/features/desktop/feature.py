"""How desktop control joins the app."""

from typing import TYPE_CHECKING

from yologate.features.desktop.settings import DesktopSettings
from yologate.runtime.feature import Feature, Services, ToolGroups, WindowExtensions

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class DesktopFeature(Feature):
    settings = DesktopSettings

    def services(self, core: "Core") -> Services:
        from yologate.features.desktop.service import DesktopControl

        return [DesktopControl()]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.desktop.tools import GROUP

        return [GROUP]

    def window_extensions(self) -> WindowExtensions:
        from yologate.features.desktop.settings_card import DesktopCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("tools", DesktopCard)]
