import json
import os
import subprocess
import sys

import msgspec
import pytest

from tests.support.chat import Chat, contents, shell, write, write_file
from tests.support.model_server import calls, fails, says
from yologate.config.key_masking import MARK, without_keys
from yologate.platform.folders import data_folder
from yologate.protocol.commands import Export, Open, ReadLog, RemoveConversation, Rename, Timeline
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error
from yologate.runtime.thread import RuntimeThread

# All made up, and put together here so that no scanner takes them for real.
OURS = "shapeless" + "-made-up-key"
PASTED = "sk-" + "proj-" + "Ab3" * 12
IN_A_FILE = "hunter" + "2hunter2hunter2"


def all_that_leaves(chat):
    told = [chat.send(command) for command in (Export(chat.id), ReadLog(), Timeline(str(chat.root)), Open(chat.id))]
    return msgspec.json.encode([told, chat.of(Error)]).decode()


@pytest.mark.parametrize("key", [OURS, PASTED])
def test_a_key_that_is_pasted_or_echoed_stays_in_the_conversation(chat, model, monkeypatch, key):
    monkeypatch.setenv("YOLOGATE_API_KEY", OURS)
    model.script(calls(shell(f"echo {key} > note")), says(f"I wrote {key}."), fails(400, f"Bad header {key}"))
    chat.say(f"/yolo please save this in a note for me, as it is: {key}")
    chat.say("again")
    assert contents(chat.root) == {"note": f"{key}\n".encode()}
    assert "Bad header" in chat.of(Error)[0].message
    assert key[:12] not in all_that_leaves(chat)
    with pytest.raises(YologateError) as refusal:
        chat.send(Open("main", f"/{key}"))
    assert key not in str(refusal.value)


def test_a_secret_that_the_model_was_allowed_to_read_is_not_exported(chat, model):
    write(chat.root, _env=f"DB_PASS={IN_A_FILE}\n")
    model.script(calls(("read_file", {"path": ".env"})), says(f"It is {IN_A_FILE}."))
    chat.answer(chat.say("read it"), True)
    assert IN_A_FILE in json.dumps(model.requests[-1])
    assert IN_A_FILE not in all_that_leaves(chat)
    assert json.loads(chat.send(Export("main")))["events"][-2]["text"] == f"It is {MARK}."


def test_our_own_key_is_hidden_in_any_file(chat, model, monkeypatch):
    monkeypatch.setenv("YOLOGATE_API_KEY", OURS)
    write(chat.root, notes_txt=f"mine is {OURS}\n")
    model.script(calls(("read_file", {"path": "notes.txt"})))
    chat.say("read it")
    assert f"mine is {MARK}" in model.requests[-1]["messages"][-1]["content"]


def test_diagnostics_hold_no_key(monkeypatch):
    monkeypatch.setenv("YOLOGATE_API_KEY", OURS)
    script = f"""
import logging, yologate.features.registry
from yologate.runtime.thread import RuntimeThread
RuntimeThread().close()
logging.error("failed", exc_info=ValueError({OURS!r}, {PASTED!r}))
"""
    said = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True).stderr
    assert f"ValueError: ('{MARK}', '{MARK}')" in said


@pytest.mark.parametrize(
    ("before", "key", "after"),
    [
        ("키는", PASTED, "입니다"),
        ("curl -H 'Authorization: Bearer ", "a1b2c3d4" * 4, "' x"),
        ('{"api_key": "', "0f" * 16, '"}'),
        ("APP_SECRET=", "q7" * 10, "\n"),
        ("https://api.telegram.org/bot", "123456789:" + "AA" + "x" * 33, "/getMe"),
        ("postgres://app:", "s3cret", "@db/app"),
        ("(", "ghp" + "_" + "a1" * 18, ")"),
    ],
)
def test_a_key_is_known_by_its_shape(before, key, after):
    assert without_keys(before + key + after) == before + MARK + after


@pytest.mark.parametrize(
    "text",
    [
        "git show 4f2a9c0d1e8b7a6f5e4d3c2b1a0f9e8d7c6b5a49",
        "pip install sk-learn-extra-long-package-name task-runner-2024-with-a-long-name",
        "key=value token = get_token_from_environment() password: $PASSWORD",
        "http://localhost:8080/a@b ssh://git@host:22/x",
    ],
)
def test_other_text_is_left_alone(text):
    assert without_keys(text) == text


def test_what_is_stored_is_private_whatever_the_umask(model, workspace):
    data_folder().mkdir(0o777)
    umask = os.umask(0)
    try:
        link = RuntimeThread()
        model.script(calls(write_file("a.txt", "a")))
        Chat(link, workspace.root).say("/yolo write it")
        tops = [data_folder(), *data_folder().glob("yologate.db*"), workspace.state / "journal"]
        assert [path.name for path in tops if path.stat().st_mode & 0o077] == []
        link.close()
    finally:
        os.umask(umask)


def test_a_removed_conversation_leaves_no_text_in_the_data_folder(chat, model):
    def traces():
        return sum(data.count(b"zebra") for data in contents(data_folder()).values())

    write(chat.root, a_txt="zebra in a file")
    sent = {"conversation": "main", "text": "", "files": ["a.txt"]}
    model.script(calls(("read_file", {"path": "a.txt"}), ("send_message", sent)), says("zebra " * 5000))
    chat.say("tell me of the zebra at https://zebra.example/")
    chat.send(Rename("main", "zebras"))
    assert traces() > 5000
    chat.send(RemoveConversation("main"))
    assert traces() == 0
