"""How documents join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    from yologate.tools.catalogue import ToolGroup


class DocumentsFeature(Feature):
    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.documents.tools import GROUP

        return [GROUP]
