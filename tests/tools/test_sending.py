"""What the tools for messages and schedules check before the user is asked."""

import pytest

from tests.support.chat import Chat, write
from tests.support.model_server import calls

SECRET = "s3cr3t-v4lue-12345"


@pytest.mark.parametrize(
    ("arguments", "kinds"),
    [
        ({"conversation": "main", "text": "Yours.", "files": ["copy.txt"]}, ["secret"]),
        ({"conversation": "team", "text": "Yours.", "files": ["copy.txt"]}, ["message", "secret"]),
        ({"conversation": "team", "text": f"It is {SECRET}"}, ["message", "secret"]),
    ],
)
def test_a_secret_in_a_message_or_its_file_is_named(chat, model, arguments, kinds):
    Chat(chat.link, chat.root, "team")
    write(chat.root, _env=f"API_TOKEN={SECRET}\n", copy_txt=SECRET)
    chat.say("/yolo")
    model.script(calls(("send_message", arguments)))
    assert chat.say("send it").kinds == kinds


@pytest.mark.parametrize(
    "call",
    [("send_message", {"conversation": "team", "text": " "}), ("create_schedule", {"when": "0 9 * * 5", "task": " "})],
)
def test_what_is_empty_fails_without_a_question(chat, model, call):
    Chat(chat.link, chat.root, "team")
    model.script(calls(call))
    assert (chat.say("go"), chat.statuses) == (None, ["failed"])
