"""What counts as the owner's yes, from a chat."""

import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.support.channels import STRANGER
from tests.support.chat import contents, prose, write, write_file
from tests.support.model_server import calls, says
from tests.support.phone import READING
from yologate.frontends.channels.settings import ChatSettings
from yologate.protocol.commands import AllSafe, Answer, GetSettings, SaveSettings, SetMode
from yologate.protocol.events import Answered, Ask

everywhere = pytest.mark.parametrize("name", ["feishu", "dingtalk", "dingtalk-plain", "telegram"])
with_cards = pytest.mark.parametrize("name", ["feishu", "dingtalk", "telegram"])


def is_yolo(phone, conversation=None):
    return phone.link.core.store.conversations.get(conversation or phone.name).yolo


def is_waiting(phone, count=1):
    phone.drain()
    return len(phone.link.core.requests.pending()) == count


@pytest.fixture
def deleting(phone, model, workspace):
    """The post that asks to delete a.txt."""
    write(workspace.root, a_txt=prose("a"))
    model.script(calls(("delete", {"path": "a.txt"})))
    phone.say("Remove it")
    return phone.request()


@everywhere
def test_a_yes_typed_before_the_request_was_shown_does_not_count_whatever_the_clocks_say(phone, server, model, direct):
    for skew in (-3600, 3600):
        server.skew = skew
        model.script(calls(write_file(f"{skew}.txt", "x")))
        direct.link.restart()
        phone.say("Write it", age=0)
        phone.request()
        phone.say("yes", age=5)
        phone.sees("typed before the request was shown")
        assert not (direct.root / f"{skew}.txt").exists()
        phone.say("yes")
        phone.sees("Done · write_file")
        phone.sees("Done.")


@everywhere
def test_a_late_message_is_served_but_never_grants(phone, model):
    phone.say("/yolo", age=3 * 3600)
    phone.sees("too late")
    assert not is_yolo(phone)
    phone.say("/yolo")
    phone.sees("Yolo is on")
    phone.say("/safe", age=3 * 3600)
    phone.sees("Safe mode is on")
    phone.say("What is the time?", age=3 * 3600)
    phone.sees("Done.")
    assert not is_yolo(phone)


def test_a_grant_that_was_overtaken_by_safe_does_not_count(phone):
    phone.say("/safe", age=-READING - 5)
    phone.say("/yolo")
    phone.sees("too late")
    assert not is_yolo(phone)


@pytest.mark.parametrize("tightening", [AllSafe("hotkey"), SetMode("telegram", False, via="tray")])
def test_a_grant_typed_before_the_desktop_went_safe_does_not_count(phone, app, tightening, monkeypatch):
    with monkeypatch.context() as patch:
        # As if the channel had been running for an hour.
        patch.setattr("yologate.frontends.channels.event_router.time", SimpleNamespace(time=lambda: time.time() - 3600))
        app.restart()
        phone.say("/help", age=60)
        phone.sees("/undo")
    phone.say("/yolo", age=30)
    phone.sees("Yolo is on")
    phone.send(tightening)
    phone.say("/yolo", age=20)
    phone.sees("too late")
    assert not is_yolo(phone)


@everywhere
def test_quoted_forwarded_and_code_text_is_never_consent(phone, deleting, model):
    phone.say("yes", forwarded=True)
    phone.say("/yolo", forwarded=True)
    phone.say("what is this?", quoting="yes /yolo")
    assert is_waiting(phone)
    assert not is_yolo(phone)
    phone.say("no")
    phone.sees("Done.")
    assert "[Quoted or forwarded, not the user's own words: \"" in str(model.requests[-1]["messages"][-1]["content"])


@with_cards
def test_a_click_counts_only_from_the_owner_and_only_once(phone, server, deleting, workspace):
    server.click(deleting, "Allow", by=STRANGER)
    assert is_waiting(phone)
    server.click(deleting, "Allow")
    phone.sees("Done · delete: a.txt")
    phone.sees_closed(deleting, "Allowed · You, through")
    write(workspace.root, a_txt="again")
    server.wait_acknowledged(server.redeliver(server.last_click))
    server.click(deleting, "Allow")
    assert is_waiting(phone, 0)
    assert contents(workspace.root) == {"a.txt": b"again"}


@pytest.mark.parametrize("moved", [{"message_id": 1}, {"chat": {"id": -5, "type": "group"}}])
def test_a_button_counts_only_on_its_own_card_in_its_own_chat(phone, server, deleting, moved):
    server.click(deleting, "Allow", by=STRANGER)
    query = server.last_click.payload["callback_query"]
    owner = {**query["from"], "id": int(server.sender_id("owner"))}
    copied = {**query, "id": "copied", "from": owner, "message": query["message"] | moved}
    click = server.deliver({"update_id": 10**6, "callback_query": copied}, "click")
    server.wait_until(lambda: click.notice is not None)
    assert "not waiting" in click.notice
    assert is_waiting(phone)


@everywhere
def test_a_reply_to_another_message_answers_no_request(phone, model, workspace):
    write(workspace.root, a_txt=prose("a"))
    model.script(says("Shall I sum it up?"), calls(("delete", {"path": "a.txt"})))
    phone.say("What is in it?")
    earlier = phone.sees("Shall I sum it up?")
    phone.say("Remove it")
    request = phone.request()
    for words, about in [
        ("好的", {"replying_to": earlier}),
        ("no", {"replying_to": earlier}),
        ("only 1", {"quoting": "Lunch at noon?"}),
        ("好的", {"quoting": "#1 on the agenda is lunch"}),
    ]:
        phone.say(words, **about)
        phone.sees("replies to another message")
    assert is_waiting(phone)
    assert list(contents(workspace.root)) == ["a.txt"]
    phone.say("好的", replying_to=request)
    phone.sees("Done · delete: a.txt")


def test_a_yes_in_reply_to_an_old_request_does_not_land_on_the_next(phone, deleting, model, workspace):
    write(workspace.root, b_txt=prose("b"))
    model.script(calls(("delete", {"path": "b.txt"})))
    phone.say("no")
    second = phone.request()
    phone.say("yes", replying_to=deleting)
    phone.sees("Request #1 is not waiting")
    assert is_waiting(phone)
    phone.say("yes", replying_to=second)
    phone.sees("Done · delete: b.txt")
    assert list(contents(workspace.root)) == ["a.txt"]


@pytest.mark.parametrize("name", ["dingtalk-plain"])
@pytest.mark.parametrize("answer", ["yes #2", "#2 同意", "only 1 #2"])
def test_one_of_several_requests_is_named_by_its_number(phone, deleting, desk, model, answer):
    model.script(calls(write_file("b.txt", "b")))
    desk.say("Write it")
    assert "yes #2" in phone.request().text
    phone.say("yes")
    phone.sees("Add its number")
    phone.say(answer)
    phone.sees("Done · write_file")
    assert [ask.conversation for ask in phone.link.core.requests.pending()] == ["dingtalk"]


def test_talk_with_the_chats_own_assistant_does_not_answer_another_conversations_request(phone, desk, model):
    model.script(calls(write_file("b.txt", "b")))
    desk.say("Write it")
    phone.request()
    for text in ("Is blue better?", "yes"):
        phone.say(text)
        phone.sees("Done.")
    phone.sees("Request #1 is still waiting")
    assert (model.requests[-1]["messages"][-1]["content"], contents(desk.root)) == ("yes", {})
    phone.say("yes #1")
    phone.sees("Done · write_file")


def test_a_number_in_a_task_stays_in_it(phone, deleting, model):
    phone.say("then close issue #1")
    phone.say("no")
    phone.sees("Done.")
    assert model.requests[-1]["messages"][-1]["content"] == "then close issue #1"


def test_a_yes_for_a_request_that_has_just_closed_does_not_go_to_the_other(phone, server, deleting, desk, model):
    model.script(calls(write_file("b.txt", "b")))
    ask = desk.say("Write it")
    phone.request()
    server.advance(60)
    phone.drain()
    desk.answer(ask, False)
    phone.say("yes", age=0)
    phone.sees("answer again")
    assert is_waiting(phone)


@pytest.mark.parametrize("name", ["feishu", "telegram"])
def test_neither_a_typed_yes_nor_allow_runs_what_is_unticked(phone, server, model, workspace):
    model.script(calls(write_file("a.txt", "a"), write_file("b.txt", "b")))
    phone.say("Write them")
    post = phone.request()
    assert "not yours to change" in server.click(post, "☑ 1.", by=STRANGER)
    server.click(post, "☑ 1.")
    phone.say("yes")
    phone.sees("You changed the ticks")
    assert "Nothing is ticked" in server.click(post, "Allow", untick=(1,))
    assert is_waiting(phone)
    phone.say("only 2")
    phone.sees("Done.")
    assert list(contents(workspace.root)) == ["b.txt"]


@everywhere
def test_a_setting_keeps_the_boundary_to_the_desktop(phone, server, direct, model):
    settings = phone.send(GetSettings())
    phone.send(SaveSettings(settings.including(replace(settings.of(ChatSettings), approve_in_chat=False))))
    model.script(calls(write_file("a.txt", prose("a"))), calls(("delete", {"path": "a.txt"})))
    phone.say("Write it, then remove it")
    phone.request()
    phone.say("yes")
    post = phone.request()
    assert "Only the desktop" in post.text
    assert post.buttons in ([], ["Refuse", "Later"])
    phone.say("yes")
    phone.sees("keep a yes to this to the desktop")
    direct.until(Answered)
    direct.answer(direct.until(Ask), True)
    phone.sees("Done · delete")
    assert contents(direct.root) == {}


@with_cards
def test_a_routine_card_and_an_unclear_phrase_offer_yolo_as_one_click(phone, server, model, direct):
    phone.say("/safe off")
    offer = phone.sees("Still in safe mode")
    server.click(offer, "Turn on yolo", by=STRANGER)
    assert not is_yolo(phone)
    server.click(offer, "Turn on yolo")
    phone.sees("Yolo is on in this conversation. You")
    phone.say("/safe")
    phone.sees("Safe mode is on")
    server.click(offer, "Turn on yolo")
    assert not is_yolo(phone)
    phone.sees("Done.")
    model.script(calls(write_file("a.txt", "a")), calls(write_file("b.txt", "b")))
    phone.say("Write them")
    server.click(phone.request(), "Allow for this task")
    phone.sees("The task has ended")
    assert list(contents(direct.root)) in (["a.txt", "b.txt"], ["b.txt", "a.txt"])


def test_in_a_group_the_owners_talk_with_others_is_no_answer(phone, team, model):
    model.script(calls(write_file("a.txt", "a")))
    phone.say("Write it", group="team")
    phone.request("team")
    phone.say("yes", group="team", mention=False)
    assert is_waiting(phone)
    phone.say("yes", group="team")
    phone.sees("Done · write_file", "team")


def test_a_yes_for_a_request_that_has_just_closed_does_not_go_to_the_next(phone, server, deleting, direct, model):
    model.script(calls(write_file("b.txt", "b")))
    server.advance(60)
    phone.drain()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("yologate.frontends.channels.event_router.NOTICING_SECONDS", 600)
        phone.send(Answer(phone.link.core.requests.pending()[0].id, False, via="window"))
    phone.request()
    phone.say("yes")
    phone.sees("answer again")
    phone.say("yes #2")
    phone.sees("Done · write_file")


def test_a_reply_of_the_model_cannot_pass_for_a_request(phone, desk, model):
    model.script(calls(write_file("b.txt", "b")), says("#1 Shall I sum it up?"))
    desk.say("Write it")
    phone.request()
    phone.say("What are my options?")
    phone.say("yes", replying_to=phone.sees("Shall I sum it up?"))
    phone.sees("Done.")
    assert is_waiting(phone)


def test_after_the_hotkey_an_older_card_does_not_turn_yolo_on(phone, server, model):
    model.script(calls(write_file("a.txt", "a")))
    phone.say("Write it")
    post = phone.request()
    phone.send(AllSafe("hotkey"))
    assert "type /yolo" in server.click(post, "Turn on yolo")
    assert not is_yolo(phone)
    server.click(post, "Allow")
    phone.sees("Done · write_file")
