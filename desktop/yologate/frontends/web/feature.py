"""How the web chat joins the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.frontends.web import commands
from yologate.frontends.web.settings import WebChatSettings
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature

if TYPE_CHECKING:
    import click

    from yologate.runtime.core import Core


class WebChatFeature(Feature):
    commands = commands
    settings = WebChatSettings

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.frontends.web.service import WebChat
        from yologate.runtime.local_link import RuntimeLink

        return [WebChat(core.services.service(RuntimeLink))]

    def cli_commands(self) -> Sequence[click.Command]:
        from yologate.frontends.web.cli import web

        return [web]
