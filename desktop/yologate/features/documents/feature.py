"""How documents join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.protocol.service import Service
from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.tools.catalogue import ToolGroup


class DocumentsFeature(Feature):
    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.documents.service import DocumentService

        return [DocumentService()]

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.documents.tools import GROUP

        return [GROUP]
