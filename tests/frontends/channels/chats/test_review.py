"""Parked requests and standing permissions, from a chat."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.channels import STRANGER
from tests.support.chat import Chat, prose, write
from tests.support.model_server import calls, says
from tests.support.review import ask_to_delete, ask_to_delete_scratch, names, park, park_after, parked_ids
from yologate.frontends.channels.review_answers import read_numbered_answer
from yologate.frontends.channels.settings import ChatSettings, with_channel
from yologate.protocol.commands import Answer, GetSettings, ListPermissions, Review, SaveSettings
from yologate.protocol.events import Idle, Reply

everywhere = pytest.mark.parametrize("name", ["feishu", "dingtalk", "dingtalk-plain", "telegram"])


def tag(post):
    return post.text.split()[0]


def park_once_shown(phone, chat, model, name):
    """Its number in the direct chat."""
    ask = ask_to_delete(chat, model, name)
    post = phone.request()
    phone.drain()
    chat.answer(ask, False, later=True)
    phone.sees_closed(post, "Parked")
    return tag(post)


def restart(phone, app):
    phone.drain()
    app.restart()
    phone.server.wait_connected()


@everywhere
def test_an_unanswered_question_is_parked_and_its_number_outlasts_a_restart(phone, app, desk, model):
    ask = ask_to_delete(desk, model, "a.txt")
    post = phone.request()
    assert "Unanswered, it is parked" in phone.all_of(post)
    phone.drain()
    desk.answer(ask, False, later=True)
    phone.sees_closed(post, "Parked")
    phone.sees("Type /review")
    restart(phone, app)
    for text in ("yes", "/yolo"):
        phone.say(text)
    phone.say(f"yes {tag(post)}", age=3600)
    phone.sees("too late")
    phone.say("yes", replying_to=post)
    phone.drain()
    assert names(desk.root) == ["a.txt"]
    assert sum("Type /review" in it for it in phone.texts()) == 1
    phone.say(f"yes {tag(post)}")
    phone.sees("Done · delete: a.txt")
    assert names(desk.root) == []


@everywhere
def test_later_is_a_button_or_a_word(phone, server, desk, model):
    ask = ask_to_delete(desk, model, "a.txt")
    post = phone.request()
    server.click(post, "Later") if post.buttons else phone.say("later")
    phone.sees_closed(post, "Parked · You, through")
    assert parked_ids(desk) == [ask.id]


def test_a_call_that_was_unticked_is_not_parked(phone, server, desk, model):
    write(desk.root, a_txt=prose("a"), b_txt=prose("b"))
    model.script(calls(("delete", {"path": "a.txt"}), ("delete", {"path": "b.txt"})))
    desk.say("Remove both")
    server.click(post := phone.request(), "Later", untick=[0])
    phone.sees_closed(post, "Parked")
    assert [call.summary for call in desk.send(Review())[0].requests[0].ask.calls] == ["b.txt"]


@pytest.mark.parametrize("name", ["feishu", "telegram"])
def test_a_page_and_its_ticks_outlast_a_restart(phone, server, app, desk, model):
    for name in ("a.txt", "b.txt", "c.txt"):
        park_once_shown(phone, desk, model, name)
    news = phone.sees("Parked: Delete a.txt")
    restart(phone, app)
    server.click(news, "Review")
    page = phone.review()
    assert len(page.boxes) == 3
    server.click(page, f"☑ {page.boxes[0]}")
    restart(phone, app)
    phone.say(f"yes {tag(page)}")
    phone.sees("You changed the ticks")
    assert "Only the owner" in server.click(page, "Allow", by=STRANGER)
    server.click(page, "Allow", untick=[2])
    phone.sees_closed(page, "Still parked: 2")
    phone.sees("Done · delete: b.txt")
    assert names(desk.root) == ["a.txt", "c.txt"]


def test_pages_hold_a_part_each_and_a_yes_covers_only_its_page(phone, server, desk, model, monkeypatch):
    monkeypatch.setattr("yologate.frontends.channels.review_pages.PAGE", 2)
    asks = [park(desk, model, name) for name in ("a.txt", "b.txt", "c.txt")]
    phone.say("/review")
    first = phone.review()
    assert ("page 1 of 2" in first.text, "c.txt" in first.text) == (True, False)
    server.click(first, "Next page")
    second = phone.review()
    phone.say(f"{tag(second)} no, keep that one")
    phone.sees_closed(second, "Refused")
    late = park(desk, model, "d.txt")
    assert desk.send(Answer(asks[0].id, False))
    phone.say(f"yes {tag(first)}")
    phone.sees("Done · delete: b.txt")
    assert (parked_ids(desk), names(desk.root)) == ([late.id], ["a.txt", "c.txt", "d.txt"])


def test_what_was_parked_while_the_channel_was_off_is_told_once_and_has_to_be_read_first(phone, app, desk, model):
    kept = desk.send(GetSettings())
    desk.send(SaveSettings(with_channel(kept, "telegram", None)))
    phone.state()
    park_after(desk, 0.01)
    for name in ("a.txt", "b.txt"):
        ask_to_delete(desk, model, name)
        desk.until(Idle)
    desk.send(SaveSettings(kept))
    phone.sees("2 requests are parked")
    phone.say("yes #1")
    phone.sees("Read it here first")
    phone.say("/review")
    phone.review()
    phone.say("yes #1 #99")
    phone.sees("#99 is not parked")
    assert len(parked_ids(desk)) == 2
    phone.say("#1 #2 同意")
    phone.sees("Done · delete: b.txt")
    assert names(desk.root) == []


def test_the_setting_keeps_a_yes_to_the_desktop(phone, server, desk, model):
    numbers = [park_once_shown(phone, desk, model, name) for name in ("a.txt", "b.txt")]
    phone.say("/review")
    before = phone.review()
    stored = desk.send(GetSettings())
    desk.send(SaveSettings(stored.including(replace(stored.of(ChatSettings), approve_in_chat=False))))
    assert "desktop" in server.click(before, "Allow")
    phone.say(f"yes {numbers[0]}")
    phone.sees("The settings keep a yes")
    phone.say("/review")
    page = phone.review()
    assert (page.buttons, len(parked_ids(desk))) == (["Refuse"], 2)
    server.click(page, "Refuse")
    phone.sees_closed(before, "not waiting")
    assert (parked_ids(desk), names(desk.root)) == ([], ["a.txt", "b.txt"])


def test_a_group_sees_and_answers_only_what_was_asked_in_front_of_it(phone, server, team, desk, model):
    private = park_once_shown(phone, desk, model, "private.txt")
    park_once_shown(phone, team, model, "aside.txt")
    (team.root / "open.txt").write_text(prose("open"))
    model.script(calls(("delete", {"path": "open.txt"})), says("That has to wait."))
    phone.say("Remove it", group="team")
    server.click(phone.request("team"), "Later")
    phone.say(f"yes {private}", group="team")
    phone.sees("is not waiting", "team")
    phone.say("/review", group="team")
    assert "1 request is parked" in phone.review("team").text
    assert not re.search("private|aside", "\n".join(phone.texts("team")))
    phone.say("/review")
    assert "3 requests are parked" in phone.review().text


def test_a_group_hears_nothing_of_what_follows_a_yes_to_work_that_it_has_not_seen(phone, app, team, model):
    ask = park(team, model, "private.txt")
    phone.say("Hello", group="team")
    phone.sees("Done.", "team")
    restart(phone, app)
    model.script(says("The private file is gone."))
    window = Chat(app, team.root, team.id)
    assert window.answer(ask, True) is None
    assert window.of(Reply)[-1].text == "The private file is gone."
    assert not phone.has("private", "team")


def test_without_every_request_the_direct_chat_hears_only_of_its_own(phone, desk, model):
    stored = desk.send(GetSettings())
    channel = replace(stored.of(ChatSettings).channels["telegram"], every_request=False)
    desk.send(SaveSettings(with_channel(stored, "telegram", channel)))
    phone.state()
    park(desk, model, "private.txt")
    phone.say("/review")
    phone.sees("The window has 1 more")
    assert not phone.has("private")


@everywhere
def test_the_project_offer_comes_with_its_terms(phone, server, desk, model):
    ask_to_delete_scratch(desk, model)
    post = phone.request()
    assert "That holds only in yolo" in phone.all_of(post)
    server.click(post, "Allow in this project") if post.buttons else phone.say("project")
    assert desk.settle() is None
    assert [it.permission.kind for it in desk.send(ListPermissions())] == ["scratch"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("yes #3", ([3], True, "")),
        ("네 #3, #14.", ([3, 14], True, "")),
        ("＃3＃4：同意", ([3, 4], True, "")),
        ("#3 no, keep it", ([3], False, "keep it")),
        ("yes", None),
        ("fix #3", None),
        ("yes, and fix #3", None),
        ("#3 yes, if it is backed up", None),
        ("#3 /yolo", None),
        ("> yes #3", None),
        ("yes #1234567890", None),
    ],
)
def test_what_names_a_parked_request(text, answer):
    assert read_numbered_answer(text) == answer


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["yes", "no", "#", "＃", "1", "23", " ", ",", "\n", "fix", "?"]), max_size=8).map("".join)
)
def test_an_answer_names_only_numbers_that_were_typed_as_such(text):
    if answer := read_numbered_answer(text):
        assert set(answer[0]) <= {int(it) for it in re.findall(r"[#＃](\d+)", text)}
        assert answer[0]
        assert "yes" in text or not answer[1]
