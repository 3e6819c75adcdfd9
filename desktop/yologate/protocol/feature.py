"""What a feature declares as plain data, for the layers below the runtime, and the list of installed features."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType, ModuleType
from typing import NamedTuple

from yologate.protocol.settings import FeatureSettings


class Tables(NamedTuple):
    # The SQL that takes them to each version of the database. A released script never changes.
    migrations: Mapping[int, str] = {}
    # Those to rescue from a damaged database, each with a statement that makes its rows harmless.
    salvaged: Mapping[str, str] = {}


class FeatureData:
    # The module that defines the commands which its services handle.
    commands: ModuleType | None = None
    # Its keys in the settings file.
    settings: type[FeatureSettings] | None = None
    tables = Tables()
    # The titles, by name, of the agents that it can put in place of a model.
    agents: Mapping[str, str] = MappingProxyType({})

    def slash_hints(self) -> dict[str, str]:
        """The slash commands that it takes, for a message box to offer."""
        return {}

    def help_lines(self) -> list[str]:
        """Its part of the answer to /help."""
        return []


_installed: list[FeatureData] = []


def install(*features: FeatureData) -> None:
    _installed.extend(features)


def installed() -> Sequence[FeatureData]:
    # Or a new database would be made without the features' tables.
    assert _installed, "Import the registry of features first."
    return _installed


def agent_titles() -> dict[str, str]:
    return {name: title for feature in installed() for name, title in feature.agents.items()}
