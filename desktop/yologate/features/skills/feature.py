"""How skills join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.protocol.service import Service
from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.tools.catalogue import ToolGroup


class SkillsFeature(Feature):
    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.skills.service import SkillService

        return [SkillService()]

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.skills.tools import GROUP

        return [GROUP]
