import copy

import pytest
from msgspec.structs import replace

from tests.support.channels import OWNER
from tests.support.channels.bot import CARD, Bot
from tests.support.channels.server import Saying
from tests.support.channels.telegram import BOT
from yologate.frontends.channels.adapter import CredentialsError, TemporaryError
from yologate.policy.consent.quoting import own_words


@pytest.fixture
def name():
    return "telegram"


def arrives(server, bot, saying, **fields):
    server.deliver({"message": server.message(saying)["message"] | fields})
    return bot.next_event()


@pytest.mark.parametrize(
    ("text", "typed", "addressed"),
    [
        ("/yolo@Gatekeeper_bot 10m", "/yolo 10m", True),
        ("/yolo", "/yolo", True),
        ("/yolo@another_bot", "/yolo@another_bot", False),
        ("😀😀 @gatekeeper_bot hi @someone", "😀😀  hi @someone", True),
        ("try /yolo there", "try /yolo there", False),
    ],
)
def test_whom_a_group_message_is_for(server, bot, text, typed, addressed):
    server.say(text, group="team", mention=False)
    message = bot.next_event()
    assert (message.typed, message.addressed) == (typed, addressed)


@pytest.mark.parametrize("kind", ["code", "pre", "blockquote", "expandable_blockquote", "strikethrough"])
@pytest.mark.parametrize("marked", ["approve", "a\napprove", "`~~ approve", "/yolo approve"])
def test_marked_text_is_not_the_senders_word(server, bot, kind, marked):
    entities = [{"type": "text_link", "offset": 0, "length": 9, "url": "x"}]
    entities.append({"type": kind, "offset": 7, "length": len(marked)})
    message = arrives(server, bot, Saying(f"😀 see {marked} then"), entities=entities)
    words = own_words(message.typed)
    assert "approve" in message.typed and "approve" not in words and "see" in words and "then" in words


def test_a_hidden_link_keeps_its_address(server, bot):
    entities = [{"type": "text_link", "offset": 5, "length": 4, "url": "https://example.test/"}]
    assert arrives(server, bot, Saying("read this"), entities=entities).typed == "read [this](https://example.test/)"


def test_who_is_not_a_person_speaking_for_themselves(server, bot):
    assert arrives(server, bot, Saying("yes", group="team"), sender_chat={"id": -1}).sender == ""
    assert arrives(server, bot, Saying("yes"), **{"from": BOT}).sender == ""
    inline = arrives(server, bot, Saying("yes"), via_bot=BOT)
    assert (inline.typed, inline.quoted) == ("", "yes")
    server.deliver({"edited_message": server.message(Saying("yes"))["message"]})
    server.deliver({"message": server.message(Saying())["message"] | {"new_chat_members": []}})
    assert "cannot be read" in arrives(server, bot, Saying(), sticker={}).unreadable


def test_half_an_emoji_does_not_stop_the_polling(server, bot):
    assert arrives(server, bot, Saying("x"), text="a\ud83db").typed == "a?b"


def test_a_reply_to_the_bot_is_for_it_and_names_the_card(server, bot):
    card, _ = bot.send_card(server.chat_id(group="team"), CARD, "k")
    server.say("yes", group="team", mention=False, replying_to=server.wait_post(group="team"))
    message = bot.next_event()
    assert (message.typed, message.addressed, message.replies_to) == ("yes", True, card)


def test_a_forums_topic_is_a_chat_of_its_own(server, bot):
    opener = server.message(Saying("the topic", group="team"))["message"]
    topic = {"is_topic_message": True, "message_thread_id": opener["message_id"], "reply_to_message": opener}
    message = arrives(server, bot, Saying("hi", group="team"), **topic)
    assert (message.quoted, message.replies_to) == ("", "")
    bot.send_text(message.chat, "hello", "k")
    (body,) = [body for _, path, body in server.calls if path.endswith("sendMessage")]
    assert int(body["message_thread_id"]) == opener["message_id"] and server.posts(group="team")


def test_a_group_that_was_upgraded_is_followed(server, idle_bot):
    server.moved["-5"] = server.chat_id(group="team")
    card, _ = idle_bot.send_card("-5", CARD, "k")
    idle_bot.close_card("-5", card, CARD, "Refused")
    assert server.wait_post("Refused", group="team")


def test_ticks_are_right_when_the_keyboard_lags_and_after_a_restart(name, server):
    with Bot(name, server.account) as bot:
        bot.tickers.add(server.sender_id(OWNER))
        bot.listen()
        bot.send_card(server.chat_id(), replace(CARD, boxes=("a", "b", "c")), "k")
        post = server.wait_post()
        server.click(post, "☑ a")
        lagging = copy.copy(post)
        server.click(post, "☑ b")
        server.click(lagging, "☐ a")
        server.click(lagging, "Allow")
        assert bot.next_event().ticked == {0, 2}
        server.wait_acknowledged(server.last_click)
    with Bot(name, server.account) as bot:
        bot.listen()
        server.click(post, "Allow")
        assert bot.next_event().ticked == {0, 2}


def test_a_webhook_is_reported_and_left_in_place(server, idle_bot):
    server.webhook = "https://example.test/hook"
    with pytest.raises(CredentialsError, match="webhook"):
        idle_bot.check()
    assert "webhook" in str(idle_bot.listen())


def test_a_second_reader_is_reported(name, server, bot):
    with Bot(name, server.account) as rival:
        rival.listen()
        error = bot.next_state()
    assert isinstance(error, TemporaryError) and "Another program" in str(error)


@pytest.mark.parametrize("token", ["", "secret", "1:a/../b", "1:a b", "1:ａ"])
def test_what_is_no_token_is_not_sent(name, server, token):
    with Bot(name, replace(server.account, secret=token)) as bot, pytest.raises(CredentialsError, match="BotFather"):
        bot.check()
    assert not server.calls
