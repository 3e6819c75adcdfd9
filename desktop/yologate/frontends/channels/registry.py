"""Every channel by its name, in the order in which they are shown."""

from yologate.frontends.channels.dingtalk.channel_type import DingTalkChannel
from yologate.frontends.channels.feishu.channel_type import FeishuChannel
from yologate.frontends.channels.telegram.channel_type import TelegramChannel

CHANNELS = {it.name: it for it in (FeishuChannel(), DingTalkChannel(), TelegramChannel())}
