import threading

import pytest
from PySide6.QtWidgets import QLineEdit, QProgressBar

from tests.support.model_server import ScriptedModel, held, says
from yologate.frontends.qt.widgets.fields import ChoiceField
from yologate.protocol import commands, events


@pytest.fixture
def server():
    with ScriptedModel() as made:
        made.pages["/v1/models"] = {"data": [{"id": "small"}]}
        yield made


def test_a_running_server_is_one_click(newcomer, server, ports):
    ports("Ollama", server.port)
    newcomer.open().sees("Found on this computer: Ollama")
    newcomer.click("Use this model")
    newcomer.sees("What shall we work on?")
    assert newcomer.send(commands.GetSettings()).model.name == "small"
    newcomer.until(lambda: "No model is set up" not in newcomer.text())


def test_a_set_up_can_be_cancelled(newcomer, server, ports):
    ports("Ollama", server.port)
    server.script(held(says("ready"), threading.Event()))
    newcomer.open().sees("Found on this computer")
    newcomer.click("Use this model")
    newcomer.until(lambda: server.requests)
    newcomer.bridge.happened.emit(events.Progress("Downloading", 3_000_000_000, 4_000_000_000))
    (bar,) = newcomer.shown(QProgressBar)
    assert bar.value() / bar.maximum() == 0.75
    newcomer.sees("3.0 GB of 4.0 GB")
    newcomer.click("Cancel")
    newcomer.named("Use this model")
    assert newcomer.send(commands.GetSettings()).model is None


def test_with_no_server_or_keyring_the_download_is_offered_with_its_terms(newcomer):
    newcomer.open().sees("Licence: Apache-2.0")
    newcomer.named("Download and use")
    newcomer.click("With a key")
    newcomer.sees(newcomer.send(commands.FindModels()).keyring_problem)


def test_another_provider_lists_its_models_and_never_gets_the_last_ones_key(newcomer, server):
    newcomer.open().click("With a key")
    key = newcomer.named("Key", QLineEdit)
    key.setText("meant-for-the-first")
    provider = newcomer.named("Provider", ChoiceField)
    newcomer.qtbot.keyClicks(provider, "Ano")
    assert key.text() == ""
    newcomer.click("List models")
    newcomer.sees("Give the provider's address")
    newcomer.named("Address", QLineEdit).setText(server.url)
    server.key = "right"
    key.setText("wrong")
    newcomer.click("List models")
    newcomer.until(lambda: server.heard and newcomer.named("Dismiss"))
    key.setText("right")
    newcomer.click("List models")
    newcomer.until(lambda: newcomer.named("Model", ChoiceField).currentText() == "small")
    server.key = ""
    key.clear()
    newcomer.click("Use this model")
    newcomer.sees("What shall we work on?")


def test_commands_work_with_no_model(newcomer):
    newcomer.open().click("Go on without a model")
    newcomer.sees("What shall we work on?")
    newcomer.say("!expr 6 + 36")
    newcomer.sees("42", newcomer.window.chat.transcript)
    assert "No model is set up" not in newcomer.text()
    newcomer.until(lambda: newcomer.events(events.Idle))
    newcomer.say("hello")
    newcomer.click("Set one up")
    newcomer.sees("Choose a model")


def test_the_demo_opens_its_conversation(newcomer):
    newcomer.open().click("Watch the scripted demo")
    newcomer.sees("scripted", newcomer.window.chat.transcript)
    assert "No model is set up" not in newcomer.text()
