"""Writes skills, and shows what the model is told of them and of instruction files."""

from tests.support.model_server import calls
from yologate.protocol.events import Result


def skill(folder, name, header=None, body="The body."):
    (folder / name).mkdir(parents=True, exist_ok=True)
    header = header or f"name: {name}\ndescription: About {name}."
    (folder / name / "SKILL.md").write_bytes(f"---\n{header}\n---\n{body}\n".encode(errors="replace"))
    return folder / name


def briefing(chat, model):
    """What the model is newly told with a message."""
    chat.say("hello")
    note = model.requests[-1]["messages"][-2]
    return note["content"] if note["role"] == "user" else ""


def call(chat, model, tool="read_skill", **arguments):
    model.script(calls((tool, arguments)))
    return chat.say("go") or chat.of(Result)[-1]
