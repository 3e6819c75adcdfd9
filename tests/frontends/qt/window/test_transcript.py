import threading

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from tests.support.model_server import calls, fails, held, says
from yologate.frontends.qt.request_view import RequestView
from yologate.protocol import commands, events


def write(path, content="hello\n"):
    return ("write_file", {"path": path, "content": content})


def test_a_reply_streams_and_its_code_can_be_copied(user, model):
    release = threading.Event()
    model.script(held(says("int(2)\n```\nThe end."), release, text="Some **bold** words\n```python\nprint(1)\npr"))
    user.say("go")
    user.sees("Some bold words")
    user.sees("print(1)\npr")
    release.set()
    user.sees("The end.")
    user.click("Copy the code")
    assert QApplication.clipboard().text() == "print(1)\nprint(2)"
    user.click("Copy the reply")
    assert QApplication.clipboard().text().startswith("Some **bold** words\n```python")
    assert user.text().count("Some bold words") == 1


def test_it_joins_a_turn_in_progress(user, model):
    release = threading.Event()
    model.script(held(says(" and the rest"), release, text="The start"))
    user.send(commands.Open("two"))
    user.send(commands.Say("two", "go"))
    user.until(lambda: "".join(delta.text for delta in user.events(events.Delta)) == "The start")
    assert "go, Working…" in user.titles()
    user.open("two").sees("The start")
    release.set()
    user.sees("The start and the rest")
    assert user.text().count("The start") == 1


def test_a_request_comes_inline_without_the_focus_and_its_step_can_be_undone(user, model, workspace):
    model.script(calls(write("a.txt")))
    user.say("go")
    (request,) = user.until(lambda: user.shown(RequestView))
    assert user.window.focusWidget() is user.window.chat.composer.box
    assert user.titles() == ["go, Waiting for you"]
    user.click(request.allow)
    user.until(lambda: not user.shown(RequestView))
    user.click("Show the details")
    user.sees("+hello")
    user.click("Undo")
    user.named("Redo")
    assert not (workspace.root / "a.txt").exists()
    user.click("Redo")
    user.named("Undo")
    assert (workspace.root / "a.txt").read_text() == "hello\n"


def test_a_request_is_there_on_return_and_goes_when_answered_elsewhere(user, model):
    model.script(calls(write("a.txt")))
    user.say("go")
    user.until(lambda: user.shown(RequestView))
    user.send(commands.Open("two"))
    assert not user.open("two").shown(RequestView)
    (request,) = user.open("one").until(lambda: user.shown(RequestView))
    user.send(commands.Answer(request.ask.id, approve=False))
    user.sees("Not allowed")
    assert not user.shown(RequestView)


def test_undo_is_offered_only_for_steps_of_the_present_folder(user, model, tmp_path):
    model.script(calls(write("a.txt")), says("One."), calls(write("b.txt")), says("Two."))
    user.send(commands.SetMode("one", yolo=True))
    user.say_and_wait("go")
    (tmp_path / "other").mkdir()
    user.send(commands.Open("one", str(tmp_path / "other")))
    user.say_and_wait("again")
    user.sees("Two.")
    (undo,) = [it for it in user.shown(QWidget) if it.accessibleName() == "Undo"]
    assert "b.txt" in user.text(undo.parentWidget())


def test_output_shows_while_a_command_runs(user, model):
    user.send(commands.SetMode("one", yolo=True))
    user.say("!echo $((6 * 7)); sleep 600")
    user.sees("42", user.window.chat.transcript)
    assert not user.events(events.Result)
    user.click("Stop")
    user.until(lambda: user.events(events.Result))


def test_trimmed_output_and_errors_are_marked(user, model):
    model.script(calls(("shell", {"command": "seq 200000"})), fails(401, "no"))
    user.say_and_wait("go")
    user.sees("Trimmed")
    user.sees(user.events(events.Error)[0].message)


def test_older_pages_come_on_scroll_and_widgets_stay_few(user):
    user.send(commands.Open("long"))
    for text in ("/undo 1000", *["/help"] * 60):
        user.send(commands.Say("long", text))
    transcript = user.open("long").window.chat.transcript
    user.sees("/help", transcript)
    first_page = len(transcript.rows)

    def at_the_start():
        user.qtbot.keyClick(transcript, Qt.Key.Key_Home)
        return "/undo 1000" in user.text(transcript)

    user.until(at_the_start)
    assert first_page < len(transcript.rows) == len([event for event in user.heard if event.seq])
    assert sum(row.widget is not None for row in transcript.rows) < 30
    user.click("Latest")
    user.sees("/help", transcript)


def test_a_reset_draws_the_same_again(user):
    user.say_and_wait("hello there")
    user.sees("Done.")
    transcript = user.window.chat.transcript
    rows = list(transcript.rows)
    user.bridge.happened.emit(events.Reset())
    user.until(lambda: transcript.rows[0] is not rows[0])
    user.sees("Done.")
    assert len(transcript.rows) == len(rows)


def test_an_offer_switches_the_mode(user):
    user.bridge.happened.emit(events.Reply("Did you mean **yolo**?", "app", offer="yolo", conversation="one"))
    user.sees("Did you mean **yolo**?")
    user.click("Turn on yolo")
    assert user.until(lambda: user.events(events.Mode))[-1].yolo


def test_what_a_delegated_agent_says_is_signed(user, link):
    async def answer():
        where = {"conversation": user.window.conversation}
        link.core.bus.keep(events.Reply("At once", sender="Codex", **where))
        link.core.bus.publish(events.Delta("Bit by", **where))
        link.core.bus.keep(events.Reply("Bit by bit", sender="Claude Code", **where))

    link.run(answer()).result()
    for words in ("Codex", "At once", "Claude Code", "Bit by bit"):
        user.sees(words)
