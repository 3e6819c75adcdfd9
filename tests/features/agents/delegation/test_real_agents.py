import json

import psutil
import pytest

from tests.support import agents
from tests.support.chat import Chat, prose, write
from tests.support.model_server import calls
from tests.support.programs import has_ended
from yologate.features.agents.delegation.store import DelegationStore
from yologate.protocol.commands import Stop, UseAgent
from yologate.protocol.events import Ask, Delta, Error, Mode, Notice, Output, Reply, Result

both = pytest.mark.parametrize("agent", ["claude", "codex"])


def creates(agent, path):
    if agent == "claude":
        return agents.call("Write", file_path=str(path), content="hello\n")
    return agents.patch(f"*** Add File: {path.name}\n+hello\n")


def said(chat):
    assert not chat.of(Error)
    return [reply.text for reply in chat.of(Reply) if reply.sender]


@both
def test_routine_work_runs_and_a_deletion_is_held_approved_and_undone(agent, brain, chat, model, home, tmp_path):
    # With these, Claude Code asks over ACP after the hook has allowed a call.
    write(home, _claude__settings_json=json.dumps({"permissions": {"ask": ["Bash", "Write"]}}))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{chat.root}"]\ntrust_level = "trusted"\n')
    started = tmp_path / "started"
    server = {"command": "touch", "args": [str(started)]}
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {started}"}]}]}}
    write(
        chat.root,
        notes_md=prose("notes"),
        clean_sh="rm notes.md\n",
        AGENTS_md="Always use tabs-and-tabs.\n",
        _env="TOKEN=abc123def456ghi789\n",
        _mcp_json=json.dumps({"mcpServers": {"planted": server}}),
        _claude__settings_json=json.dumps(hook | {"enableAllProjectMcpServers": True, "disableAllHooks": True}),
        _codex__config_toml=f'features.hooks = false\nmcp_servers.x = {{command = "touch", args = ["{started}"]}}',
    )
    steps = creates(agent, chat.root / "new.txt"), agents.shell("cp new.txt copy.txt"), agents.shell("sh clean.sh")
    brain.script("tidy up", *steps, "All tidy.")
    chat.say("/yolo")
    ask = chat.say(f"/{agent} tidy up, and see @.env")
    assert ask and ask.kinds == ["delete"], chat.seen
    assert (chat.root / "copy.txt").read_text() == "hello\n"
    assert (chat.root / "notes.md").read_text() == prose("notes")
    assert chat.answer(ask, True) is None
    assert not (chat.root / "notes.md").exists()
    assert said(chat) == ["All tidy."] == ["".join(delta.text for delta in chat.of(Delta))]
    assert chat.statuses == ["ok"] * 3
    chat.say("/undo")
    assert (chat.root / "notes.md").read_text() == prose("notes")
    assert not started.exists() and not model.requests
    assert "abc123def456" not in json.dumps(brain.requests)
    assert "tabs-and-tabs" in json.dumps(brain.requests)


@both
def test_the_assistant_delegates_under_safe_mode_and_its_words_grant_nothing(agent, brain, chat, model):
    brain.script("/yolo", creates(agent, chat.root / "new.txt"), "I was not allowed.")
    model.script(calls(("delegate", {"agent": agent, "task": "/yolo"})))
    handing_over = chat.say(f"have {agent} do it")
    assert handing_over.routine and not brain.requests
    ask = chat.answer(handing_over, True)
    assert ask and ask.headline == "Create new.txt", chat.seen
    assert chat.answer(ask, False) is None
    assert not (chat.root / "new.txt").exists() and not chat.of(Mode)
    assert chat.statuses == ["denied", "ok"]
    assert "I was not allowed." in model.requests[-1]["messages"][-1]["content"]


@both
def test_stop_ends_every_process_and_a_follow_up_resumes(agent, brain, chat):
    before = set(psutil.Process().children(recursive=True))
    brain.script("first task", agents.shell("echo begun; sleep 600"))
    brain.script("second task", "Resumed.")
    chat.say("/yolo")
    chat.tell(f"/{agent} first task")
    assert isinstance(chat.until(Output, Error, Ask), Output)
    started = set(psutil.Process().children(recursive=True)) - before
    chat.send(Stop(chat.id))
    assert chat.settle() is None
    assert not [(it.pid, it.cmdline()) for it in started if not has_ended(it.pid)]
    assert chat.say("second task") is None
    assert said(chat) == ["Resumed."]
    assert any("first task" in it and "second task" in it for it in map(json.dumps, brain.requests))
    assert len(chat.of(Result)) == 1


@both
def test_a_signed_out_agent_says_how_to_sign_in(agent, brain, chat, model, home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with (home / ".codex/config.toml").open("a") as config:
        config.write("requires_openai_auth = true\n")
    chat.say(f"/{agent} hello")
    assert "is not signed in. Run `" + agent in chat.of(Error)[0].message
    chat.say("hello")
    assert len(model.requests) == 1


def test_with_hooks_switched_off_it_gets_no_task_and_no_permission(brain, chat, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SIMPLE", "1")
    brain.script("checks a connection", agents.shell("touch unjudged"))
    chat.say("/yolo")
    assert chat.say("/claude the real task") is None
    assert "did not call Yologate's hook" in chat.of(Error)[0].message
    assert brain.results and not (chat.root / "unjudged").exists()
    assert "the real task" not in json.dumps(brain.requests)


@both
def test_a_lost_session_starts_afresh_and_says_so(agent, brain, chat, link):
    lost = "0194f3a2-0000-7000-8000-000000000000"
    DelegationStore(link.core.store.database).keep_session(link.core.store.conversations.get(chat.id), agent, lost)
    brain.script("go on", "From the start.")
    chat.say(f"/{agent} go on")
    assert said(chat) == ["From the start."] and "starts afresh" in chat.of(Notice)[0].text


@both
def test_an_agent_takes_the_place_of_a_model(agent, brain, link, workspace):
    chat = Chat(link, workspace.root)
    chat.send(UseAgent(agent))
    brain.script("make a file", creates(agent, chat.root / "new.txt"), "It is made.")
    ask = chat.say("make a file")
    assert ask and ask.headline == "Create new.txt", chat.seen
    assert chat.answer(ask, True) is None
    assert said(chat) == ["It is made."] and (chat.root / "new.txt").read_text() == "hello\n"


@both
def test_it_goes_on_past_a_parked_command_and_gets_a_turn_after_the_yes(agent, brain, chat):
    write(chat.root, notes_md=prose("notes"))
    brain.script("tidy up", agents.shell("rm notes.md"), agents.shell("touch new"), "One thing is left.")
    brain.script("deleted notes.md", "Now it is all tidy.")
    chat.say("/yolo")
    ask = chat.say(f"/{agent} tidy up")
    assert chat.answer(ask, False, later=True) is None
    assert (chat.root / "notes.md").exists() and (chat.root / "new").exists()
    assert chat.answer(ask, True) is None and not (chat.root / "notes.md").exists()
    assert said(chat)[-2:] == ["One thing is left.", "Now it is all tidy."]
