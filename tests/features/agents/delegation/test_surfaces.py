import json

import psutil
import pytest

from tests.support import agents
from tests.support.channels import SERVERS, STRANGER, quicken
from tests.support.chat import prose, write
from tests.support.model_server import calls
from tests.support.phone import Phone
from tests.support.programs import has_ended, until
from tests.support.terminal import JsonChat
from yologate.frontends.channels.accounts import variable
from yologate.frontends.channels.manager import ChannelManager
from yologate.protocol.commands import Open


def test_a_follow_up_resumes_after_the_app_was_killed(brain, workspace):
    write(workspace.root, notes_md=prose("notes"))
    brain.script("first task", agents.shell("rm notes.md"))
    brain.script("go on", "Resumed.")
    with JsonChat(workspace.root) as chat:
        assert chat.say("/claude first task")["kinds"] == ["delete"]
        started = psutil.Process(chat.process.pid).children(recursive=True)
        chat.kill()
    until(lambda: all(has_ended(it.pid) for it in started))
    with JsonChat(workspace.root) as chat:
        assert chat.say("go on")["type"] == "idle"
        assert [event["text"] for event in chat.seen if event["type"] == "reply"] == ["Resumed."]
    assert "first task" in json.dumps(brain.requests[-1])
    assert (workspace.root / "notes.md").exists()


@pytest.fixture
def phone(link, monkeypatch, workspace):
    quicken(monkeypatch)
    with SERVERS["dingtalk"]() as server:
        monkeypatch.setenv(variable("dingtalk"), server.account.secret)
        phone = Phone("dingtalk", server, link).set_up().pair()
        phone.send(Open("dingtalk", str(workspace.root)))
        yield phone
        link.run(link.core.services.service(ChannelManager).close()).result(30)


def test_codex_is_driven_from_dingtalk(brain, model, phone, workspace):
    write(workspace.root, notes_md=prose("notes"), clean_sh="rm notes.md\n")
    brain.script("tidy up", agents.shell("touch new.txt"), agents.shell("sh clean.sh"), "All tidy.")
    model.script(calls(("delegate", {"agent": "codex", "task": "tidy up"})))
    phone.say("/yolo have Codex tidy up")
    card = phone.sees(lambda post: post.buttons)
    assert "notes.md" in card.text and (workspace.root / "new.txt").exists()
    phone.server.click(card, card.buttons[0], by=STRANGER)
    assert (workspace.root / "notes.md").exists()
    phone.say("yes")
    phone.sees("All tidy.")
    assert not (workspace.root / "notes.md").exists()
    phone.say("/undo")
    phone.sees("Undone")
    assert (workspace.root / "notes.md").read_text() == prose("notes")
