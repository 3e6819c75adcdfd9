"""The vendors' own SDKs against our servers: both clients do the same job, and must be seen to do the same."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from msgspec.structs import replace

from tests.support.channels import feishu_frames
from tests.support.channels.bot import CARD, PNG, Bot
from yologate.frontends.channels.feishu import cards

TEXT = "你好 😀 /safe"
LINE_CARD = replace(CARD, text="two notes")
BUTTONS = [
    {"text": "Allow", "color": "blue", "id": "allow", "request": True},
    {"text": "Refuse", "color": "red", "id": "refuse", "request": True},
]
# Ids that each client or upload gets anew.
OWN_VALUES = {"uuid", "callback_query_id", "outTrackId", "message_id", "file_key", "image_key", "offset"}
# Optional, and sent by only one of the two.
OPTIONAL = {"ua", "localIp", "at", "userIdType", "imGroupOpenSpaceModel", "cardUpdateOptions"}


@contextlib.contextmanager
def sdk(name, server):
    job = {
        "url": server.url,
        "app_id": server.account.app_id,
        "secret": server.account.secret,
        "chat": server.chat_id(),
        "text": TEXT,
        "png": PNG.hex(),
        "key": CARD.key,
        "title": CARD.title,
        "markdown": LINE_CARD.text,
        "buttons": BUTTONS,
        "card": cards.open_card(LINE_CARD),
        "closed": cards.closed_card(LINE_CARD, "Allowed"),
    }
    command = [sys.executable, "-m", f"tests.support.channels.sdks.{name}", json.dumps(job)]
    environment = {"HOME": os.environ["HOME"], "LANG": "C.UTF-8", "NO_PROXY": "*"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[4], env=environment) as child:
        try:
            yield lambda: json.loads(child.stdout.readline())
        finally:
            child.kill()


def comparable(value):
    """With JSON inside strings opened, and a number the same as its digits, since a form cannot tell them apart."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = json.loads(value)
    if isinstance(value, dict):
        kept = {name: inner for name, inner in value.items() if name not in OPTIONAL and inner != []}
        return {name: name in OWN_VALUES or comparable(inner) for name, inner in kept.items()}
    return [comparable(inner) for inner in value] if isinstance(value, list) else str(value)


def traffic(name, server):
    """What the client has sent since this was last called."""
    calls = [(method, path.partition("/om_")[0], comparable(body)) for method, path, body in server.calls]
    frames = getattr(server, "frames", [])
    if name == "feishu":
        seen = [feishu_frames.unpack(frame) for frame in frames]
        for frame in seen:
            frame["headers"] |= dict.fromkeys(frame["headers"].keys() & {"biz_rt", "message_id"})
            answer = json.loads(frame.pop("payload", b"{}"))
            frame |= {"code": answer.get("code"), "answer": sorted(key for key in answer if answer[key])}
    else:
        seen = [
            comparable({**ack, "headers": sorted(ack["headers"]), "message": ""}) for ack in map(json.loads, frames)
        ]
    server.calls.clear()
    frames.clear()
    return calls, seen


def test_the_vendors_sdk_and_our_adapter_speak_alike(name, server):
    server.parts = 3
    with Bot(name, server.account) as bot:
        bot.listen()
        server.wait_connected()
        words = server.say("整理 notes 😀")
        server.wait_acknowledged(words)
        chat = server.chat_id()
        bot.send_text(chat, TEXT, "k1")
        bot.close_card(chat, bot.send_card(chat, LINE_CARD, "k2")[0], LINE_CARD, "Allowed")
        bot.send_file(chat, "报告.pdf", b"%PDF", "k3")
        bot.send_file(chat, "chart.png", PNG, "k4")
        file = server.send_file("a.txt", b"the file's text")
        server.wait_acknowledged(file)
        notice = server.click(server.posts()[1], "Allow")
        server.wait_acknowledged(server.last_click)
        message, with_file, click = (bot.next_event() for _ in range(3))
        download = bot.download(with_file.attachments[0]).decode()
    server.drop()
    our_posts = server.posts()
    our_calls, our_frames = traffic(name, server)

    with sdk(name, server) as next_report:
        assert next_report() == {"sent": True}
        server.wait_connected()
        for delivery, ours, text in ((words, message, message.typed), (file, with_file, download)):
            server.redeliver(delivery)
            assert next_report() == {"text": text, "sender": ours.sender, "chat": ours.chat, "sent_at": ours.sent_at}
            server.wait_acknowledged(delivery)
        assert server.click(our_posts[1], "Allow") == notice
        assert next_report() == {field: getattr(click, field) for field in ("key", "button", "sender", "message")}
        server.wait_acknowledged(server.last_click)
    their_posts = server.posts()[len(our_posts) :]
    their_calls, their_frames = traffic(name, server)

    # DingTalk's SDK can upload a file, but has no call to send it.
    assert len(their_posts) == (2 if name == "dingtalk" else 4)
    for theirs, ours in zip(their_posts, our_posts, strict=False):
        assert (theirs.text, theirs.file, theirs.controls) == (ours.text, ours.file, ours.controls)
    assert len(their_calls) >= 8
    assert [call for call in their_calls if call not in our_calls and call[0] != "GET"] == []
    assert [frame for frame in their_frames if frame not in our_frames] == []
    assert name == "telegram" or len(their_frames) >= 3
