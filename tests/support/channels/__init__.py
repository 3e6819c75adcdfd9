"""Loopback servers that speak each chat platform's protocol, driven in one way from synchronous tests."""

from tests.support.channels.dingtalk import DingTalkServer
from tests.support.channels.feishu import FeishuServer
from tests.support.channels.server import OWNER, STRANGER, quicken
from tests.support.channels.telegram import TelegramServer

SERVERS = {"telegram": TelegramServer, "feishu": FeishuServer, "dingtalk": DingTalkServer}

__all__ = ["OWNER", "SERVERS", "STRANGER", "quicken"]
