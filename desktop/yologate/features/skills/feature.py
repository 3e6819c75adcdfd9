"""How skills join the app."""

from typing import TYPE_CHECKING

from yologate.runtime.feature import Feature, Services, ToolGroups

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class SkillsFeature(Feature):
    def services(self, core: "Core") -> Services:
        from yologate.features.skills.service import SkillService

        return [SkillService()]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.skills.tools import GROUP

        return [GROUP]
