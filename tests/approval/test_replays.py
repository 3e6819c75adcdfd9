"""When and where the calls of a parked request run, and who can answer it."""

import contextlib
import threading
import time

import pytest

from tests.approval.test_parked import delete, told, yolo
from tests.support.chat import Chat, contents, effects, prose, shell, write, write_file
from tests.support.desktop import until
from tests.support.model_server import calls, held, says
from yologate.approval import parked_requests
from yologate.protocol.commands import (
    AllSafe,
    Answer,
    AnswerParked,
    History,
    ListPermissions,
    Open,
    ReadLog,
    RemoveConversation,
    SaveSettings,
    Say,
    Stop,
)
from yologate.protocol.events import Answered, Delta, Error, Notice, Result
from yologate.protocol.settings import Settings
from yologate.runtime.thread import RuntimeThread
from yologate.store.database import damage_mark, database_file

__all__ = ["yolo"]


@contextlib.contextmanager
def started(workspace):
    with contextlib.closing(RuntimeThread()) as link:
        yield Chat(link, workspace.root)


def test_after_a_restart_it_runs_in_its_folder_with_its_variables(model, workspace):
    write(workspace.root, sub__a_txt=prose("sub"), a_txt=prose("top"))
    with started(workspace) as chat:
        chat.say("/yolo")
        chat.say("!cd sub; export NAME=a.txt")
        ask = chat.park(model, shell('rm "$NAME"'))
    with started(workspace) as chat:
        assert chat.answer(ask, True) is None
        assert set(contents(chat.root)) == {"a.txt"}
        chat.say('!echo "$PWD ${NAME-unset}"')
        assert chat.of(Result)[-1].output.strip() == f"{chat.root} unset"


@pytest.mark.parametrize("restarts", [False, True])
def test_an_exported_secret_is_never_stored(model, workspace, restarts):
    write(workspace.root, a_txt=prose("a"), word_txt="correct-horse")
    with contextlib.ExitStack() as stack:
        chat = stack.enter_context(started(workspace))
        chat.say("/yolo")
        chat.say("!export DB_PASSWORD=$(cat word.txt)")
        ask = chat.park(model, shell("rm a.txt; echo ${#DB_PASSWORD}"))
        assert not any(b"correct-horse" in it.read_bytes() for it in database_file().parent.glob("yologate.db*"))
        if restarts:
            stack.close()
            chat = stack.enter_context(started(workspace))
        assert chat.parked()[0].needs_redoing == restarts
        assert chat.answer(ask, True) is None
        assert (chat.root / "a.txt").exists() == restarts
        assert "do the rest of it again" in told(model) if restarts else chat.of(Result)[-1].output.strip() == "13"


def test_what_was_shown_with_a_secret_hidden_needs_one_yes(yolo, model, site):
    write(yolo.root, _env="TOKEN=s3cr3t-t0k3n-value\n")
    ask = yolo.park(model, ("submit_form", {"url": f"{site.url}/form", "fields": {"note": "s3cr3t-t0k3n-value"}}))
    assert "s3cr3t" not in repr(yolo.parked())
    assert yolo.answer(ask, True) is None
    assert len(site.requests) == 1


def test_several_run_oldest_first_across_conversations(yolo, model, link):
    other = Chat(link, yolo.root, "other")
    other.say("/yolo")
    write(yolo.root, c_txt=prose("c"))
    asks = [
        chat.park(model, shell(f"sleep {wait}; rm {name}.txt"))
        for chat, name, wait in ((yolo, "a", 0.3), (other, "b", 0), (yolo, "c", 0))
    ]
    ids = [ask.id for ask in asks]
    assert yolo.send(AnswerParked([*reversed(ids), "r0"], True)) == ids
    assert yolo.settle() is other.settle() is None
    done = [it.headline for it in reversed(yolo.send(ReadLog()).entries) if it.tool == "shell" and it.status == "ok"]
    assert done == ["Delete a.txt", "Delete b.txt", "Delete c.txt"]


@pytest.fixture
def allowed_during_a_turn(yolo, model):
    ask, release = yolo.park(model, delete("a.txt")), threading.Event()
    model.script(held(calls(("list_files", {"path": "."})), release, "Looking."), says("Done."))
    yolo.tell("something else")
    yolo.until(Delta)
    assert yolo.send(Answer(ask.id, True)) and not yolo.parked()
    yield ask, release
    release.set()


def test_a_running_turn_makes_way_between_two_steps(yolo, model, allowed_during_a_turn):
    allowed_during_a_turn[1].set()
    assert yolo.settle() is None
    listed, deleted = yolo.of(Result)[1:]
    assert "a.txt" in listed.output and deleted.status == "ok"
    assert len(model.requests) == 4 and "allowed the parked request" in told(model)


@pytest.mark.parametrize("how", ["hotkey", "hotkey without the runtime", "stop"])
def test_a_yes_that_has_not_started_is_withdrawn_and_parked_again(yolo, link, allowed_during_a_turn, how):
    ask, release = allowed_during_a_turn
    if how == "hotkey without the runtime":
        link.core.store.conversations.all_safe()
    else:
        yolo.send(AllSafe("hotkey") if how == "hotkey" else Stop(yolo.id))
    release.set()
    yolo.settle()
    assert (yolo.root / "a.txt").exists() and [it.ask.id for it in yolo.parked()] == [ask.id]
    assert yolo.answer(ask, True) is None or yolo.settle() is None
    until(lambda: not (yolo.root / "a.txt").exists(), "the second yes")


def test_a_yes_from_before_a_crash_runs_nothing(model, workspace):
    write(workspace.root, a_txt=prose("a"))
    with started(workspace) as chat:
        ask = chat.park(model, delete("a.txt"))
        chat.link.core.store.parked.set_allowed(ask.id, True)
    with started(workspace) as chat:
        assert [it.ask.id for it in chat.parked()] == [ask.id] and (chat.root / "a.txt").exists()


def test_it_expires(yolo, model, monkeypatch):
    monkeypatch.setattr(parked_requests, "KEPT_SECONDS", 0.2)
    ask = yolo.park(model, delete("a.txt"))
    until(lambda: yolo.link.core.store.parked.find(ask.id) is None, "the end of its time")
    assert not yolo.send(Answer(ask.id, True))
    yolo.say("and?")
    assert [it.outcome for it in yolo.of(Answered)] == ["expired"] and "has expired" in told(model)


def test_a_full_list_takes_no_more(yolo, model, monkeypatch):
    monkeypatch.setattr(parked_requests, "MAX_PARKED", 1)
    yolo.park(model, delete("a.txt"))
    yolo.send(SaveSettings(Settings(park_after_seconds=0.01)))
    model.script(calls(delete("b.txt")))
    yolo.say("more")
    yolo.settle()
    assert yolo.statuses == ["skipped", "denied"] and "parked here already" in yolo.of(Error)[0].message


def test_it_goes_with_its_conversation(yolo, model):
    ask = yolo.park(model, delete("a.txt"))
    yolo.send(RemoveConversation(yolo.id))
    assert yolo.until(Answered).outcome == "cancelled"
    assert (yolo.parked(), yolo.send(Answer(ask.id, True))) == ([], False)


def test_a_subagent_goes_on_and_the_assistant_hears_the_result(yolo, model):
    model.script(calls(("subagent", {"task": "tidy"})), calls(delete("a.txt")), says("It is parked."))
    ask = yolo.say("go")
    assert yolo.answer(ask, False, later=True) is None and yolo.statuses == ["skipped", "ok"]
    assert yolo.answer(ask, True) is None
    assert not (yolo.root / "a.txt").exists() and "allowed the parked request" in told(model)


def test_the_pause_of_a_long_turn_is_parked_and_a_yes_goes_on(yolo, model):
    model.script(*[calls(("list_files", {"path": "."}))] * 5)
    ask = yolo.say("go")
    assert yolo.answer(ask, False, later=True) is None and len(model.requests) == 5
    assert yolo.answer(ask, True) is None and "lets the task go on" in told(model)


def test_later_can_be_typed_and_only_a_name_answers_then(yolo, model):
    model.script(calls(delete("a.txt")))
    first = yolo.say("go")
    assert yolo.say("Later") is None
    second = yolo.park(model, delete("b.txt"))
    for text in (
        "yes",
        "/yolo",
        "yes to all",
        first.id,
        f"what is {first.id}?",
        f'"yes {first.id}"',
        f"> yes {first.id}",
    ):
        assert yolo.say(text) is None
    for text in (
        f"yes but not {first.id}",
        f"allow all except {first.id}",
        f"yes {first.id}, no {second.id}",
        f"ok {first.id}?",
    ):
        assert yolo.say(text) is None
    yolo.send(Say(yolo.id, f"yes {first.id}", only_tightens=True))
    yolo.settle()
    assert yolo.say(f"yes {first.id} r00000") is None and "r00000" in yolo.of(Error)[0].message
    assert len(contents(yolo.root)) == len(yolo.parked()) == 2
    yolo.say("/review")
    assert f"{second.id}  Delete b.txt" in yolo.of(Notice)[-1].text and "b.txt" not in yolo.of(Notice)[-1].in_public
    assert yolo.say(f"no {first.id}, keep that one") is yolo.say(f"allow {second.id[:7].upper()}") is None
    assert set(contents(yolo.root)) == {"a.txt"} and "keep that one" in told(model)


@pytest.mark.parametrize("mode", ["/yolo", "/safe"])
def test_the_offer_of_a_folder_holds_for_a_parked_request(yolo, model, home, mode):
    yolo.say(mode)
    write(home, notes__one_txt=prose("one"))
    ask = yolo.park(model, write_file(str(home / "notes/new.txt"), "new\n"))
    assert yolo.say(f"folder {ask.id}") is None
    assert (home / "notes/new.txt").exists() and yolo.send(Open(yolo.id)).folders == (str(home / "notes"),)


def test_the_offer_of_a_permission_holds_for_a_parked_request_and_allows_no_other(yolo, model):
    yolo.say("!seq 1 > one.txt; seq 2 > two.txt")
    first, second = (yolo.park(model, shell(f"rm {name}.txt")) for name in ("one", "two"))
    assert yolo.answer(first, True, also="project") is None
    assert len(yolo.send(ListPermissions())) == 1 and [it.ask.id for it in yolo.parked()] == [second.id]
    assert set(contents(yolo.root)) == {"a.txt", "b.txt", "two.txt"}


def test_a_call_whose_details_go_by_the_clock_asks_again(yolo, model, monkeypatch):
    ask, now = yolo.park(model, ("create_schedule", {"when": "in 2 hours", "task": "report"})), time.time
    monkeypatch.setattr(time, "time", lambda: now() + 24 * 3600)
    assert effects(yolo.answer(ask, True))[0].fields != effects(ask)[0].fields


def test_a_damaged_database_gives_back_no_request(model, workspace):
    write(workspace.root, a_txt=prose("a"))
    with started(workspace) as chat:
        ask = chat.park(model, delete("a.txt"))
    damage_mark().touch()
    with started(workspace) as chat:
        assert chat.send(History(chat.id)).events and not chat.send(Answer(ask.id, True))
