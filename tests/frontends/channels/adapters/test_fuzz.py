"""Whatever a platform sends, reading it ends, and in nothing but a result or a `ChannelError`."""

import contextlib
import copy
import json
import math
import queue

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.channels import feishu_frames
from tests.support.channels.bot import CARD, PNG
from tests.support.channels.server import Saying
from yologate.frontends.channels.adapter import Attachment, ChannelError, ChatMessage
from yologate.frontends.channels.dingtalk import outbound as dingtalk
from yologate.frontends.channels.feishu import cards, frames, inbound
from yologate.frontends.channels.telegram import outbound as telegram
from yologate.frontends.channels.transport.markup import as_code, as_struck
from yologate.frontends.channels.transport.payloads import parse

ODD = [None, True, -1, 2**70, 1e300, "", "nan", "inf", "\ud83d", "a b", "://", "{}", "[[]]", "9" * 5000, [], {}, [[{}]]]
VALUES = st.sampled_from(ODD) | st.text(max_size=8) | st.integers(-5, 50)
CHANGES = st.lists(st.tuples(st.integers(0, 999), VALUES), min_size=1, max_size=3)
SAYINGS = [
    Saying("/yolo 😀 @someone", group="team", quoting="cited"),
    Saying("code", code=True, group="team"),
    Saying("forwarded", forwarded=True),
    Saying("caption", file=("a.png", PNG), picture=True),
    Saying(file=("a.txt", b"text")),
]
with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def changed(payload, changes):
    """With some values replaced, inside the strings that hold JSON too."""
    payload = copy.deepcopy(payload)
    for number, value in changes:
        if spots := list(places(payload)):
            holder, key = spots[number % len(spots)]
            if isinstance(holder[key], str) and holder[key].startswith('{"') and number % 4:
                with contextlib.suppress(ValueError):
                    value = json.dumps(changed(json.loads(holder[key]), [(number // 4, value)]))
            holder[key] = copy.deepcopy(value)
    return payload


def test_any_event_is_acknowledged_and_can_be_stored(name, server, bot):
    bot.send_card(server.chat_id(), replace(CARD, boxes=("a",) * bool(bot.adapter.limits.boxes)), "k")
    server.click(server.wait_post(), "Allow")
    samples = [(server.message(saying), "message") for saying in SAYINGS] + [(server.last_click.payload, "click")]

    @settings(with_fixtures, max_examples=150)
    @given(st.sampled_from(samples), CHANGES)
    def check(sample, changes):
        server.wait_acknowledged(server.deliver(changed(sample[0], changes), sample[1]))
        with contextlib.suppress(queue.Empty):
            while event := bot.events.get_nowait():
                assert msgspec.json.decode(msgspec.json.encode(event), type=type(event)) == event
                assert not isinstance(event, ChatMessage) or math.isfinite(event.sent_at)

    check()
    assert server.connections == 1


def test_any_answer_to_a_call_is_a_result_or_a_channel_error(server, idle_bot):
    server.send_file("a.txt", b"text")
    idle_bot.listen()
    message, chat = idle_bot.next_event(), server.chat_id(group="team")
    card, _ = idle_bot.send_card(chat, CARD, "k")
    calls = [
        lambda: idle_bot.check(),
        lambda: idle_bot.send_text(chat, "text", "k"),
        lambda: idle_bot.send_card(chat, CARD, "k"),
        lambda: idle_bot.close_card(chat, card, CARD, "Closed"),
        lambda: idle_bot.send_file(chat, "a.png", PNG, "k"),
        lambda: idle_bot.download(message.attachments[0]),
        lambda: idle_bot.download(Attachment("a", "a b c")),
        lambda: idle_bot.completed(replace(message, cites=card)),
        lambda: idle_bot.chat_title(chat),
    ]

    @settings(with_fixtures, max_examples=120)
    @given(st.sampled_from(calls), CHANGES)
    def check(call, changes):
        server.garble = lambda answer: changed(answer, changes)
        try:
            call()
        except ChannelError as error:
            assert 0 < len(str(error).encode()) < 2000

    check()


@given(st.binary(max_size=60), st.integers(0, 120))
def test_any_bytes_are_a_frame_or_nothing(noise, cut):
    headers = {"type": "event", "message_id": "m", "sum": 2, "seq": 1}
    whole = feishu_frames.pack(SeqID=2**64 - 1, LogID=0, service=7, method=1, headers=headers, payload=noise)
    assert frames.read_frame(whole).payload == noise
    for data in (noise, whole[:cut], whole[:cut] + noise + whole[cut:]):
        if frame := frames.read_frame(data):
            frames.FrameJoiner().join(frame)
            assert frames.read_frame(frame.answer(b"{}", 1)).payload == b"{}"


@pytest.mark.parametrize("data", ["[" * 500_000, '{"zh_cn":' * 900 + "{}" + "}" * 900, "1" * 500_000, b"\xff\xfe\x00"])
def test_deep_or_broken_json_holds_no_words(data):
    assert parse(data, ChatMessage) is None
    assert inbound.read_content("m", "post", data, [], "bot") in (None, ("", ()))


def test_a_frame_of_too_many_fields_is_refused():
    assert frames.read_frame(b"\x20\x01" * 2_000_000) is None


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["a", "/", "/a.", "a.", "1", "1.", "&", "`", "~a", "<at ", '<at user_id="">', "t.m"])
def test_escaping_takes_linear_time(unit):
    text = unit * (200_000 // len(unit))
    assert telegram.plain(text)["text"] == dingtalk.plain(text) == text
    assert dingtalk.parameters(replace(CARD, text=text), ()) is None
    assert text in str(cards.text_message(text)) and text in as_code(text) and text in as_struck(text)
    assert inbound.read_content("m", "text", json.dumps({"text": text}), [], "bot")[0] == text.strip()
