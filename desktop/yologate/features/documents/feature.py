"""How documents join the app."""

from typing import TYPE_CHECKING

from yologate.runtime.feature import Feature, Services, ToolGroups

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class DocumentsFeature(Feature):
    def services(self, core: "Core") -> Services:
        from yologate.features.documents.service import DocumentService

        return [DocumentService()]

    def tool_groups(self) -> ToolGroups:
        from yologate.features.documents.tools import GROUP

        return [GROUP]
