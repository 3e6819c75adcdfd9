"""How the chat channels join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.frontends.channels import commands
from yologate.frontends.channels.tables import TABLES
from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    import click


class ChannelsFeature(Feature):
    commands = commands
    tables = TABLES

    def cli_commands(self) -> Sequence[click.Command]:
        from yologate.frontends.channels.cli import channel

        return [channel]
