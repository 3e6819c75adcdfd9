"""Feishu as a channel: its name, its set-up guide and its adapter."""

from typing import TYPE_CHECKING

from yologate.frontends.channels.channel_type import ChannelGuide, ChannelType
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.frontends.channels.adapter import Account, ChannelAdapter


class FeishuChannel(ChannelType):
    name = "feishu"

    def guide(self) -> ChannelGuide:
        steps = [
            tr("At open.feishu.cn/app (Lark: open.larksuite.com/app), create a custom app, and add the Bot feature."),
            tr(
                "Give it these permissions: {names}",
                names="im:message:send_as_bot, im:message.p2p_msg:readonly, im:message.group_at_msg:readonly, "
                "im:message:readonly, im:resource, im:chat:readonly",
            ),
            tr("Enter its App ID and App Secret here, and save. The next step needs Yologate to be connected."),
            tr(
                "Under Events and callbacks, choose the long connection on both tabs. "
                "Add the event im.message.receive_v1 and the callback card.action.trigger."
            ),
            tr("Publish a version that is available to you."),
        ]
        services = {tr("Feishu"): "", "Lark": "https://open.larksuite.com"}
        return ChannelGuide(tr("Feishu"), steps, "App Secret", "App ID", services=services)

    def adapter(self, account: "Account") -> "ChannelAdapter":
        from yologate.frontends.channels.feishu.adapter import FeishuAdapter

        return FeishuAdapter(account)
