"""Reasoning, waits, Retry, the plan, the recap and usage, as the chat shows them."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTextEdit

from tests.support.model_server import calls, says
from yologate.frontends.qt.window.transcript.plan_row import PlanRow
from yologate.frontends.qt.window.transcript.reasoning_row import ReasoningRow
from yologate.frontends.qt.window.transcript.step_row import StepRow
from yologate.protocol import commands
from yologate.protocol.events import (
    Busy,
    Delta,
    Error,
    Idle,
    Notice,
    Planned,
    Reasoning,
    Recap,
    Reply,
    Result,
    Said,
    Started,
    Thinking,
    Usage,
    Waiting,
)
from yologate.protocol.records import PlanStep
from yologate.text.message_chunks import is_one_chunk


def rows(user, kind):
    return [row for row in user.window.chat.transcript.rows if isinstance(row, kind)]


def come_back(user):
    user.send(commands.Open("two"))
    user.open("two").open("one").rest()


def thoughts(user):
    return [it.toPlainText() for it in user.shown(QTextEdit) if it.accessibleName() == "Reasoning"]


def plan(*statuses):
    return Planned([PlanStep(f"<b>Task {number}</b>", status) for number, status in enumerate(statuses, 1)])


def test_reasoning_is_folded_follows_the_stream_and_stays_text(user):
    user.happen(Said("go"), Busy(), Thinking("\n"), Thinking("**First** <b>idea</b>\nSecond"))
    assert "Thinking…\nSecond" in user.text()
    assert "First" not in user.text()
    assert "Working…" not in user.text()
    user.named("Show the reasoning").setFocus()
    user.press(Qt.Key.Key_Space)
    user.happen(Thinking(" idea\u202e"), Delta("The answer"))
    assert thoughts(user) == ["**First** <b>idea</b>\nSecond idea<U+202E>"]
    assert "Thinking…" not in user.text()
    user.happen(Reasoning("In other words"), Reply("The answer"), Idle())
    assert thoughts(user) == ["In other words"]
    user.press(Qt.Key.Key_Return)
    user.until(lambda: not thoughts(user))
    assert len(rows(user, ReasoningRow)) == 1
    come_back(user)
    user.click("Show the reasoning")
    user.until(lambda: thoughts(user) == ["In other words"])


def test_reasoning_that_comes_late_goes_above_its_reply(user):
    user.happen(Busy(), Delta("The answer"), Reasoning("Why"), Reply("The answer"), Idle())
    assert user.named("Show the reasoning").y() < user.named("The assistant's reply").y()


@pytest.mark.parametrize("unit", ["A line of thought.\n", "word ", "x", "a\n\n\n"])
def test_long_reasoning_is_whole_and_has_few_widgets(user, unit):
    whole = (unit * (200_000 // len(unit))).strip()
    user.happen(Busy(), Thinking(whole[:3001]))
    user.click("Show the reasoning")
    user.happen(Thinking(whole[3001:7000]), Thinking(whole[7000:]), Reasoning(whole), Idle())
    _, *pieces = user.window.chat.transcript.rows
    assert "".join(piece.text for piece in pieces).replace("\n", "") == whole.replace("\n", "")
    assert all(is_one_chunk(piece.text) for piece in pieces)
    assert 0 < len(thoughts(user)) < 10


def test_a_wait_is_explained_and_a_restart_voids_what_was_streamed(user):
    user.happen(Said("go"), Busy(), Reasoning("Kept"), Reply("Kept too"), Thinking("Void thought"))
    user.click(rows(user, ReasoningRow)[-1].widget)
    user.happen(Delta("Void text"), Waiting("<i>Overloaded</i>; trying again."))
    assert "Void text" in user.text()
    assert "<i>Overloaded</i>; trying again." in user.text()
    assert "Working…" not in user.text()
    user.happen(Waiting("Once more.", restarts=True))
    assert "Void" not in user.text()
    assert "Kept too" in user.text()
    user.happen(Waiting(""), Delta("Afresh"))
    assert "Once more." not in user.text()
    assert "Working…" in user.text()
    user.happen(Waiting("Slow."), Idle(), Busy())
    assert "Slow." not in user.text()


def test_retry_is_offered_only_while_its_error_is_the_latest_thing(user):
    user.happen(Said("go"), Busy(), Error("It is down.", retry=True), Recap("Nothing changed."))
    assert not user.has("Retry")
    user.happen(Idle(), Notice("A remark."))
    assert user.has("Retry")
    come_back(user)
    assert user.has("Retry")
    user.happen(Said("something else"))
    assert not user.has("Retry")
    come_back(user)
    assert not user.has("Retry")
    user.happen(Error("No such command."))
    assert not user.has("Retry")


def test_the_plan_updates_in_place_and_its_calls_are_not_shown(user):
    call = Started("1", "plan", "noise"), plan("doing", "todo"), Result("1", "plan", "ok", "noise")
    user.happen(Said("go"), Busy(), *call, Reply("Between"), plan("done", "doing"))
    for _ in ("live", "on joining"):
        assert len(rows(user, PlanRow)) == 1
        assert user.named("Plan").y() < user.named("The assistant's reply").y()
        assert user.has("Finished: <b>Task 1</b>")
        assert "Step 2 of 2: <b>Task 2</b>" in user.text()
        assert "noise" not in user.text()
        come_back(user)
    user.happen(Result("2", "plan", "failed", "malformed"), Recap("Nothing changed."), Idle(), Said("more"), Busy())
    assert "malformed" in user.text()
    assert "Step 2 of 2" not in user.text()
    user.happen(plan("doing"))
    assert [len(row.steps) for row in rows(user, PlanRow)] == [2, 1]


def test_a_real_turn_shows_its_plan_and_what_it_changed(user, model):
    def planning(status):
        return ("plan", {"steps": [{"text": "Write the note", "status": status}]})

    writing = ("write_file", {"path": "note.txt", "content": "x"})
    model.script(calls(planning("doing")), calls(writing, planning("done")), says("I wrote two files."))
    user.send(commands.SetMode("one", yolo=True))
    user.say_and_wait("go")
    assert "note.txt" in user.named("What changed, as Yologate saw it").toPlainText()
    assert user.has("Finished: Write the note")
    assert len(rows(user, PlanRow)) == 1
    assert [row.tool for row in rows(user, StepRow)] == ["write_file"]


def test_a_turn_that_spans_pages_has_one_checklist(user):
    filler = [Notice(f"Remark {number}") for number in range(60)]
    earlier = Said("the start"), plan("doing"), plan("done"), Recap("Nothing changed.")
    user.happen(*earlier, plan("doing", "todo"), *filler, plan("done", "doing"), *filler, plan("done", "done"))
    come_back(user)
    transcript = user.window.chat.transcript
    user.until(lambda: user.qtbot.keyClick(transcript, Qt.Key.Key_Home) or "the start" in user.text(transcript))
    assert [row.steps for row in rows(user, PlanRow)] == [plan("done").steps, plan("done", "done").steps]


def test_of_a_huge_plan_the_part_in_hand_is_drawn(user):
    user.happen(plan(*["done"] * 500, "doing", *["todo"] * 499))
    assert user.has("In progress: <b>Task 501</b>")
    assert "500 of 1000 done" in user.text()
    assert user.text().count("Task") == 20


def test_the_recap_is_signed_and_stays_text(user):
    user.happen(Reply("All done!"), Recap("Changed **a**.txt and <b>.txt", changed=True))
    recap = user.named("What changed, as Yologate saw it")
    assert user.text(recap.parentWidget().parentWidget()) == "Yologate\nChanged **a**.txt and <b>.txt"


def test_the_meter_shows_this_conversations_usage_and_compacts(user):
    meter = user.window.chat.composer.meter
    assert not meter.isVisible()
    user.happen(Usage(4000, 3000, 200, "big", 4200, 10_000, 0.01, 12_300, 0.04))
    user.happen(Usage(1, 0, 1, "other", 9, 10), conversation="another")
    assert meter.text().strip() == "Context 42% full · 12.3k tokens · $0.04"
    user.type("a draft")
    items = user.menu(meter)
    assert "Context: 4,200 of 10,000 tokens" in items
    user.pick(items["Compact the conversation"])
    assert [said.text for said in user.until(lambda: user.events(Said))] == ["/compact"]
    assert user.window.chat.composer.box.toPlainText() == "a draft"
    user.send(commands.Open("two"))
    user.open("two")
    assert not meter.isVisible()
