"""The manifest by which a feature joins the app. Each method imports its code, and is called on first use."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from yologate.protocol.feature import FeatureData, installed
from yologate.protocol.link import Link
from yologate.protocol.records import Check
from yologate.protocol.service import Service

if TYPE_CHECKING:
    import click

    from yologate.runtime.core import Core
    from yologate.store.store import Store
    from yologate.tools.catalogue import ToolGroup


class WindowExtension:
    """The base of what a feature can add to the window. The Qt front end defines the kinds."""


# So that a manifest can name these types without importing their modules.
Services = Sequence[Service]
ToolGroups = Sequence["ToolGroup"]
CliCommands = Sequence["click.Command"]
WindowExtensions = Sequence[WindowExtension]


class Feature(FeatureData):
    def services(self, core: "Core") -> Services:
        """Made on a worker thread, for its first command or for the first message."""
        return ()

    def starts_with_app(self, store: "Store") -> bool:
        """Whether its services have work as soon as the tray or `serve` runs."""
        return False

    def tool_groups(self) -> ToolGroups:
        return ()

    def cli_commands(self) -> CliCommands:
        return ()

    def terminal_checks(self, link: Link) -> list[Check]:
        """Its lines in `yologate doctor` that depend on the terminal's own folder or environment."""
        return []

    def window_extensions(self) -> WindowExtensions:
        return ()


def features() -> list[Feature]:
    return [feature for feature in installed() if isinstance(feature, Feature)]


def tool_groups() -> Iterator["ToolGroup"]:
    for feature in features():
        yield from feature.tool_groups()
