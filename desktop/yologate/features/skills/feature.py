"""How skills join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    from yologate.tools.catalogue import ToolGroup


class SkillsFeature(Feature):
    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.skills.tools import GROUP

        return [GROUP]
