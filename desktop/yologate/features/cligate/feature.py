"""How the import from CliGate joins the app."""

from typing import TYPE_CHECKING

from yologate.features.cligate import commands
from yologate.features.cligate.tables import TABLES
from yologate.runtime.feature import CliCommands, Feature, Services

if TYPE_CHECKING:
    from yologate.runtime.core import Core


class CligateFeature(Feature):
    commands = commands
    tables = TABLES

    def services(self, core: "Core") -> Services:
        from yologate.features.cligate.importer import CligateImport

        return [CligateImport(core.store, core.bus)]

    def cli_commands(self) -> CliCommands:
        from yologate.features.cligate.cli import import_

        return [import_]
