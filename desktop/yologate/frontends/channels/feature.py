"""How the chat channels join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.config.settings_file import load_settings
from yologate.frontends.channels import commands
from yologate.frontends.channels.registry import CHANNELS
from yologate.frontends.channels.settings import ChatSettings
from yologate.frontends.channels.tables import TABLES
from yologate.protocol.chat_feature import ChatFeature
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature, WindowExtension

if TYPE_CHECKING:
    import click

    from yologate.runtime.core import Core
    from yologate.store.store import Store


class ChannelsFeature(Feature, ChatFeature):
    commands = commands
    settings = ChatSettings
    tables = TABLES
    chat_apps = CHANNELS.keys()

    def chat_title(self, via: str) -> str:
        return CHANNELS[via].guide().label

    def may_allow_anything(self) -> bool:
        return load_settings().of(ChatSettings).approve_in_chat

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.frontends.channels.manager import ChannelManager
        from yologate.frontends.channels.store import ChannelStore
        from yologate.runtime.local_link import RuntimeLink

        stores = {name: ChannelStore(core.store.database, name) for name in CHANNELS}
        return [ChannelManager(core.services.service(RuntimeLink), stores)]

    def starts_with_app(self, store: Store) -> bool:
        try:
            return bool(load_settings().of(ChatSettings).channels)
        except YologateError:
            # To connect once the file is mended.
            return True

    def cli_commands(self) -> Sequence[click.Command]:
        from yologate.frontends.channels.cli import channel

        return [channel]

    def window_extensions(self) -> Sequence[WindowExtension]:
        from yologate.frontends.channels.settings_card import ChannelsCard
        from yologate.frontends.qt.window.extensions import SettingsCard

        return [SettingsCard("chats", ChannelsCard)]
