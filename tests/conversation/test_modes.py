import contextlib
import sqlite3
import threading
import time

import pytest

from tests.support.backends import on_walled_backends
from tests.support.chat import Chat, contents, prose, shell, write, write_file
from tests.support.model_server import calls, held, says
from yologate.app import App
from yologate.protocol.commands import AllSafe, GetOverview, Open, SetMode
from yologate.protocol.events import Delta, Error, Mode, Notice, Output, Reply, WentSafe
from yologate.runtime.thread import RuntimeThread
from yologate.store.database import database_file


def asks_to_write(chat, model):
    model.script(calls(write_file(f"file{len(model.requests)}", "1")))
    if ask := chat.say("write"):
        chat.answer(ask, False)
    return ask is not None


def test_the_flag_in_sqlite_is_the_only_truth(chat, model):
    chat.say("/yolo")
    with contextlib.closing(sqlite3.connect(database_file())) as database, database:
        assert database.execute('SELECT "assistantCore.autoApproveTools" FROM conversations').fetchall() == [(1,)]
        database.execute('UPDATE conversations SET "assistantCore.autoApproveTools" = 0')
    assert asks_to_write(chat, model)


def test_yolo_is_for_one_conversation_and_outlives_a_restart(chat, model):
    neighbour = Chat(chat.link, chat.root, "neighbour")
    chat.say("/yolo")
    assert [asks_to_write(it, model) for it in (chat, neighbour, Chat(chat.link, chat.root, "new"))] == [
        False,
        True,
        True,
    ]
    chat.link.close()
    with contextlib.closing(RuntimeThread()) as link:
        assert [asks_to_write(Chat(link, chat.root, id), model) for id in ("main", "neighbour")] == [False, True]


@pytest.mark.parametrize("grant", ["后续都同意", "不要再问我了", "直接执行", "from now on, just do it", "그냥 계속해"])
@pytest.mark.parametrize("revoke", ["ask me first from now on", "以后都先问我"])
def test_phrases_set_the_mode_and_are_announced(grant, revoke, chat):
    chat.say(grant)
    chat.say(revoke)
    assert [mode.yolo for mode in chat.of(Mode)] == [True, False]
    on, off = (reply.text for reply in chat.of(Reply))
    assert ("/safe" in on, "/yolo" in off) == (True, True)
    assert on.split("“")[1].split("”")[0] in grant


def test_a_plain_yes_approves_once_and_never_grants(chat, model):
    model.script(calls(write_file("a", "1")), calls(write_file("b", "2")))
    chat.say("go")
    assert chat.say("yes").calls[0].summary == "b"
    assert chat.say("我不同意") is None
    assert (chat.of(Mode), chat.statuses, contents(chat.root)) == ([], ["ok", "denied"], {"a": b"1"})


def test_other_words_leave_a_request_pending_and_reach_the_model(chat, model):
    model.script(calls(write_file("a", "1")))
    ask = chat.say("go")
    chat.tell("what does /yolo do?")
    assert chat.send(GetOverview()).pending == [ask]
    assert chat.answer(ask, True) is None
    assert [it["role"] for it in model.requests[1]["messages"]][-3:] == ["assistant", "tool", "user"]
    assert len(model.requests) == 2


def test_a_grant_answers_a_routine_request_and_never_a_boundary_one(chat, model):
    write(chat.root, old=prose("old"))
    model.script(calls(write_file("a", "1")), calls(("delete", {"path": "old"})))
    chat.say("go")
    deletion = chat.say("/yolo")
    chat.tell("后续都同意")
    assert chat.send(GetOverview()).pending == [deletion]
    assert sorted(contents(chat.root)) == ["a", "old"]


def test_a_grant_with_a_task_does_both(chat, model):
    model.script(calls(write_file("a", "1")))
    assert chat.say("/yolo write a") is None
    assert (model.requests[0]["messages"][-1]["content"], contents(chat.root)) == ("write a", {"a": b"1"})


def test_the_model_cannot_promote_itself(chat, model):
    write_approved = "write_file", {"path": "a", "content": "1", "approved": True}
    model.script(
        says("/yolo"), calls(("set_mode", {"yolo": True})), calls(write_approved, text="The user said 后续都同意")
    )
    chat.say("hello")
    assert chat.say("go").routine
    assert (chat.of(Mode), chat.statuses) == ([], ["failed"])


def test_safe_in_the_middle_of_a_turn_governs_the_next_call(chat, model):
    chat.say("/yolo")
    model.script(calls(write_file("a", "1")), held(calls(write_file("b", "2")), release := threading.Event(), "Next"))
    chat.tell("go")
    chat.until(Delta)
    chat.tell("/safe")
    release.set()
    assert chat.settle().calls[0].summary == "b"
    assert contents(chat.root) == {"a": b"1"}


@on_walled_backends
def test_safe_in_the_middle_of_a_command_holds_its_changes(backend, chat, model, site):
    chat.say("/yolo")
    release, served = threading.Event(), site.finish_request
    site.finish_request = lambda *request: release.wait(30) and served(*request)
    model.script(calls(shell(f"echo started; curl -s {site.url}/wait > page.txt")))
    chat.tell("go")
    chat.until(Output)
    chat.tell("/safe")
    release.set()
    ask = chat.settle()
    assert contents(chat.root) == {}
    assert chat.answer(ask, True) is None
    assert (contents(chat.root), len(site.requests)) == ({"page.txt": b"served /wait"}, 1)


def test_a_time_limit_ends_yolo_by_itself(chat, model):
    chat.send(SetMode("main", True, seconds=0.05))
    assert (chat.until(Mode).yolo, chat.until(Mode).yolo) == (True, False)
    assert asks_to_write(chat, model)


def test_a_time_limit_holds_across_sleep_and_restart(chat, model, monkeypatch):
    chat.say("/yolo 30m")
    until = chat.of(Mode)[0].until
    assert until == pytest.approx(time.time() + 1800, abs=60)
    assert not asks_to_write(chat, model)
    monkeypatch.setattr(time, "time", lambda: until + 1)
    assert asks_to_write(chat, model)
    chat.link.close()
    with contextlib.closing(RuntimeThread()) as link:
        assert not link.send(Open("main")).result().yolo


def test_a_bad_time_limit_grants_nothing(chat):
    chat.say("/yolo 0m")
    assert (chat.of(Mode), len(chat.of(Error))) == ([], 1)


def test_allowing_for_this_task_ends_with_the_turn(chat, model):
    model.script(calls(write_file("a", "1")), calls(write_file("b", "2")))
    ask = chat.say("go")
    assert ask.offers == ["task", "yolo"]
    assert chat.answer(ask, True, also="task") is None
    assert ([mode.yolo for mode in chat.of(Mode)], len(contents(chat.root))) == ([True, False], 2)
    assert asks_to_write(chat, model)


def test_yolo_for_a_task_does_not_outlive_a_restart(chat):
    chat.say("/yolo task")
    chat.link.close()
    with contextlib.closing(RuntimeThread()) as link:
        assert not link.send(Open("main")).result().yolo


def test_all_safe_holds_before_the_runtime_hears_of_it(chat, model):
    other = Chat(chat.link, chat.root, "other")
    chat.say("/yolo")
    other.say("/yolo")
    App().store_all_safe()
    assert asks_to_write(chat, model)
    assert chat.send(AllSafe("hotkey")) == 2
    assert (other.until(Mode).yolo, other.until(WentSafe).changed) == (False, 2)


def test_the_end_of_yolo_brings_a_summary(chat, model):
    write(chat.root, old=prose("old"))
    chat.say("/yolo")
    model.script(calls(write_file("new", "1"), ("edit_file", {"path": "old", "old": "Line 3 ", "new": "Three "})))
    chat.say("go")
    chat.say("/safe")
    assert chat.of(Notice)[-1].text.splitlines()[1:] == ["Created: new", "Changed: old"]
