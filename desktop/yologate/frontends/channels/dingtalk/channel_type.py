"""DingTalk as a channel: its name, its set-up guide and its adapter."""

from typing import TYPE_CHECKING

from yologate.frontends.channels.channel_type import ChannelGuide, ChannelType
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.frontends.channels.adapter import Account, ChannelAdapter


class DingTalkChannel(ChannelType):
    name = "dingtalk"

    def guide(self) -> ChannelGuide:
        steps = [
            tr("At open-dev.dingtalk.com, create an internal app, and add a robot in Stream mode."),
            tr("Give it these permissions: {names}", names="qyapi_robot_sendmsg, Card.Instance.Write"),
            tr("Publish the robot and the app. Until then, DingTalk does not say who wrote a message."),
            tr("Enter its Client ID and Client Secret here, and save."),
            tr("For buttons, build a card template and enter its id. Without one, you type yes or no."),
        ]
        return ChannelGuide(tr("DingTalk"), steps, "Client Secret", "Client ID", tr("Card template"))

    def adapter(self, account: "Account") -> "ChannelAdapter":
        from yologate.frontends.channels.dingtalk.adapter import DingTalkAdapter

        return DingTalkAdapter(account)
