"""Ways in which the undo history, or the only copy of a file, could be lost between a change and its undo."""

import os
import shutil

import pytest

from tests.support.agents_hook import call_payload, decision, payload
from tests.support.chat import WAIT_SECONDS, contents, prose, write, write_file
from tests.support.model_server import calls
from yologate.features.agents.commands import Hook
from yologate.features.agents.guard.hook_handler import HookHandler
from yologate.platform.file_system import folder_identity
from yologate.protocol.commands import Timeline, Undo
from yologate.protocol.events import Notice


def writes(chat, model, name):
    chat.say("/yolo")
    model.script(calls(write_file(name, "text")))
    assert chat.say("Write it") is None


def test_the_history_goes_with_a_renamed_workspace_and_not_with_its_name(chat, model, tmp_path):
    if not folder_identity(chat.root):
        pytest.skip("this file system cannot tell one folder from another")
    writes(chat, model, "new.txt")
    (tmp_path / "archive").mkdir()
    moved = chat.root.rename(tmp_path / "archive" / "renamed")
    shutil.copytree(moved, chat.root)
    assert chat.send(Timeline(str(chat.root))) == []
    chat.send(Undo(str(moved)))
    assert (contents(moved), list(contents(chat.root))) == ({}, ["new.txt"])


def test_an_undo_says_that_redo_brings_back_what_it_took_away(chat, model):
    writes(chat, model, "new.txt")
    chat.say("/undo")
    assert "redo brings it back: new.txt" in chat.of(Notice)[-1].text


@pytest.mark.parametrize("other", [{"session": "title"}, {"agent_id": "subagent"}, {"turn_id": "earlier"}])
def test_the_end_of_another_session_subagent_or_turn_drops_no_original(chat, other):
    def hook(text):
        return chat.link.send(Hook("codex", text.encode(), environment, run=binding.token)).result(WAIT_SECONDS)

    root, environment = chat.root, os.fsencode("\0".join(map("=".join, os.environ.items())))
    write(root, notes_md=prose("notes"))
    old, first = contents(root), prose("notes").partition("\n")[0]
    chat.say("/yolo")
    binding = chat.link.core.services.service(HookHandler).bind(chat.id)
    hook(payload(root, "UserPromptSubmit", prompt="Edit it", turn_id="now"))
    patch = f"*** Begin Patch\n*** Update File: notes.md\n@@\n-{first}\n+Changed.\n*** End Patch\n"
    assert decision(hook(call_payload(root, "apply_patch", {"command": patch}, turn_id="now")))[0] != "deny"
    hook(payload(root, "Stop", **{"turn_id": "now"} | other))
    write(root, notes_md=prose("notes").replace(first, "Changed."))
    hook(payload(root, "Stop", turn_id="now"))
    chat.send(Undo(str(root)))
    assert contents(root) == old
