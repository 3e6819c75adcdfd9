"""Parked requests: how a question is parked, and what an answer then does."""

import json

import pytest

from tests.support.backends import on_every_backend
from tests.support.chat import contents, effects, prose, shell, write, write_file
from tests.support.model_server import calls
from yologate.protocol.commands import (
    Answer,
    GetOverview,
    ReadLog,
    Review,
    SaveSettings,
    Undo,
    Untick,
)
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Changed, Parked, Recap, Result
from yologate.protocol.settings import Settings


def delete(path):
    return "delete", {"path": path}


def told(model):
    return json.dumps(model.requests[-1]["messages"])


@pytest.fixture
def yolo(chat):
    write(chat.root, a_txt=prose("a"), b_txt=prose("b"))
    chat.say("/yolo")
    return chat


@on_every_backend
def test_an_unanswered_question_is_parked_and_the_task_goes_on(backend, yolo, model):
    chat, before = yolo, contents(yolo.root)
    chat.send(SaveSettings(Settings(park_after_seconds=0.05)))
    model.script(calls(shell("echo ran >> b.txt; rm a.txt")), calls(write_file("new.txt", "new\n")))
    ask = chat.say("tidy up")
    assert ask.can_park and ask.parks < ask.expires
    assert chat.settle() is None
    assert [it.id for it in chat.of(Parked)] == [ask.id] and not chat.of(Answered)
    assert [(it.status, it.parked) for it in chat.of(Result)] == [("skipped", True), ("ok", False)]
    assert contents(chat.root) == before | {"new.txt": b"new\n"}
    assert f"Parked as {ask.id}" in told(model) and "1 step was parked" in chat.of(Recap)[-1].text
    [group] = chat.send(Review())
    [request] = group.requests
    assert (group.done, request.ask.calls, request.needs_redoing) == (["Created: new.txt"], ask.calls, False)
    assert request.ask.expires - request.parked == pytest.approx(7 * 24 * 3600)
    assert chat.send(GetOverview()).parked == 1 and Changed("parked") in chat.seen

    assert chat.answer(ask, True) is None
    first, _, replayed = chat.of(Result)
    assert (replayed.status, replayed.call != first.call) == ("ok", True)
    assert contents(chat.root) == {"b.txt": before["b.txt"] + b"ran\n", "new.txt": b"new\n"}
    assert f"allowed the parked request {ask.id}" in told(model) and "deleted a.txt" in told(model)
    assert (chat.send(ReadLog()).entries[0].by, chat.send(GetOverview()).parked) == ("user", 0)
    assert not chat.send(Answer(ask.id, True))
    chat.send(Undo(str(chat.root)))
    assert contents(chat.root) == before | {"new.txt": b"new\n"}


def test_safe_mode_parks_only_by_later_and_a_refusal_is_told(chat, model):
    model.script(calls(write_file("new.txt", "new\n")))
    ask = chat.say("go")
    assert (ask.can_park, ask.parks) == (True, None)
    with pytest.raises(YologateError, match="both"):
        chat.send(Answer(ask.id, True, later=True))
    chat.answer(ask, False, later=True)
    chat.answer(ask, False, reason="not today")
    assert [it.outcome for it in chat.of(Answered)] == ["denied"]
    assert (contents(chat.root), chat.send(Review()), len(model.requests)) == ({}, [], 2)
    chat.say("and?")
    assert "not today" in told(model)


def test_a_question_from_before_yolo_was_turned_on_is_parked_too(chat, model):
    write(chat.root, a_txt=prose("a"))
    chat.send(SaveSettings(Settings(park_after_seconds=0.05)))
    model.script(calls(delete("a.txt")))
    ask = chat.say("go")
    assert chat.say("/yolo") is None
    assert [it.id for it in chat.of(Parked)] == [ask.id]


def test_of_the_rest_of_the_batch_reads_run_and_changes_wait(yolo, model):
    batch = [
        delete("a.txt"),
        write_file("between.txt", "1\n"),
        ("read_file", {"path": "b.txt"}),
        delete("b.txt"),
        write_file("after.txt", "2\n"),
    ]
    ask = yolo.park(model, *batch)
    assert [(it.status, it.parked) for it in yolo.of(Result)] == [
        *[("skipped", True)] * 2,
        ("ok", False),
        ("skipped", True),
        ("skipped", False),
    ]
    assert set(contents(yolo.root)) == {"a.txt", "b.txt"} and "Make it again if" in told(model)
    assert yolo.answer(ask, True, only=[ask.calls[1].id]) is None
    assert set(contents(yolo.root)) == {"a.txt", "between.txt"}
    assert "refused this" in told(model)


def test_an_unticked_call_is_not_parked(yolo, model):
    model.script(calls(delete("a.txt"), delete("b.txt")))
    ask = yolo.say("go")
    yolo.send(Untick(ask.id, [ask.calls[0].id]))
    yolo.answer(ask, False, later=True)
    assert yolo.statuses == ["denied", "skipped"] and yolo.parked()[0].ask.headline == "Delete b.txt"
    yolo.answer(ask, True)
    assert set(contents(yolo.root)) == {"a.txt"}


@on_every_backend
def test_the_same_effect_adds_nothing_by_any_route(backend, yolo, model):
    ask = yolo.park(model, delete("a.txt"))
    for again in (delete("a.txt"), shell("rm a.txt"), shell("unlink ./a.txt")):
        model.script(calls(again))
        assert yolo.say("again") is None
        assert yolo.of(Result)[-1].parked and ask.id in yolo.of(Result)[-1].output
    assert len(yolo.parked()) == 1 and (yolo.root / "a.txt").exists()
    model.script(calls(shell("rm a.txt b.txt")))
    assert yolo.say("more").headline == "Delete 2 files"


def test_another_content_is_another_request(yolo, model):
    yolo.park(model, write_file("a.txt", "one\n"))
    yolo.park(model, write_file("a.txt", "two\n"))
    assert len(yolo.parked()) == 2


@pytest.mark.parametrize("answer", [{"approve": True}, {"approve": False, "later": True}])
def test_the_same_call_on_changed_files_takes_the_older_request_s_place(yolo, model, answer):
    older = yolo.park(model, delete("a.txt"))
    write(yolo.root, a_txt=prose("newer"))
    model.script(calls(delete("a.txt")))
    newer = yolo.say("again")
    yolo.answer(newer, **answer)
    assert [it.ask.id for it in yolo.parked()] == [newer.id] * ("later" in answer)
    assert (older.id, "cancelled") in [(it.id, it.outcome) for it in yolo.of(Answered)]


@on_every_backend
@pytest.mark.parametrize("call", [shell("rm -r old"), shell("find old -type f -delete"), delete("old")])
def test_changed_effects_ask_again(backend, yolo, model, call):
    write(yolo.root, old__one_txt=prose("one"))
    ask = yolo.park(model, call)
    write(yolo.root, old__two_txt=prose("two"))
    again = yolo.answer(ask, True)
    assert again.id != ask.id and "old/two.txt" in [file for it in effects(again) for file in it.files]
    assert len(contents(yolo.root / "old")) == 2
    assert yolo.answer(again, True) is None and not (yolo.root / "old/one.txt").exists()


def test_what_has_become_routine_asks_again_too(yolo, model):
    ask = yolo.park(model, write_file("a.txt", "A new text, and nothing of the old.\n"))
    write(yolo.root, a_txt="A new text, and nothing of the old.\nA user's.\n")
    assert yolo.answer(ask, True).routine
    assert "user's" in (yolo.root / "a.txt").read_text()


@on_every_backend
def test_one_yes_is_enough_after_yolo_has_ended(backend, yolo, model):
    ask = yolo.park(model, shell("echo new > new.txt; find . -name a.txt -delete"))
    yolo.say("/safe")
    assert yolo.answer(ask, True) is None
    assert set(contents(yolo.root)) == {"b.txt", "new.txt"}
