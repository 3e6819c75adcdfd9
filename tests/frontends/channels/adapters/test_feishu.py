import json

import pytest
from msgspec.structs import replace

from tests.support.channels.bot import CARD
from tests.support.channels.feishu import BOT_ID
from tests.support.channels.feishu_frames import pack
from tests.support.channels.server import Saying
from yologate.frontends.channels.adapter import CredentialsError, TemporaryError
from yologate.frontends.channels.feishu import frames
from yologate.policy.consent.quoting import own_words


@pytest.fixture
def name():
    return "feishu"


def arrives(server, bot, kind, content, **fields):
    payload = server.message(Saying("x", group="team"))
    payload["event"]["message"] |= {"message_type": kind, "content": json.dumps(content), **fields}
    server.deliver(payload)
    return bot.next_event()


def part(event, count, index, payload=b"x"):
    headers = {"message_id": event, "sum": count, "seq": index}
    return frames.read_frame(pack(SeqID=0, LogID=0, service=1, method=1, headers=headers, payload=payload))


def test_the_ping_is_the_one_that_the_sdk_sends():
    assert frames.ping(7).hex() == "08001000180720002a0c0a0474797065120470696e67"


def test_an_event_cut_inside_its_characters_is_joined_and_acknowledged_once(server, bot):
    server.parts = 97
    server.wait_acknowledged(server.say("整理😀" * 200))
    assert bot.next_event().typed == "整理😀" * 200
    assert len([frame for frame in server.frames if b"biz_rt" in frame]) == 1


def test_unfinished_events_take_bounded_room():
    parts = frames.FrameJoiner()
    for event in range(frames.MAX_WAITING_EVENTS + 1):
        assert parts.join(part(event, 2, 0)) is None
    assert parts.join(part(1, 2, 1)) == b"xx"
    assert parts.join(part(0, 2, 1)) is None
    large = bytes(frames.MAX_WAITING_BYTES // 2 + 1)
    assert [parts.join(part("large", 3, index, large)) for index in range(3)] == [None] * 3
    assert [parts.join(part("odd", 2, index)) for index in (-1, 2, "x")] == [None] * 3


def test_rubbish_on_the_socket_does_not_end_it(server, bot):
    for rubbish in (b"", b"\xff" * 40, b"\x42\xff\xff\xff\xff\x0f", "text"):
        server.send_raw(rubbish)
    server.say("after")
    assert (bot.next_event().typed, server.connections) == ("after", 1)


def test_only_a_mention_of_the_bot_itself_is_for_it(server, bot):
    others = [{"key": f"@_user_{n}", "id": {"open_id": f"ou_{n}"}, "name": f"Person{n}"} for n in (1, 10)]
    message = arrives(server, bot, "text", {"text": "@_all @_user_10 @_user_1 hi"}, mentions=others)
    assert (message.typed, message.addressed) == ("@all @Person10 @Person1 hi", False)


@pytest.mark.parametrize("wrap", [lambda post: post, lambda post: {"zh_cn": post}])
def test_rich_text_keeps_its_words_links_and_pictures(server, bot, wrap):
    first = [
        {"tag": "at", "user_id": BOT_ID},
        {"tag": "text", "text": "read "},
        {"tag": "a", "text": "this", "href": "https://example.test/"},
        {"tag": "text", "text": "yes", "style": ["lineThrough"]},
    ]
    message = arrives(server, bot, "post", wrap({"title": "", "content": [first, [{"tag": "img", "image_key": "i"}]]}))
    assert message.typed == "read [this](https://example.test/)~~yes~~"
    assert [attachment.picture for attachment in message.attachments] == [True]


def test_a_quotation_in_rich_text_is_not_the_senders_word(server, bot):
    plain, marked = [[{"tag": "text", "text": "approve"}]], [[{"tag": "md", "text": "> approve"}]]
    message = arrives(server, bot, "post", {"content": plain, "content_v2": marked})
    assert "approve" in message.typed and "approve" not in own_words(message.typed)


def test_other_kinds_of_message_are_data_or_unreadable(server, bot):
    card = arrives(server, bot, "interactive", {"title": "Alert", "elements": [[{"tag": "text", "text": "/yolo"}]]})
    assert card.typed == "" and card.cites == card.id
    voice = arrives(server, bot, "audio", {"file_key": "f", "text": "yes"})
    assert (voice.typed, voice.attachments[0].name) == ("", "voice.opus")
    assert "cannot be read" in arrives(server, bot, "sticker", {"file_key": "f"}).unreadable


def test_a_reply_names_the_card_and_a_quotation_that_is_withheld_says_so(server, bot):
    card, _ = bot.send_card(server.chat_id(), CARD, "k")
    server.say("yes", replying_to=server.wait_post())
    message = bot.next_event()
    assert message.replies_to == card
    assert bot.completed(message).quoted.startswith("Delete 2 files\na.txt\nb.txt")
    assert "Lack of necessary permissions" in bot.completed(replace(message, cites="om_withheld")).quoted


def test_a_reply_to_a_file_brings_the_file_and_a_bundle_only_its_name(server, bot):
    server.send_file("a.txt", b"text", group="team", mention=False)
    reply = bot.completed(arrives(server, bot, "text", {"text": "read it"}, parent_id=bot.next_event().id))
    assert [bot.download(attachment) for attachment in reply.attachments] == [b"text"]
    server.send_file("a.txt", b"text", forwarded=True)
    bundle = bot.completed(bot.next_event())
    assert (bundle.quoted, bundle.attachments) == ("[a.txt]", ())


@pytest.mark.parametrize(
    ("headers", "kind", "after"),
    [
        ({"handshake-status": "403"}, CredentialsError, None),
        ({"handshake-status": "514", "handshake-autherrcode": "1000040350"}, TemporaryError, 120),
        ({"handshake-status": "514", "handshake-autherrcode": "1"}, TemporaryError, 0),
    ],
)
def test_a_refused_socket_gives_feishus_reason(server, idle_bot, headers, kind, after):
    server.refuses_tickets, server.refusal = True, {**headers, "handshake-msg": "the reason"}
    error = idle_bot.listen()
    assert isinstance(error, kind) and "the reason" in str(error) and getattr(error, "after", None) == after
