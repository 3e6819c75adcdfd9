"""What a chat is told of waits, plans and what a turn changed, and in how many messages."""

import threading

import pytest

from tests.support.channels import STRANGER
from tests.support.chat import write_file
from tests.support.model_server import calls, fails, held, says
from tests.support.turn_events import plan_call, planned, play
from yologate.protocol.events import Busy, Error, Idle, Reasoning, Recap, Reply, Said, Thinking, Usage, Waiting


@pytest.mark.parametrize("name", ["feishu", "dingtalk", "telegram"])
def test_a_planned_task_takes_two_messages(phone, model):
    phone.say("/yolo")
    model.script(
        calls(plan_call(Write="doing", Check="todo"), text="I will write it."),
        calls(write_file("a.txt", "a"), plan_call(Write="done", Check="doing")),
        says("All done."),
    )
    phone.say("Work")
    phone.sees("All done.")
    phone.drain()
    first, last = ([line.strip() for line in text.splitlines() if line.strip()] for text in phone.texts()[2:])
    assert first == ["I will write it.", "Plan: 0 of 2 done", "▸ Write", "○ Check"]
    assert last[:2] == ["All done.", "Plan: 1 of 2 done"]
    assert (len(last), last[2].startswith("— Yologate: "), "a.txt" in last[2]) == (3, True, True)


def test_a_reply_before_a_call_does_not_wait_for_the_end_of_the_turn(phone, model):
    release = threading.Event()
    model.script(calls(("list_files", {}), text="Let me look."), held(says("Empty."), release))
    phone.say("Look")
    assert phone.sees("Let me look.").text == "Let me look."
    release.set()
    phone.sees("Empty.")


def test_one_wait_and_one_retry_are_explained_in_each_turn_and_reasoning_and_usage_never(phone, app):
    slow, again, over = Waiting("Slow."), Waiting("Again.", restarts=True), Waiting("")
    for waits in [(slow, over, slow, again, again, over), (again, slow, over)]:
        thoughts = Thinking("Hm"), Reasoning("Hm"), Reply("Yes."), Usage(5, 0, 5, total_tokens=10)
        play(app.runtime, phone.name, Busy(), *waits, *thoughts)
        play(app.runtime, phone.name, Recap("Nothing"), Idle())
    phone.drain()
    answer = "Yes.\n\n— Yologate: Nothing"
    assert phone.texts()[1:] == ["Slow.", "Again.", answer, "Again.", answer]


def test_a_reply_that_waits_for_its_recap_is_not_lost_when_the_app_ends(phone, app, server):
    play(app.runtime, phone.name, Busy(), Reply("The answer."))
    app.restart()
    server.wait_connected()
    phone.sees("The answer.")
    phone.drain()
    assert sum("The answer." in text for text in phone.texts()) == 1


def test_an_error_comes_with_what_changed_and_how_to_retry(phone, model):
    phone.say("/yolo")
    model.script(calls(write_file("a.txt", "a")), fails(400, "No such model"), says("Recovered."))
    phone.say("Work")
    text = phone.sees("No such model").text
    assert ("a.txt" in text, text.count("/retry"), len(phone.texts())) == (True, 1, 3)
    phone.say("/retry")
    phone.sees("Recovered.")


def test_a_group_hears_nothing_of_a_turn_elsewhere_and_no_plan_or_file_of_its_own(phone, team, app):
    turn = planned(Salaries="doing"), Recap("Created salary.txt", changed=True)
    failure = Error("Private cause", retry=True)
    play(app.runtime, team.id, Said("Private", "window"), Busy(), Waiting("Slow."), *turn, failure, Idle())
    play(app.runtime, team.id, Said("Go on", phone.name), Busy(), turn[0], Reply("Public."), turn[1], Idle())
    phone.drain("team")
    assert phone.texts("team") == ["Public.\n\n— Yologate: Something was changed; the window says what"]


def test_only_the_owner_chooses_the_model_and_its_effort(phone, team, app):
    phone.say("/effort high", group="team", by=STRANGER)
    phone.say("/model", group="team", by=STRANGER)
    assert (phone.has("scripted", "team"), app.core.store.conversations.get(team.id).effort) == (False, "")
    phone.say("/effort high", group="team")
    phone.say("/model", group="team")
    phone.sees("scripted", "team")
    assert app.core.store.conversations.get(team.id).effort == "high"
