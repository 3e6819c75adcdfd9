"""Several models: the header's menu, the settings' list, and an agent's sign-in."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from tests.support.model_server import ScriptedModel, fails, held, says
from yologate.features.agents.delegation.service import Delegation
from yologate.frontends.qt.widgets.fields import ChoiceField
from yologate.protocol import commands, events
from yologate.protocol.settings import ModelSettings

Key = Qt.Key


@pytest.fixture
def server():
    with ScriptedModel() as made:
        made.pages["/v1/models"] = {"data": [{"id": "third"}]}
        yield made


@pytest.fixture
def owner(newcomer, server, workspace):
    """Has saved two models, of which "first" is the default."""
    for name in ("first", "R&D <b>"):
        newcomer.send(commands.UseModel(ModelSettings("openai", name, server.url), as_default=False))
    newcomer.send(commands.Open("one", str(workspace.root)))
    newcomer.open("one").named("Model: first")
    return newcomer


def saved(user):
    return [(it.label, it.is_default, it.is_fallback) for it in user.send(commands.ListSavedModels())]


def test_the_header_chooses_for_this_conversation_alone(owner, server):
    items = owner.menu("Model: first")
    assert [text for text, item in items.items() if item.isChecked()] == ["first", "As the model is set"]
    owner.pick(items["R&&D <b>"])
    owner.pick(owner.menu("Model: R&D <b>")["High"])
    assert owner.named("Model: R&D <b>, reasoning effort: High").text().strip() == "R&&D <b> · High"
    assert owner.send(commands.Open("one")).effort == "high"
    owner.say_and_wait("hello")
    assert server.requests[-1]["model"] == "R&D <b>"
    owner.send(commands.Open("two"))
    assert owner.open("two").has("Model: first")


def test_the_menu_works_by_keyboard_and_the_header_follows_a_command(owner):
    owner.named("Model: first").setFocus()
    owner.press(Key.Key_Return)
    (menu,) = owner.shown(QMenu)
    for key in (Key.Key_Down, Key.Key_Down, Key.Key_Return):
        owner.qtbot.keyClick(menu, key)
    owner.named("Model: R&D <b>")
    owner.send(commands.Say("one", "/model first"))
    owner.named("Model: first")


def test_the_header_names_the_agent_that_answers(owner, monkeypatch):
    monkeypatch.setattr(Delegation, "find", lambda *_: ("codex", "Codex"))
    owner.send(commands.ChooseModel("one", effort="high"))
    for leave in (owner.pick, lambda _: owner.send(commands.Say("one", "/back"))):
        owner.send(commands.Say("one", "/codex"))
        items = owner.menu("Model: Codex")
        assert not any(item.isChecked() for item in items.values())
        assert owner.send(commands.Open("one")).agent == "Codex"
        leave(items["first"])
        owner.named("Model: first, reasoning effort: High")


def test_a_model_is_added_from_the_header_and_leaves_the_default_alone(owner, server, ports):
    ports("Ollama", server.port)
    owner.pick(owner.menu("Model: first")["Add a model…"])
    owner.click("Running here")
    owner.sees("Found on this computer: Ollama")
    owner.click("Add this model")
    owner.named("Make default: third")
    assert saved(owner) == [("first", True, False), ("R&D <b>", False, False), ("third", False, False)]
    assert not owner.has("Add this model")


def test_the_list_makes_a_default_and_removes_only_after_a_question(owner):
    owner.click("Settings")
    owner.click("Models")
    owner.click("Make default: R&D <b>")
    owner.named("Make default: first")
    owner.click("Remove first")
    owner.press(Key.Key_Return)
    assert saved(owner) == [("R&D <b>", True, False), ("first", False, False)]
    owner.click("Remove first")
    owner.click("Remove")
    owner.until(lambda: not owner.has("Remove first"))
    assert saved(owner) == [("R&D <b>", True, False)]


def test_there_is_no_fallback_until_one_is_chosen(owner):
    owner.click("Settings")
    owner.click("Models")
    owner.sees("The whole conversation is then sent to the fallback")
    fallback = owner.named("Fallback", ChoiceField)
    assert fallback.currentText() == "No fallback"
    owner.qtbot.keyClicks(fallback, "R")
    owner.until(lambda: saved(owner)[1] == ("R&D <b>", False, True))
    owner.qtbot.keyClick(fallback, Key.Key_Home)
    owner.until(lambda: saved(owner)[1] == ("R&D <b>", False, False))


def test_a_refused_change_says_why(user, model):
    user.send(commands.UseModel(ModelSettings("openai", "other", model.url), as_default=False))
    user.click("Settings")
    user.click("Models")
    user.click("Make default: other")
    user.sees("YOLOGATE_MODEL name the default")


def test_a_sign_in_says_how_to_get_its_agent_and_then_ends_the_set_up(newcomer, tmp_path, monkeypatch):
    programs = tmp_path / "bin"
    programs.mkdir()
    monkeypatch.setenv("PATH", str(programs))
    newcomer.open().sees("Neither is ready on this computer")
    newcomer.click("Use my Codex sign-in")
    newcomer.sees("npm install -g")
    # It is only looked for, never run.
    (programs / "codex-acp").touch(0o755)
    newcomer.click("Use my Codex sign-in")
    newcomer.sees("What shall we work on?")
    assert list(newcomer.menu("Model: Codex")) == ["Codex", "Add a model…"]
    newcomer.shown(QMenu)[0].close()
    assert "No model is set up" not in newcomer.text()


def test_retry_takes_up_a_failed_turn_once(user, model):
    model.script(fails(401, "no"), says("Back again."))
    user.say_and_wait("go")
    retry = user.named("Retry")
    user.qtbot.mouseClick(retry, Qt.MouseButton.LeftButton)
    assert not retry.isVisible()
    user.sees("Back again.")
    assert [said.text for said in user.events(events.Said)] == ["go", "/retry"]
    assert not user.has("Retry")


def test_usage_and_a_wait_are_there_on_joining(user, model):
    release = threading.Event()
    model.script(says("One."), held(says("Two."), release))
    user.say_and_wait("go")
    figures = user.named("Context ").accessibleName()
    user.say("again")
    user.until(lambda: len(model.requests) == 2)
    user.happen(events.Thinking("Let me see"), events.Waiting("It is slow."))
    user.send(commands.Open("two"))
    user.open("two").open("one").sees("Let me see")
    user.sees(user.events(events.Waiting)[-1].text)
    assert user.has(figures)
