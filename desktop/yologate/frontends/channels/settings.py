"""The channels' keys in the settings file."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from yologate.frontends.channels.registry import CHANNELS
from yologate.protocol.settings import FeatureSettings, Settings

if TYPE_CHECKING:
    ChannelName = str
else:
    # So that an unknown name is refused wherever one is decoded.
    ChannelName = Literal[*CHANNELS]


class ChannelSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    # Empty where the secret alone names the bot.
    app_id: str = ""
    # Empty for the vendor's own.
    base_url: str = ""
    # For a vendor that shows buttons only with one.
    card_template: str = ""
    # The owner's direct chat also gets the requests of other conversations.
    every_request: bool = True


class ChatSettings(FeatureSettings, frozen=True):
    channels: dict[ChannelName, ChannelSettings] = field(default_factory=dict)
    # Off, a channel can allow only routine work.
    approve_in_chat: bool = True


def with_channel(settings: Settings, name: ChannelName, channel: ChannelSettings | None) -> Settings:
    """None removes it."""
    chats = settings.of(ChatSettings)
    channels = {key: it for key, it in (chats.channels | {name: channel}).items() if it is not None}
    return settings.including(replace(chats, channels=channels))
