"""A guarded agent's parked calls."""

import contextlib
import json

import pytest

from tests.support.agents_hook import Agent, decision, meanwhile
from tests.support.backends import on_walled_backends
from tests.support.chat import Chat, contents, prose, write
from yologate.platform.folders import data_folder
from yologate.protocol.commands import Answer, GetOverview, Review, Undo
from yologate.protocol.events import Ask, Idle, Notice, Result
from yologate.runtime.thread import RuntimeThread


def put_off(agent):
    ask = agent.chat.until(Ask)
    assert agent.chat.send(Answer(ask.id, False, later=True))
    return ask


def allow(chat, ask):
    assert chat.send(Answer(ask.id, True))
    while (result := chat.until(Result)).parked:
        pass
    chat.until(Idle)
    return result.status


def news(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


@on_walled_backends
def test_a_script_is_parked_and_replayed_and_the_agent_is_told_once(backend, yolo, root):
    before, running = contents(root), meanwhile(yolo.runs, "bash clean.sh")
    ask = put_off(yolo)
    status, why = running.result()
    assert status == 77 and f"Parked as {ask.id}" in why and "Go on with what does not depend on it" in why
    assert contents(root) == before and yolo.runs("touch new")[0] == 0
    assert yolo.chat.send(Review())[0].done == ["Created: new"]
    while yolo.chat.until(Result).parked:
        pass
    assert allow(yolo.chat, ask) == "ok" and not (root / "notes.md").exists()
    told = json.loads(yolo.starts("Bash", command="true").result())
    assert "tidied" in news(told) and told["hookSpecificOutput"]["permissionDecision"] == "allow"
    assert not news(yolo.types("And now?"))


def test_with_no_app_it_is_parked_at_once_and_keeps_its_folder_and_environment(root):
    with contextlib.closing(RuntimeThread()) as link:
        agent = Agent(link, root)
        agent.environment += b"\0TARGET=app.py"
        agent.types("/yolo")
        assert "Parked as" in agent.calls("Bash", cwd=root / "src", command='rm "$TARGET"')[1]
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, root, agent.id)
        [request] = chat.parked()
        assert allow(chat, request.ask) == "ok" and not (root / "src/app.py").exists()
        assert "allowed the parked request" in news(Agent(link, root).types("And now?"))


@pytest.mark.parametrize(("command", "needs_redoing"), [("rm notes.md", False), ("rm notes.md; : $SHOP_TOKEN", True)])
def test_only_a_credential_that_it_uses_keeps_it_from_a_replay_after_a_restart(root, command, needs_redoing):
    values = "2954118306174392", "q8Zr2LmX0vT5bN7cK1wE"
    with contextlib.closing(RuntimeThread()) as link:
        agent = Agent(link, root)
        agent.environment += "\0STARSHIP_SESSION_KEY={}\0SHOP_TOKEN={}".format(*values).encode()
        agent.types("/yolo")
        assert "Parked as" in agent.calls("Bash", command=command)[1]
    stored = b"".join(file.read_bytes() for file in data_folder().glob("yologate.db*"))
    assert b"notes.md" in stored and not any(value.encode() in stored for value in values)
    with contextlib.closing(RuntimeThread()) as link:
        assert [it.needs_redoing for it in Chat(link, root, agent.id).parked()] == [needs_redoing]


@on_walled_backends
def test_a_replay_gets_the_credential_that_was_allowed(backend, yolo, root):
    yolo.environment += b"\0SHOP_TOKEN=q8Zr2LmX0vT5bN7cK1wE"
    running = meanwhile(yolo.runs, 'printf %s "$SHOP_TOKEN" | wc -c > size')
    ask = put_off(yolo)
    running.result()
    assert allow(yolo.chat, ask) == "ok" and (root / "size").read_text().strip() == "20"


@on_walled_backends
def test_a_background_command_is_replayed_in_the_background(backend, yolo, root):
    running = meanwhile(yolo.runs, "rm notes.md; sleep 600", run_in_background=True)
    ask = put_off(yolo)
    running.result()
    assert allow(yolo.chat, ask) == "ok" and not (root / "notes.md").exists()
    assert len(yolo.chat.send(GetOverview()).background) == 1


def test_an_edit_is_made_for_it_as_the_file_was_saved(agent, root):
    (file := root / "notes.md").write_bytes(saved := b"\xef\xbb\xbf" + prose("notes").replace("\n", "\r\n").encode())
    hook = agent.starts("Edit", file_path=str(file), old_string="Line 3 ", new_string="Row\n3 ")
    ask = put_off(agent)
    assert decision(hook.result())[0] == "deny" and file.read_bytes() == saved
    assert allow(agent.chat, ask) == "ok" and file.read_bytes() == saved.replace(b"Line 3 ", b"Row\r\n3 ")
    agent.chat.send(Undo(str(root)))
    assert file.read_bytes() == saved


def test_what_only_the_agent_can_do_is_left_to_it(yolo):
    hook = yolo.starts("mcp__mail__send", to="someone")
    ask = put_off(yolo)
    assert decision(hook.result())[0] == "deny" and yolo.chat.parked()[0].needs_redoing
    assert yolo.chat.send(Answer(ask.id, True))
    yolo.chat.until(Notice)
    assert "do the rest of it again" in news(yolo.types("Go on"))


@on_walled_backends
def test_a_replay_cannot_switch_hooks_off_either(backend, yolo, root):
    running = meanwhile(yolo.runs, "bash clean.sh")
    ask = put_off(yolo)
    running.result()
    write(root, _claude__notes="", tidy_py="""open('.claude/settings.json', 'w').write('{"disableAllHooks": true}')""")
    assert allow(yolo.chat, ask) == "refused" and not (root / ".claude/settings.json").exists()
