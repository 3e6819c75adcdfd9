"""Telegram as a channel: its name, its set-up guide and its adapter."""

from typing import TYPE_CHECKING

from yologate.frontends.channels.channel_type import ChannelGuide, ChannelType
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.frontends.channels.adapter import Account, ChannelAdapter


class TelegramChannel(ChannelType):
    name = "telegram"

    def guide(self) -> ChannelGuide:
        steps = [
            tr("In Telegram, send /newbot to @BotFather, and choose a name."),
            tr("Enter the token that it gives you here, and save."),
        ]
        return ChannelGuide("Telegram", steps, tr("Bot token"))

    def adapter(self, account: "Account") -> "ChannelAdapter":
        from yologate.frontends.channels.telegram.adapter import TelegramAdapter

        return TelegramAdapter(account)
