"""How the import from CliGate joins the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.cligate import commands
from yologate.features.cligate.tables import TABLES
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    import click

    from yologate.runtime.core import Core


class CligateFeature(Feature):
    commands = commands
    tables = TABLES

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.cligate.importer import CligateImport

        return [CligateImport(core.store, core.bus)]

    def cli_commands(self) -> Sequence[click.Command]:
        from yologate.features.cligate.cli import import_

        return [import_]
