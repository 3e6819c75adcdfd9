import io
import json
import zipfile

import pytest
from msgspec.structs import replace

from tests.support.channels.bot import CARD, Bot
from tests.support.channels.dingtalk import DingTalkServer
from tests.support.channels.server import Saying
from yologate.frontends.channels.adapter import ChannelError, CredentialsError
from yologate.frontends.channels.transport.http import ChannelHttp


@pytest.fixture
def name():
    return "dingtalk"


def arrives(server, bot, **fields):
    server.deliver(server.message(Saying("yes")) | fields)
    return bot.next_event()


def ways(server):
    return [path.rpartition("/")[2] for _, path, _ in server.calls if "send" in path.lower()]


def test_a_ping_is_echoed(server, bot):
    server.ping()
    ack = json.loads(server.wait_until(lambda: server.frames)[0])
    assert (ack["code"], ack["headers"]["messageId"], json.loads(ack["data"])) == (200, "ping1", {"opaque": "123-abc"})


def test_replies_use_the_webhook_while_it_lasts(server, bot):
    for age in (0, 7200):
        server.say("hello", age=age)
        bot.send_text(bot.next_event().chat, "hi", "k")
    assert ways(server) == ["sendBySession", "batchSend"] and len(server.posts()) == 2


def test_a_webhook_that_refuses_gives_way_to_the_api(server, bot):
    server.say("hello")
    chat = bot.next_event().chat
    server.advance(7200)
    bot.send_text(chat, "one", "k1")
    bot.send_text(chat, "two", "k2")
    assert ways(server) == ["sendBySession", "batchSend", "batchSend"] and len(server.posts()) == 2


def test_addresses_on_another_host_are_not_followed(server, bot):
    with DingTalkServer() as other:
        server.elsewhere = other.url
        server.send_file("a.txt", b"text")
        message = bot.next_event()
        bot.send_text(message.chat, "private", "k")
        with pytest.raises(ChannelError, match="not one of its own"):
            bot.download(message.attachments[0])
    assert not other.calls and ways(server) == ["batchSend"]


@pytest.mark.parametrize(
    ("given", "used"),
    [
        (
            "http://files.oss.vendor.invalid/a%2Fb?Signature=a%2B%3D",
            "https://files.oss.vendor.invalid/a%2Fb?Signature=a%2B%3D",
        ),
        ("ws://vendor.invalid/connect", "wss://vendor.invalid/connect"),
        ("https://notvendor.invalid/", None),
        ("https://vendor.invalid.other.invalid/", None),
        ("https://vendor.invalid@other.invalid/", None),
        ("https://other.invalid\\.vendor.invalid/", None),
        ("ftp://vendor.invalid/", None),
        (".other.invalid/", None),
        ("@other.invalid/", None),
    ],
)
def test_which_addresses_are_the_platforms_own(given, used):
    http = ChannelHttp("DingTalk", "https://api.vendor.invalid", ("vendor.invalid",))
    if used:
        assert str(http.checked(given)) == used
    else:
        with pytest.raises(ChannelError):
            http.checked(given)


def test_an_outsider_is_nobody_that_we_know_and_gets_only_replies(server, bot):
    unpublished = arrives(server, bot, senderStaffId=None)
    namesake = arrives(server, bot, senderCorpId="othercorp")
    assert unpublished.sender == "" and namesake.sender != server.sender_id("owner")
    assert namesake.chat != server.chat_id()
    bot.send_text(namesake.chat, "hello", "k")
    with pytest.raises(ChannelError, match="outsider"):
        bot.send_file(namesake.chat, "a.pdf", b"%PDF", "k")
    assert ways(server) == ["sendBySession"]


def test_what_is_spoken_or_forwarded_is_data(server, bot):
    spoken = arrives(server, bot, msgtype="audio", text=None, content={"downloadCode": "c", "recognition": "yes"})
    forwarded = arrives(server, bot, isForwardMsg="1")
    assert [(message.typed, message.quoted) for message in (spoken, forwarded)] == [("", "yes")] * 2


def test_a_reply_to_something_of_an_unknown_shape_keeps_its_own_words(server, bot):
    odd = {"content": {"text": {"blocks": []}}}
    assert arrives(server, bot, text={"content": "/safe", "repliedMsg": odd}).typed == "/safe"
    assert "cannot be read" in arrives(server, bot, msgtype="interactiveCard", text=None, **odd).unreadable


def test_a_message_held_back_by_the_quota_says_so(server, bot):
    assert "over quota" in arrives(server, bot, text=None, errorCode=20001, errorMessage="over quota").unreadable


def test_there_are_cards_only_with_a_template(name, server):
    with Bot(name, replace(server.account, card_template="")) as bot:
        assert bot.adapter.limits.card == 0
    with Bot(name, replace(server.account, card_template="x")) as bot, pytest.raises(ChannelError, match="Template"):
        bot.send_card(server.chat_id(), CARD, "k")


def test_a_card_that_was_made_but_not_delivered_fails(server, idle_bot):
    server.fail_next("hidden")
    with pytest.raises(ChannelError):
        idle_bot.send_card(server.chat_id(), CARD, "k")


def test_a_reply_names_the_card(server, bot):
    card, _ = bot.send_card(server.chat_id(), CARD, "k")
    server.say("yes", replying_to=server.wait_post())
    assert bot.next_event().replies_to == card


def test_a_file_of_a_refused_type_goes_in_an_archive(server, idle_bot):
    server.strict_types = True
    idle_bot.send_file(server.chat_id(), "notes.md", b"# Notes", "k")
    name, data = server.wait_post().file
    assert name == "notes.md.zip" and zipfile.ZipFile(io.BytesIO(data)).read("notes.md") == b"# Notes"


def test_a_file_that_has_gone_is_no_fault_of_the_settings(server, bot):
    server.send_file("a.txt", b"text")
    with pytest.raises(ChannelError) as caught:
        bot.download(replace(bot.next_event().attachments[0], reference="expired"))
    assert not isinstance(caught.value, CredentialsError)
