"""What a feature declares as plain data, for the layers below the runtime, and the list of installed features."""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import NamedTuple

from yologate.protocol.settings import FeatureSettings


class Tables(NamedTuple):
    # The SQL that takes them to each version of the database. A released script never changes.
    migrations: Mapping[int, str] = {}
    # Those to rescue from a damaged database, each with a statement that makes its rows harmless.
    salvaged: Mapping[str, str] = {}


class AgentInfo(NamedTuple):
    """What is known of a coding agent without loading its code."""

    name: str
    title: str
    # Describes its slash command.
    hint: Callable[[], str]
    # The variable that moves its settings folder, and the others that say where it loads code from.
    home_variable: str
    code_variables: tuple[str, ...]
    # Patterns for the path of its program or script, and for the command lines of its helpers, which are no hooks.
    program: str
    helpers: tuple[str, ...] = ()


class FeatureData:
    # The module that defines the commands which its services handle.
    commands: ModuleType | None = None
    # Its keys in the settings file.
    settings: type[FeatureSettings] | None = None
    tables = Tables()
    # The coding agents that it guards, and can put in place of a model.
    agents: Sequence[AgentInfo] = ()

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


def installed_agents() -> list[AgentInfo]:
    return [agent for feature in installed() for agent in feature.agents]


def agent_titles() -> dict[str, str]:
    return {agent.name: agent.title for agent in installed_agents()}
