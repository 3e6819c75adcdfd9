"""How desktop control joins the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.desktop.settings import DesktopSettings
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature, WindowExtension

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.tools.catalogue import ToolGroup


class DesktopFeature(Feature):
    settings = DesktopSettings

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.desktop.service import DesktopControl

        return [DesktopControl()]

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.desktop.tools import GROUP

        return [GROUP]

    def window_extensions(self) -> Sequence[WindowExtension]:
        from yologate.features.desktop.settings_card import DesktopCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("tools", DesktopCard)]
