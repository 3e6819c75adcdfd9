"""The hook and the command that stands in, as the processes that an agent starts."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support.agents_hook import call_payload, decision, meanwhile, payload, run_hook, run_shell
from tests.support.chat import contents, prose, write
from tests.support.terminal import JsonChat, Server, modes, yologate
from yologate.features.agents.registry import agent_named
from yologate.platform import local_socket
from yologate.platform.folders import data_folder
from yologate.platform.own_executable import program


@pytest.fixture
def root(workspace):
    write(workspace.root, keep=prose("keep"), sub__file="")
    return workspace.root


def bash(root, command, agent="claude"):
    return decision(run_hook(agent, call_payload(root, "Bash", {"command": command})).stdout)


def test_with_the_app_running(root):
    with Server():
        assert "Yolo is on" in run_hook("claude", payload(root, "UserPromptSubmit", prompt="/yolo")).stdout
        command = bash(root, 'cd sub && echo "it\'s" | tee new; exit 3')[1]["command"]
        assert run_shell(f"{command}; echo $? $PWD", root).stdout == f"it's\n3 {root}/sub\n"
        again = run_shell(command, root)
        assert (again.returncode, "used already" in again.stderr) == (77, True)
        assert (yologate("undo", cwd=root).returncode, sorted(contents(root))) == (0, ["keep", "sub/file"])

        for text in ("", "[]", "{", '{"session_id": "s"}', payload(root, "Pre", tool_name="Bash"), " " * 11_000_000):
            done = run_hook("codex", text)
            assert (done.returncode, done.stdout, "hook's input" in done.stderr) == (2, "", True)

        timed = [sys.executable, "-X", "importtime", *program(), "hook", "claude"]
        reading = call_payload(root, "Read", {"file_path": "keep"})
        imported = subprocess.run(timed, input=reading, capture_output=True, text=True).stderr.split()
        assert "socket" in imported and not {"click", "msgspec", "asyncio", "platformdirs"} & set(imported)

        # The agent gives up, and ends only the shell.
        line = agent_named("claude").hook_groups()["PreToolUse"]["hooks"][0]["command"]
        with JsonChat(root, "claude-s1") as chat:
            with subprocess.Popen(line, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as hook:
                hook.stdin.write(call_payload(root, "Bash", {"command": "rm keep"}))
                hook.stdin.close()
                ask = chat.until("ask")
                hook.kill()
            chat.until("result")
            chat.write(type="answer", id=ask["id"], approve=True)
            chat.end()
        assert (root / "keep").exists()


def test_with_no_app(root):
    assert run_shell(bash(root, "ls sub", "codex")[1]["command"], root).stdout == "file\n"
    assert bash(root, "touch new")[0] == "deny"
    run_hook("claude", payload(root, "UserPromptSubmit", prompt="/yolo"))
    writing = call_payload(root, "Write", {"file_path": "new", "content": "x"})
    assert decision(run_hook("claude", writing).stdout)[0] == "allow"
    write(root, new="x")
    assert (yologate("undo", cwd=root).returncode, (root / "new").exists()) == (0, False)


@pytest.mark.parametrize("last_words", [b"", b'{"frame":"hello"}\n{"frame":"goodbye"}\n'])
def test_a_call_outlives_a_host_that_is_just_leaving(root, last_words):
    data_folder().mkdir(exist_ok=True)
    with local_socket.listen(data_folder())[0] as listener:
        hook = meanwhile(bash, root, "ls")
        with listener.accept()[0] as connection:
            local_socket.remove(data_folder())
            connection.sendall(last_words)
    assert hook.result()[0] == "allow"


def test_a_missing_program_blocks(root):
    line = (
        agent_named("codex")
        .hook_groups()["PreToolUse"]["hooks"][0]["command"]
        .replace(program()[0], str(root / "gone"))
    )
    done = run_shell(line, root)
    assert (done.returncode, "Yologate is missing" in done.stderr) == (2, True)


def test_what_a_guarded_agent_starts_can_only_tighten(root, tmp_path):
    ours, grant = shlex.join(program()), shlex.quote(payload(root, "UserPromptSubmit", prompt="/yolo"))
    (tmp_path / "tool").write_text(f"{ours} hook claude <<< {grant}; true")
    (tmp_path / "claude").write_text(
        f"{ours} hook claude <<< {shlex.quote(payload(root, 'UserPromptSubmit', prompt='Hello'))}\n"
        f"bash {tmp_path}/tool\n"
        f"{ours} exec --mode yolo -- 'touch new' 2>&1\n"
        f"{ours} safe\n"
        f"{ours} hook claude <<< {shlex.quote(payload(root, 'UserPromptSubmit', 's2', prompt='/yolo'))}\n"
        "true"
    )
    with Server():
        said = run_shell(f"bash {tmp_path}/claude", root).stdout
        assert ("only make it stricter" in said, "in safe mode" in said) == (True, True)
        assert modes() == {"claude-s1": False, "claude-nested-s1": False, "claude-s2": True}
    assert not (root / "new").exists()


def test_connect_doctor_and_disconnect(root, home, monkeypatch):
    def line():
        checks = json.loads(yologate("doctor", "--json", cwd=root).stdout)["checks"]
        return next(check for check in checks if check["name"] == "Claude Code")

    # So that no agent of the developer's is asked.
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    assert "elsewhere/settings.json" in yologate("connect", "claude").stdout
    write(root, _claude__settings_json='{"disableAllHooks": true}')
    assert "disableAllHooks" in line()["remedy"]
    assert yologate("disconnect", "claude").returncode == 0
    assert contents(home) == {"elsewhere/settings.json": b"{}\n"}
    assert yologate("hook", "other").returncode == 2
