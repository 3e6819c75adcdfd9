"""Setting up and pairing the chat channels. Each change is followed by `Changed(TOPIC)`."""

from typing import Literal

from msgspec import Struct

from yologate.frontends.channels.channel_type import ChannelGuide
from yologate.frontends.channels.settings import ChannelName, ChannelSettings
from yologate.protocol.commands import Command

TOPIC = "channels"

# "asleep" is set up, but neither the tray nor `serve` runs.
ChannelStatus = Literal["unset", "asleep", "connecting", "connected", "down"]


class ChannelState(Struct, frozen=True):
    name: ChannelName
    guide: ChannelGuide
    settings: ChannelSettings | None
    status: ChannelStatus
    # The status as a sentence, with the cause if it is down.
    detail: str
    # The owner's display name; None until paired.
    owner: str | None
    conversations: list[str]
    # A pairing code can still be used.
    is_pairing: bool
    # The latest code was sent to the bot in time.
    was_code_taken: bool


class PairingCode(Struct, frozen=True):
    code: str
    expires: float


class ListChannels(Command[list[ChannelState]], frozen=True):
    pass


class TryChannel(Command[str], frozen=True):
    """Has the vendor check the credentials, and answers with the bot's name. An empty secret means the stored one."""

    name: ChannelName
    settings: ChannelSettings
    secret: str = ""


class SetUpChannel(Command[str], frozen=True):
    """As TryChannel, and if that works, stores them and connects."""

    name: ChannelName
    settings: ChannelSettings
    secret: str = ""


class PairChannel(Command[PairingCode], frozen=True):
    """Whoever sends this code to the bot becomes its owner. It replaces an earlier code."""

    name: ChannelName


class InviteToChannel(Command[PairingCode], frozen=True):
    """Whoever sends this code to the bot can be sent messages, in a conversation titled `person`. They have no say."""

    name: ChannelName
    person: str


class UnpairChannel(Command[None], frozen=True):
    """The chats' conversations stay, in safe mode and cut off from the channel."""

    name: ChannelName


class RemoveChannel(Command[None], frozen=True):
    """Unpairs it, and forgets its settings and its secret."""

    name: ChannelName
