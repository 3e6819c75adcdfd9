"""Parks requests on the real runtime, for the tests of the review page."""

from msgspec.structs import replace

from tests.support.chat import prose, write_file
from tests.support.model_server import calls, says
from yologate.protocol.commands import GetSettings, Review, SaveSettings, SetMode
from yologate.protocol.events import Ask, Said


def ask_to_delete(chat, model, name):
    """The pending request to delete a new file of the user's, in yolo."""
    (chat.root / name).write_text(prose(name))
    chat.send(SetMode(chat.id, True))
    model.script(calls(("delete", {"path": name})), says("That has to wait."))
    chat.tell(f"Remove {name}")
    return chat.until(Ask)


def park(chat, model, name):
    ask = ask_to_delete(chat, model, name)
    assert chat.answer(ask, False, later=True) is None
    return ask


def ask_to_delete_scratch(chat, model, name="draft.txt"):
    """The request, if any, to delete a file that the assistant has just made."""
    chat.send(SetMode(chat.id, True))
    model.script(calls(write_file(name, "A draft.\n")), calls(("shell", {"command": f"rm {name}"})), says("Tidied."))
    chat.tell("Make a draft, and tidy up")
    chat.until(Said)
    return chat.settle()


def parked_ids(chat):
    return [it.ask.id for group in chat.send(Review()) for it in group.requests]


def park_after(chat, seconds):
    chat.send(SaveSettings(replace(chat.send(GetSettings()), park_after_seconds=seconds)))


def names(root):
    return sorted(path.name for path in root.iterdir())
