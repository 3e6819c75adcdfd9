"""Nothing is lost, and nothing runs twice."""

import threading

import pytest

from tests.support.chat import Chat, contents, write_file
from tests.support.desktop import until
from tests.support.model_server import calls, held, says
from tests.support.terminal import Server
from yologate.frontends.channels.commands import TryChannel
from yologate.frontends.channels.inbox import MessageInbox
from yologate.protocol.commands import GetOverview, History, SetMode
from yologate.protocol.events import Said

each_platform = pytest.mark.parametrize("name", ["feishu", "dingtalk", "telegram"])


def heard(phone):
    phone.drain()
    events = phone.send(History(phone.name, limit=1000)).events
    return [event.text for event in events if isinstance(event, Said) and event.text != "/help"]


def troubles(phone):
    return phone.send(GetOverview()).troubles


@each_platform
def test_a_message_that_comes_again_runs_once_also_after_a_restart(phone, server, app):
    delivery = phone.say("Once")
    phone.sees("Done.")
    server.wait_acknowledged(server.redeliver(delivery))
    app.restart()
    server.wait_acknowledged(server.redeliver(delivery))
    assert heard(phone) == ["Once"]


def test_a_message_that_was_acknowledged_and_not_yet_heard_is_heard_after_a_restart(phone, app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(MessageInbox, "resume", lambda _: None)
        for text in ("First", "Second"):
            phone.say(text)
        app.close()
    app.start(resident=True)
    assert heard(phone) == ["First", "Second"]


@each_platform
def test_replies_outlive_a_rate_limit_a_failing_server_an_expired_token_and_a_dropped_line(phone, server, model):
    troubles = [
        lambda: server.fail_next("rate"),
        lambda: server.fail_next("server", 2),
        server.expire_token,
        server.drop,
    ]
    for number, trouble in enumerate(troubles):
        model.script(says(f"Reply {number}"))
        trouble()
        phone.say("Hello")
        phone.sees(f"Reply {number}")
    assert [text.splitlines()[0] for text in phone.texts()[1:]] == [f"Reply {number}" for number in range(4)]


@each_platform
def test_while_the_service_is_away_that_shows_and_replies_wait_in_order_across_a_restart(phone, server, model, app):
    release = threading.Event()
    model.script(held(says("Worth the wait."), release))
    chat = Chat(app, phone.link.core.store.conversations.get(phone.name).workspace, phone.name)
    phone.say("Hello")
    chat.until(Said)
    server.set_offline(True)
    assert "is down" in until(lambda: troubles(phone))[phone.name]
    assert phone.state().status == "down"
    release.set()
    chat.settle()
    phone.send(SetMode(phone.name, True, via="tray"))
    app.restart()
    server.set_offline(False)
    phone.sees("Yolo is on")
    assert phone.texts()[1].splitlines()[0] == "Worth the wait."
    assert len(phone.texts()) == 3
    until(lambda: not troubles(phone))


def test_revoked_credentials_show_and_the_test_button_tries_again(phone, server, app):
    server.revoke()
    assert "Telegram is down" in until(lambda: troubles(phone))["telegram"]
    until(lambda: not app.core.bus.is_attended)
    server._revoked = False
    phone.send(TryChannel("telegram", phone.state().settings))
    phone.drain()
    assert troubles(phone) == {}


def test_a_message_that_will_never_go_does_not_hold_up_the_next(phone, server, model):
    model.script(says("Filtered."), says("Fine."))
    server.fail_next("blocked")
    phone.say("One")
    phone.sees("could not be sent")
    phone.say("Two")
    phone.sees("Fine.")
    assert not phone.has("Filtered.")


def test_a_request_that_was_answered_while_the_service_was_away_is_not_shown_afterwards(phone, server, desk, model):
    server.set_offline(True)
    phone.send(SetMode("telegram", False, via="tray"))
    model.script(calls(write_file("a.txt", "a")))
    desk.answer(desk.say("Write it"), True)
    server.set_offline(False)
    assert not phone.has("a.txt")


def test_a_message_sent_while_only_a_terminal_ran_arrives_when_the_app_does(phone, team, model, app):
    app.close()
    app.start()
    desk = Chat(app, team.root, "desk")
    model.script(calls(("send_message", {"conversation": "team", "text": "Sent at night."})))
    desk.answer(desk.say("Tell them"), True)
    model.script(calls(("send_message", {"conversation": team.id, "text": "Never allowed."})), says("Private."))
    Chat(app, team.root, team.id).say("Think aloud")
    app.restart()
    phone.drain("team")
    assert phone.texts("team") == ["Sent at night."]


@pytest.mark.parametrize("name", ["feishu", "dingtalk-plain"])
def test_after_a_crash_the_request_is_closed_the_chat_is_told_and_an_answer_runs_nothing(
    phone, server, app, model, workspace
):
    app.close()
    with Server() as process:
        model.script(calls(write_file("a.txt", "a")))
        server.wait_connected()
        phone.say("Write it")
        post = phone.request()
        has_buttons = bool(post.buttons)
        phone.drain()
        process.kill()
    server.drop()
    app.start(resident=True)
    phone.sees_closed(post, "Yologate was restarted")
    phone.sees("It was not run")
    phone.sees("/retry to go on")
    if has_buttons:
        assert "not waiting" in server.click(post, "Allow")
    phone.say("yes")
    phone.sees("Done.")
    assert contents(workspace.root) == {}
