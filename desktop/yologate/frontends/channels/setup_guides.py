"""What each vendor calls things, and the steps to take in its console."""

from yologate.frontends.channels.commands import ChannelGuide
from yologate.protocol.settings import ChannelName
from yologate.text.translation import tr


def _feishu() -> ChannelGuide:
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


def _dingtalk() -> ChannelGuide:
    steps = [
        tr("At open-dev.dingtalk.com, create an internal app, and add a robot in Stream mode."),
        tr("Give it these permissions: {names}", names="qyapi_robot_sendmsg, Card.Instance.Write"),
        tr("Publish the robot and the app. Until then, DingTalk does not say who wrote a message."),
        tr("Enter its Client ID and Client Secret here, and save."),
        tr("For buttons, build a card template and enter its id. Without one, you type yes or no."),
    ]
    return ChannelGuide(tr("DingTalk"), steps, "Client Secret", "Client ID", tr("Card template"))


def _telegram() -> ChannelGuide:
    steps = [
        tr("In Telegram, send /newbot to @BotFather, and choose a name."),
        tr("Enter the token that it gives you here, and save."),
    ]
    return ChannelGuide("Telegram", steps, tr("Bot token"))


def guide(name: ChannelName) -> ChannelGuide:
    return {"feishu": _feishu, "dingtalk": _dingtalk, "telegram": _telegram}[name]()
