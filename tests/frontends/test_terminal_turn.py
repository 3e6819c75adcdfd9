"""What `chat` and `chat --json` show of how a turn goes."""

from tests.frontends.qt.requests import deletion, message, request
from tests.support.chat import write_file
from tests.support.model_server import calls, fails, says
from tests.support.terminal import JsonChat, yologate
from tests.support.turn_events import plan_call
from yologate.frontends.cli.chat_text import TextChatFormat
from yologate.frontends.cli.output import show_request
from yologate.frontends.views.request_display import display_request
from yologate.protocol.events import Delta, Idle, Reasoning, Reply, Thinking, Waiting

TASK = (
    calls(plan_call(Write="doing", Check="todo", Tell="todo")),
    calls(write_file("a.txt", "a"), plan_call(Write="done", Check="doing", Tell="todo")),
    says("Written."),
)


def test_the_terminal_shows_the_plan_then_what_changed_and_what_it_took(workspace, model):
    model.script(*TASK)
    lines = yologate("chat", input="/yolo\nWork\n", cwd=workspace.root).stdout.splitlines()
    # On a slow machine, a wait names the model.
    *steps, recap, usage = (line for line in lines[lines.index("> Work") + 1 :] if "scripted" not in line)
    assert steps == [
        *("Plan: 0 of 3 done", "  ▸ Write", "  ○ Check", "  ○ Tell"),
        "[Done] write_file  a.txt",
        *("Plan: 1 of 3 done", "  ✓ Write", "  ▸ Check"),
        "Written.",
    ]
    assert recap.startswith("— Yologate: ") and "a.txt" in recap
    assert usage.startswith("Context ") and usage.endswith(" tokens")


def test_only_an_error_that_ended_a_turn_says_how_to_retry(workspace, model):
    model.script(fails(400, "No such model"), says("Recovered."))
    shown = yologate("chat", input="/yolo 0m\nHello\n/retry\n", cwd=workspace.root).stdout
    before, after = shown.split("> /retry")
    assert (before.count("/retry"), "Recovered." in after) == (1, True)
    assert before.index("/retry") > before.index("> Hello")


def test_reasoning_is_only_a_sign_and_a_restarted_reply_is_told_apart(capsys):
    face, again = TextChatFormat(), Waiting("Trying again.", restarts=True)
    for event in (Thinking("a"), Thinking("b"), Delta("Ha"), again, again, Waiting(""), Thinking("c"), Reasoning("c")):
        face.draw(event)
    for event in (Delta("Whole"), Reply("Whole"), Idle()):
        face.draw(event)
    assert capsys.readouterr().out.splitlines()[:6] == [
        *("Thinking…", "Ha", "Trying again.", "The reply above broke off, and starts again."),
        *("Thinking…", "Whole"),
    ]


def test_json_gives_usage_after_each_reply_the_plan_and_the_recap(workspace, model):
    model.script(*TASK)
    with JsonChat(workspace.root) as chat:
        chat.say("/yolo")
        chat.say("Work")
    usages, plans, recaps = ([it for it in chat.seen if it["type"] == kind] for kind in ("usage", "planned", "recap"))
    assert [(it["input_tokens"] > 0, it["cached_tokens"], it["output_tokens"]) for it in usages] == [(True, 0, 1)] * 3
    assert [it["steps"][0] for it in plans] == [{"text": "Write", "status": it} for it in ("doing", "done")]
    assert ([it["changed"] for it in recaps], chat.statuses) == ([True], ["ok"] * 3)


def test_a_request_shows_its_effects_in_the_words_of_every_front_end(capsys):
    show_request(display_request(request(deletion(count=2), message(text="Hi\nUndo can take this back."))))
    assert capsys.readouterr().out.splitlines()[1:] == [
        "Delete 2 files in notes/",
        "  1. shell  rm -r notes",
        "     Deletes · 2 files, 48.2 kB · The folder and all in it would go.",
        "     │ notes/",
        "     │ notes/day-00.md",
        "     │ notes/day-01.md",
        "  2. send_message  team",
        "     │ To: team",
        "     │ Hi",
        "     │ Undo can take this back.",
        "Undo cannot take all of this back.",
    ]
