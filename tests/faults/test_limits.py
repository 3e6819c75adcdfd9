import contextlib
import gc
import os
import threading
import time

import pytest

from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import Chat
from tests.support.model_server import held, says
from tests.support.terminal import yologate
from yologate.app import Connection
from yologate.config.settings_file import settings_file
from yologate.conversation import message_router, sessions
from yologate.conversation.session import Session
from yologate.frontends.control.address import dial
from yologate.platform.folders import data_folder, make_private
from yologate.protocol.commands import AllSafe, GetOverview, GetSettings, Open, Say
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Delta, Error, Idle, Output, Reply, Result
from yologate.sandbox import cache_limits

DEEP = "[" * 200_000


def test_waiting_messages_are_bounded_and_safe_mode_is_not(chat, model, monkeypatch):
    monkeypatch.setattr(message_router, "MAX_WAITING", 3)
    monkeypatch.setattr(message_router, "MAX_BUSY", 1)
    model.script(held(says("Done."), release := threading.Event(), "Working"))
    chat.tell("/yolo work")
    chat.until(Delta)
    for number in range(4):
        chat.tell(f"more {number}")
    assert "3 messages are waiting" in chat.until(Error).message
    other = Chat(chat.link, chat.root, "other")
    other.say("work too")
    assert "too much to do" in other.of(Error)[0].message
    chat.tell("/safe")
    assert not chat.send(Open("main")).yolo
    release.set()
    chat.until(Idle)
    assert [it["content"] for it in model.requests[-1]["messages"][-3:]] == ["more 0", "more 1", "more 2"]


def test_past_the_commands_under_way_only_those_that_hold_back_are_taken(chat, monkeypatch):
    monkeypatch.setattr("yologate.runtime.runtime.MAX_UNDER_WAY", 0)
    with pytest.raises(YologateError, match="too much to do"):
        chat.send(GetOverview())
    assert chat.send(AllSafe()) == 0


@pytest.mark.parametrize("text", ["/undo", "/redo", "/retry", "!touch a"])
def test_a_command_that_came_late_does_nothing(chat, model, text):
    chat.send(Say("main", text, only_tightens=True))
    assert chat.settle() is None
    assert (["too late" in it.text for it in chat.of(Reply)], chat.of(Error), model.requests) == ([True], [], [])


@pytest.mark.parametrize("line", [DEEP, f'{{"frame":"request","id":1,"command":{DEEP}{"]" * len(DEEP)}}}', "x" * 2**24])
def test_a_line_too_deep_or_too_long_ends_only_its_own_connection(line):
    with contextlib.closing(Connection()) as host, dial() as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(f"{line}\n".encode())
            while connection.recv(65536):
                pass
        assert host.send(GetOverview()).result().troubles == {}


def test_deep_input_is_refused_by_name(link):
    ended = yologate("check", "phrase", "--jsonl", input=f'{{"x": {DEEP}\n{{"text": "yes"}}\n')
    assert (ended.returncode, ended.stderr, '"approve"' in ended.stdout.splitlines()[1]) == (1, "", True)
    settings_file().write_text(f"a = {DEEP}")
    with pytest.raises(YologateError, match=r"settings\.toml cannot be used"):
        link.send(GetSettings()).result()


@on_backend("snapshot")
def test_idle_sessions_are_dropped_and_one_with_work_is_not(backend, chat, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_RECENT", 2)
    chat.tell("!echo begun; sleep 600")
    chat.until(Output)
    for number in range(10):
        Chat(chat.link, chat.root, f"idle {number}").say("/help")
    gc.collect()
    alive = [it.id for it in gc.get_objects() if type(it) is Session and it._store is chat.link.core.store]
    assert sorted(alive) == ["idle 8", "idle 9", "main"]
    chat.say("/stop")
    assert len(chat.of(Result)) == 1


@on_walled_backends
def test_caches_that_are_old_or_too_large_are_dropped(backend, chat, monkeypatch):
    def days_ago(path, days):
        os.utime(path, (moment := time.time() - days * 24 * 3600, moment))

    monkeypatch.setattr(cache_limits, "MAX_BYTES", 1_500_000)
    states = data_folder() / "workspaces"
    for name, days, size in (("recent", 1, 10**6), ("too much", 2, 10**6), ("small", 3, 10), ("old", 40, 10)):
        (make_private(states / name / "caches") / "package").write_bytes(bytes(size))
        days_ago(states / name, days)
    (mark := data_folder() / "caches-measured").touch()
    chat.say("/yolo")
    chat.say("!true")
    days_ago(mark, 2)
    chat.say("!touch a")
    cache_limits._pruner.submit(int).result()
    assert sorted(path.parts[-3] for path in states.rglob("package")) == ["recent", "small"]
