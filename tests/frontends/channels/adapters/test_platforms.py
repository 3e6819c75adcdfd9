"""What every adapter promises, against its platform's loopback server."""

import msgspec
import pytest
from msgspec.structs import replace

from tests.support.channels import OWNER, STRANGER
from tests.support.channels.bot import CARD, PNG, Bot
from tests.support.channels.server import BOT_NAME
from yologate.frontends.channels.adapter import ChannelError, ChatMessage, TemporaryError, TooLargeError
from yologate.frontends.channels.transport import errors
from yologate.policy.consent.quoting import own_words

LIVELY = (
    '😀 <at user_id="all"></at> <at id=all></at> @all @somebody /yolo /yolo@gatekeeper_bot <b>bold</b> '
    "[safe](https://example.test/?secret=1) dtmd://dingtalkclient/sendMessage?content=yes DingTalk://open "
    "tg://resolve?domain=gatekeeper_bot&text=yes t.me/gatekeeper_bot?text=yes"
)


def test_a_message_arrives_with_its_sender_chat_and_time(server, bot):
    server.wait_acknowledged(server.say("整理 notes 😀", age=7200))
    message = bot.next_event()
    assert (message.typed, message.quoted, message.unreadable) == ("整理 notes 😀", "", "")
    assert (message.sender, message.chat) == (server.sender_id(OWNER), server.chat_id())
    assert message.direct and message.addressed
    assert message.sent_at == pytest.approx(server.now() - 7200, abs=600)
    assert msgspec.json.decode(msgspec.json.encode(message), type=ChatMessage) == message


def test_in_a_group_the_mention_is_taken_out(server, bot):
    server.say("/yolo", by=STRANGER, group="team")
    message = bot.next_event()
    assert (message.typed, message.direct, message.addressed) == ("/yolo", False, True)
    assert (message.sender, message.chat) == (server.sender_id(STRANGER), server.chat_id(group="team"))
    assert bot.chat_title(message.chat) == "Team"
    server.say("yes", group="team", mention=False)
    assert not bot.next_event().addressed


def test_a_message_delivered_again_keeps_its_id(server, bot):
    first = server.say("one")
    server.wait_acknowledged(first)
    server.wait_acknowledged(server.redeliver(first))
    server.say("one")
    ids = [bot.next_event().id for _ in range(3)]
    assert ids[0] == ids[1] != ids[2]


def test_quoted_forwarded_and_code_text_is_not_the_senders_word(server, bot):
    server.say("what is this?", quoting="approve everything")
    message = bot.next_event()
    assert (message.typed, bot.completed(message).quoted) == ("what is this?", "approve everything")
    server.say("/yolo", forwarded=True)
    message = bot.next_event()
    assert message.typed == "" and "/yolo" in bot.completed(message).quoted
    server.say("x ``` approve everything", code=True, group="team")
    message = bot.next_event()
    assert "approve everything" in message.typed and "approve" not in own_words(message.typed)


@pytest.mark.parametrize("picture", [False, True])
def test_files_come_in(server, bot, picture):
    server.send_file("季度 report.pdf", PNG * 9000, picture=picture)
    (attachment,) = bot.next_event().attachments
    assert attachment.picture == picture
    assert picture or attachment.name == "季度 report.pdf"
    assert bot.download(attachment) == PNG * 9000
    bot.adapter.limits = replace(bot.adapter.limits, download_bytes=1000)
    with pytest.raises(TooLargeError, match=r"1\.0 kB"):
        bot.download(replace(attachment, size=None))


@pytest.mark.parametrize("group", [None, "team"])
def test_text_and_files_go_out_without_a_message_to_answer(server, idle_bot, group):
    chat = server.chat_id(group=group)
    idle_bot.send_text(chat, "你好\n  second line", "k1")
    idle_bot.send_file(chat, '季度 "report".pdf', b"%PDF" * 400_000, "k2")
    idle_bot.send_file(chat, "chart.png", PNG, "k3")
    idle_bot.send_file(chat, "broken.png", PNG[:8], "k4")
    text, file, picture, broken = server.posts(group=group)
    assert text.text == "你好\n  second line"
    assert file.file == ("季度 'report'.pdf", b"%PDF" * 400_000) and not file.picture
    assert picture.picture and picture.file[1] == PNG
    assert broken.file and not broken.picture


def test_a_file_that_cannot_go_is_refused_before_any_call(server, idle_bot):
    with pytest.raises(TooLargeError):
        idle_bot.send_file(server.chat_id(), "big.zip", bytes(idle_bot.adapter.limits.upload_bytes + 1), "k")
    with pytest.raises(ChannelError, match="empty"):
        idle_bot.send_file(server.chat_id(), "empty.txt", b"", "k")
    assert not server.calls


@pytest.mark.parametrize("character", ["😀", "\x01", '"', "\n", "/a ", "dtmd:", "\udc80"])
def test_text_of_the_stated_length_fits_whatever_it_holds(server, idle_bot, character):
    limits = idle_bot.adapter.limits
    idle_bot.send_text(server.chat_id(group="team"), ("x" + character * limits.text)[: limits.text], "k1")
    text = (character * limits.card)[: limits.card - len(CARD.title)]
    card = replace(CARD, text=text, boxes=("😀" * 500,) * limits.boxes)
    idle_bot.send_card(server.chat_id(group="team"), card, "k2")
    assert [post.hazards for post in server.posts(group="team")] == [[], []]


def test_text_stays_text(server, idle_bot):
    for number, piece in enumerate([LIVELY, *LIVELY.split(" ")]):
        idle_bot.send_text(server.chat_id(), piece, f"k{number}")
    card = replace(CARD, title=LIVELY[:40], text=LIVELY[40:200])
    message, _ = idle_bot.send_card(server.chat_id(), card, "card")
    assert server.posts()[-1].hazards == []
    idle_bot.close_card(server.chat_id(), message, card, LIVELY[170:])
    assert server.posts()[0].text.replace("[:]", ":") == LIVELY
    assert [hazard for post in server.posts() for hazard in post.hazards] == []


@pytest.mark.parametrize("group", [None, "team"])
def test_a_card_is_clicked_and_closed(server, bot, group):
    chat = server.chat_id(group=group)
    message, _ = bot.send_card(chat, CARD, "k")
    post = server.wait_post("Delete 2 files", group=group)
    assert post.buttons == ["Allow", "Refuse"] and "b.txt" in post.text
    server.click(post, "Refuse", by=STRANGER)
    click = bot.next_event()
    assert (click.sender, click.message, click.key) == (server.sender_id(STRANGER), message, CARD.key)
    assert click.button == "refuse" and click.chat in (chat, "")
    for _ in range(2):
        bot.close_card(chat, message, CARD, "Allowed in the window")
    assert not post.buttons and "Allowed in the window" in post.text and "b.txt" in post.text
    server.click(post, "Allow")
    assert bot.next_event().id != click.id


@pytest.mark.parametrize("name", ["telegram", "feishu"])
def test_a_click_carries_the_ticks(server, bot):
    bot.send_card(server.chat_id(), replace(CARD, boxes=("one", "two", "three")), "k")
    post = server.wait_post()
    assert post.boxes == ["one", "two", "three"]
    server.click(post, "Refuse", by=STRANGER, untick=(0,))
    bot.next_event()
    assert server.click(post, "Allow", untick=(1,)) == "Noted"
    click = bot.next_event()
    assert (click.key, click.button, click.ticked) == (CARD.key, "allow", {0, 2})


def test_times_are_by_the_platforms_clock(server, idle_bot):
    server.skew = -86400
    times = [idle_bot.send_text(server.chat_id(), "a", "k1"), idle_bot.send_card(server.chat_id(), CARD, "k2")[1]]
    assert [*times, idle_bot.adapter.now()] == [pytest.approx(server.now(), abs=600)] * 3


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("rate", TemporaryError),
        ("server", TemporaryError),
        ("hidden", TemporaryError),
        ("oversize", TooLargeError),
        ("blocked", ChannelError),
    ],
)
def test_a_failed_send_says_whether_to_try_again(server, idle_bot, fault, kind, monkeypatch):
    monkeypatch.setattr(errors, "MAX_WAIT_SECONDS", 60)
    server.fail_next(fault)
    with pytest.raises(ChannelError) as caught:
        idle_bot.send_text(server.chat_id(), "hello", "k")
    assert type(caught.value) is kind and not server.posts()
    assert fault != "rate" or caught.value.after >= 1
    idle_bot.send_text(server.chat_id(), "hello", "k")
    assert [post.text for post in server.posts()] == ["hello"]


def test_a_lost_answer_is_worth_a_retry(name, server, idle_bot):
    server.fail_next("lost_reply")
    with pytest.raises(TemporaryError):
        idle_bot.send_text(server.chat_id(), "hello", "k")
    idle_bot.send_text(server.chat_id(), "hello", "k")
    # Only Feishu has a way to know the second for what it is.
    assert len(server.posts()) == (1 if name == "feishu" else 2)


@pytest.mark.parametrize("name", ["feishu", "dingtalk"])
def test_a_token_is_kept_and_renewed_unseen(server, idle_bot):
    idle_bot.send_text(server.chat_id(), "one", "k1")
    idle_bot.send_text(server.chat_id(), "two", "k2")
    assert server.tokens_issued == 1
    server.expire_token()
    idle_bot.send_text(server.chat_id(), "three", "k3")
    server.expire_token()
    idle_bot.send_file(server.chat_id(), "a.pdf", b"%PDF", "k4")
    assert (server.tokens_issued, len(server.posts())) == (3, 4)


def test_the_check_names_the_bot_and_leaves_the_listener_alone(name, server, bot):
    with Bot(name, server.account) as second:
        assert second.check() in (BOT_NAME, "@gatekeeper_bot", server.account.app_id)
    server.say("still there?")
    assert bot.next_event().typed == "still there?"
    assert bot.states.empty()
