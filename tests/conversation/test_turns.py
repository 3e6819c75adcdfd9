import contextlib
import gc
import json
import os
import threading
import uuid

import psutil
import pytest

from tests.support.backends import on_backend, on_every_backend, on_walled_backends
from tests.support.chat import Chat, contents, prose, shell, write, write_file
from tests.support.model_server import calls, drops, fails, held, says
from yologate.conversation import turn
from yologate.protocol.commands import Answer, Exec, History, Open, RemoveConversation, Say, Stop, Timeline
from yologate.protocol.errors import YologateError
from yologate.protocol.events import (
    Answered,
    Ask,
    Busy,
    Delta,
    Error,
    Notice,
    Output,
    Recap,
    Reply,
    Result,
    Said,
    Undone,
)
from yologate.runtime.thread import RuntimeThread


def running(marker):
    return [it for it in psutil.process_iter(["cmdline"]) if marker in " ".join(it.info["cmdline"] or ())]


def test_a_reply_streams_and_is_kept(chat, model):
    model.script(says("Hello there."))
    chat.say("hi")
    assert [delta.text for delta in chat.of(Delta)] == ["Hello ", "there."]
    kept = [(type(it), it.text) for it in chat.send(History("main")).events]
    assert kept == [(Said, "hi"), (Reply, "Hello there."), (Recap, "Nothing was run or changed")]
    assert chat.send(Open("main")).title == "hi"
    assert len(json.dumps(model.requests[0])) < 12_000


def test_conversations_run_at_once_each_in_its_own_folder(chat, model, tmp_path):
    (tmp_path / "second").mkdir()
    second = Chat(chat.link, tmp_path / "second", "second")
    model.script(held(says("late"), release := threading.Event(), "Thinking"), calls(write_file("a", "1")))
    chat.tell("first")
    chat.until(Delta)
    assert second.say("/yolo second") is None
    assert [type(event) for event in chat.send(History("main")).live] == [Busy, Delta]
    release.set()
    chat.settle()
    assert (contents(chat.root), contents(second.root)) == ({}, {"a": b"1"})


@on_every_backend
def test_stop_ends_the_turn_and_all_that_it_started(backend, chat, model):
    marker = f"{uuid.uuid4().int % 10**9}.5"
    chat.say("/yolo")
    model.script(
        calls(shell(f"touch half; sleep {marker} & (sleep {marker} &); echo started; wait"), write_file("b", "2"))
    )
    chat.tell("go")
    chat.until(Output)
    chat.send(Stop("main"))
    chat.settle()
    assert not psutil.wait_procs(running(marker), timeout=10)[1]
    assert (chat.statuses, len(model.requests)) == (["failed", "skipped"], 1)
    # With no walls, nothing tells its new file from one of the user's.
    assert list(contents(chat.root)) == (["half"] if backend == "none" else [])
    assert chat.say("carry on") is None
    assert chat.of(Error) == []


def test_stop_withdraws_a_request_and_keeps_a_partial_reply(chat, model):
    model.script(calls(write_file("a", "1")), held(says("never"), release := threading.Event(), "Half"))
    chat.say("go")
    chat.send(Stop("main"))
    chat.settle()
    assert (chat.of(Answered)[0].outcome, chat.statuses) == ("cancelled", ["skipped"])
    chat.tell("again")
    chat.until(Delta)
    chat.tell("/stop")
    assert chat.until(Reply).text == "Half"
    release.set()


@on_every_backend
def test_a_command_that_runs_too_long_is_ended(backend, chat, model):
    chat.say("/yolo")
    model.script(calls(shell("sleep 60", timeout_seconds=0.3)))
    chat.say("go")
    assert (chat.statuses, "time limit" in chat.of(Result)[0].output) == (["failed"], True)


@pytest.mark.parametrize(
    ("step", "word"), [(fails(401, "bad key"), "key"), (fails(429, "slow down"), "limit"), (drops("Half a "), "")]
)
def test_a_failing_model_is_explained_and_nothing_is_lost(step, word, chat, model):
    model.script(step, says("Whole."))
    chat.say("my question")
    assert word in chat.of(Error)[0].message
    chat.say("/retry")
    assert model.requests[-1]["messages"][2] == {"role": "user", "content": "my question"}
    assert chat.of(Error)[0].retry
    assert [reply.text for reply in chat.of(Reply)] == (["Whole."] if word else ["Half a ", "Whole."])


@pytest.mark.parametrize(
    "arguments", ['{"path": "a", "content": ', "[]", '{"path": "a"}', '{"path": 3, "content": []}']
)
def test_malformed_arguments_fail_clearly_and_the_turn_goes_on(arguments, chat, model):
    model.script(calls(("write_file", arguments)))
    assert chat.say("go") is None
    assert (chat.statuses, chat.of(Reply)[-1].text) == (["failed"], "Done.")
    assert "malformed" in model.requests[1]["messages"][-1]["content"]


def test_with_no_model_a_command_still_runs_through_the_gate(link, workspace):
    chat = Chat(link, workspace.root)
    chat.say("hello")
    assert "No model" in chat.of(Error)[0].message
    chat.answer(chat.say("!echo 1 > a"), True)
    assert contents(chat.root) == {"a": b"1\n"}


def test_huge_output_is_trimmed_and_says_so(chat, model):
    model.script(calls(shell("seq 3000000")))
    chat.say("go")
    told = model.requests[1]["messages"][-1]["content"]
    assert (told[:4], told[-8:], "trimmed" in told, len(told) < 25_000) == ("1\n2\n", "3000000\n", True, True)
    assert chat.of(Result)[0].trimmed


def test_a_loop_pauses_and_asks(chat, model):
    chat.say("/yolo")
    model.respond = lambda _: calls(("list_files", {}))
    ask = chat.say("go")
    assert (ask.calls, ask.routine, len(model.requests)) == ([], False, turn.MAX_REPEATS)
    assert chat.answer(chat.answer(ask, True), False) is None
    assert len(model.requests) == 2 * turn.MAX_REPEATS


@pytest.mark.parametrize(("budget", "limit"), [("MAX_STEPS", 1), ("MAX_TOKENS", 1)])
def test_a_turn_past_its_budget_pauses_and_asks(budget, limit, chat, model, monkeypatch):
    monkeypatch.setattr(turn, budget, limit)
    model.script(calls(("list_files", {})))
    assert "1 steps" in chat.say("go").headline


@on_every_backend
def test_undo_and_redo_after_the_shell(backend, chat, model):
    write(chat.root, a=prose("a"), b=prose("b"))
    (chat.root / "a").chmod(0o640)
    before = contents(chat.root)
    chat.say("/yolo")
    model.script(calls(shell("sed -i s/Line/Row/ a && mv b c && echo new > d")), calls(write_file("e", "5")))
    assert chat.say("go") is None
    after = contents(chat.root)
    chat.say("/undo")
    assert sorted(contents(chat.root)) == ["a", "c", "d"]
    chat.say("/redo")
    assert contents(chat.root) == after
    chat.say("/undo turn")
    assert (contents(chat.root), (chat.root / "a").stat().st_mode & 0o777) == (before, 0o640)
    assert [step.undone for step in chat.send(Timeline(str(chat.root)))] == [True, True]


@on_walled_backends
def test_a_background_command_is_started_read_and_stopped(backend, chat, model):
    chat.say("/yolo")
    model.script(
        calls(shell("echo up > server.log; echo listening; sleep 600", background=True)),
        calls(("read_process", {"id": "p1"})),
        calls(write_file("meanwhile", "1")),
    )
    assert chat.say("serve") is None
    assert ["listening" in chat.of(Result)[0].output, "Still running" in chat.of(Result)[1].output] == [True, True]
    model.script(calls(("stop_process", {"id": "p1"})))
    assert chat.say("stop it") is None
    assert (chat.statuses, contents(chat.root)) == (["ok"] * 4, {"server.log": b"up\n", "meanwhile": b"1"})


@on_backend("none")
def test_what_a_background_command_loses_is_judged_however_it_ends(backend, chat, model):
    write(chat.root, keep=prose("keep"), serve_sh="rm keep; sleep 600\n")
    chat.say("/yolo")
    model.script(calls(shell("sh serve.sh", background=True)))
    assert chat.answer(chat.say("serve"), True) is None
    chat.send(Stop())
    ask = chat.settle()
    assert ask.kinds == ["delete"]
    chat.answer(ask, False)
    assert (chat.root / "keep").read_text() == prose("keep")


@on_walled_backends
def test_a_loss_that_waits_does_not_happen_when_its_command_is_stopped(backend, chat, model):
    write(chat.root, keep=prose("keep"), serve_sh="rm keep; sleep 600\n")
    chat.say("/yolo")
    model.script(calls(shell("sh serve.sh", background=True)))
    assert chat.say("serve").kinds == ["delete"]
    chat.until(Recap)
    chat.send(Stop())
    assert chat.until(Answered).outcome == "cancelled"
    assert (chat.until(Result).tool, (chat.root / "keep").read_text()) == ("stop_process", prose("keep"))


def test_a_vanished_workspace_is_an_error_and_the_conversation_goes_on(chat, model):
    model.script(calls(write_file("a", "1")))
    chat.root.rmdir()
    chat.say("go")
    assert (chat.statuses, "not a folder" in chat.of(Error)[0].message) == (["skipped"], True)
    chat.root.mkdir()
    assert chat.say("again") is None
    assert len(chat.of(Error)) == 1


@pytest.mark.parametrize("folder", ["/", "~", "~/..", "~/missing", "~/../yologate"])
def test_some_folders_cannot_be_a_workspace(folder, chat):
    with pytest.raises(YologateError):
        chat.send(Open("new", folder))


def test_the_default_workspace_is_made(link, home):
    assert link.send(Open()).result().workspace == str(home / "Yologate")


def test_removing_a_conversation_ends_its_turn(chat, model):
    model.script(calls(write_file("a", "1")))
    chat.say("go")
    chat.send(RemoveConversation("main"))
    with pytest.raises(YologateError, match="no conversation"):
        chat.send(Say("main", "yes"))
    assert contents(chat.root) == {}


@on_walled_backends
def test_a_background_command_that_ends_in_a_turn_neither_blocks_it_nor_escapes(backend, chat, model, site):
    release, served = threading.Event(), site.finish_request
    site.finish_request = lambda *request: release.wait(30) and served(*request)
    write(chat.root, keep=prose("keep"), serve_sh=f"curl -so /dev/null {site.url}; rm keep; echo removed\n")
    chat.say("/yolo")
    second, third = threading.Event(), threading.Event()
    model.script(calls(shell("sh serve.sh", background=True)), held(calls(shell("sleep 0.1; touch new")), second))
    model.script(held(says("never"), third))
    chat.tell("go")
    chat.until(Result)
    release.set()
    ask = chat.until(Ask)
    assert ask.kinds == ["delete"]
    second.set()
    chat.until(Result)
    chat.send(Answer(ask.id, False))
    chat.until(Output)
    chat.send(Stop())
    third.set()
    assert chat.settle() is None
    assert sorted(contents(chat.root)) == ["keep", "new", "serve.sh"]


@on_walled_backends
def test_a_background_command_that_the_app_ended_is_reported(backend, chat, model):
    write(chat.root, keep=prose("keep"), serve_sh="rm keep; sleep 600\n")
    chat.say("/yolo")
    model.script(calls(shell("sh serve.sh", background=True)))
    chat.say("serve")
    chat.until(Recap)
    chat.link.close()
    with contextlib.closing(RuntimeThread()) as link:
        assert "Stopped in the background: sh serve.sh" in Chat(link, chat.root).until(Notice).text
    assert (chat.root / "keep").read_text() == prose("keep")


def test_undo_waits_for_the_work_typed_before_it(chat):
    for text in ("/yolo", "!echo 1 > a", "!echo 2 > b", "/undo"):
        chat.tell(text)
    chat.until(Undone)
    assert list(contents(chat.root)) == ["a"]


def test_a_markdown_image_is_not_a_command(chat, model):
    chat.say("![shot](a.png) what is this?")
    assert (chat.statuses, len(model.requests)) == ([], 1)


@on_walled_backends
def test_descriptors_do_not_pile_up_with_workspaces(backend, chat, tmp_path):
    def use_many(first):
        for number in range(first, first + 25):
            if number == first + 24:
                # A journal counts as unused once what used it has been collected.
                gc.collect()
            (folder := tmp_path / f"w{number}").mkdir()
            assert chat.send(Exec(f"e{number}", "touch a", str(folder), True, dict(os.environ), False)).outcome == "ran"
        return psutil.Process().num_fds()

    before = use_many(0)
    assert use_many(25) - before < 25
