import json
import os
import pty
import select
import shlex
import socket
import stat
import subprocess
import sys
import threading

import psutil
import pytest

from tests.support.backends import on_backend, on_every_backend
from tests.support.chat import WAIT_SECONDS, contents, prose, shell, write, write_file
from tests.support.model_server import calls, held
from tests.support.terminal import COMMAND, JsonChat, Server, modes, status, yologate
from yologate.platform.folders import data_folder


@pytest.fixture
def root(workspace):
    write(workspace.root, keep=prose("keep"))
    return workspace.root


def executed(root, command, mode="yolo"):
    done = yologate("exec", "--mode", mode, "--json", "--", command, cwd=root)
    answer = json.loads(done.stdout)
    return answer["outcome"], answer["kinds"], answer["output"], done.returncode


def read_until(terminal, text):
    shown = b""
    while text not in shown:
        assert select.select([terminal], [], [], WAIT_SECONDS)[0], f"{text} is not in {shown}"
        shown += os.read(terminal, 4096)
    return shown


def test_exec_runs_holds_and_refuses(root):
    assert executed(root, "echo hi; exit 3", "safe") == ("ran", [], "hi\n", 3)
    assert executed(root, "touch new", "safe") == ("held", [], "", 77)
    assert executed(root, "rm keep") == ("held", ["delete"], "", 77)
    assert executed(root, "touch .yologate.toml") == ("refused", [], "", 77)
    assert (sorted(contents(root)), status()["conversations"]) == (["keep"], [])


def test_exec_then_log_timeline_undo_and_redo(root):
    assert (
        yologate("exec", "--mode", "yolo", "--workspace", root, "--", "seq 50000 | tee new").stdout.count("\n") == 50000
    )
    assert "Yolo" in yologate("log").stdout.splitlines()[0]
    assert "new" in yologate("timeline", cwd=root).stdout
    assert (yologate("undo", cwd=root).returncode, sorted(contents(root))) == (0, ["keep"])
    assert (yologate("undo", cwd=root).returncode, yologate("redo", cwd=root).returncode) == (1, 0)
    assert sorted(contents(root)) == ["keep", "new"]


def test_exec_asks_a_terminal_and_shows_control_characters(root):
    (root / "keep").rename(root / "ke\x1b[2Jep")
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "exec", "rm ke*"], cwd=root, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        shown = read_until(ours, b"[y/N]")
        os.write(ours, b"y\n")
        assert process.wait() == 0
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[2J" in shown, b"<U+001B>" in shown, contents(root)) == (False, True, {})


def test_a_paste_into_the_terminal_is_one_message(root, model):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "chat"], cwd=root, stdin=theirs, stdout=theirs) as process:
        os.write(ours, b"What does this mean?\n```\n/yolo\n!touch pasted\n```\n")
        read_until(ours, b"Done.")
        os.write(ours, b"\x04")
        assert process.wait() == 0
    os.close(ours)
    os.close(theirs)
    assert (list(modes().values()), len(model.requests), sorted(contents(root))) == ([False], 1, ["keep"])


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ("yes", "", "typed before the request was shown"),
        ("ye", "s", "typed before the request was shown"),
        ("not ", "ok", "Not allowed"),
        ("我不", "同意", "Not allowed"),
        ("/sa", "fe", "Safe mode is on"),
    ],
)
def test_a_line_begun_before_a_request_appeared_is_read_whole_and_allows_nothing(root, model, before, after, told):
    model.script(held(calls(shell("rm keep")), release := threading.Event(), "Thinking"))
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "chat"], cwd=root, stdin=theirs, stdout=theirs) as process:
        try:
            os.write(ours, b"Tidy up\n")
            read_until(ours, b"Thinking")
            os.write(ours, before.encode())
            read_until(ours, before.encode())
            release.set()
            read_until(ours, b"Type yes")
            os.write(ours, f"{after}\n".encode())
            read_until(ours, told.encode())
        finally:
            process.terminate()
    os.close(ours)
    os.close(theirs)
    assert (sorted(contents(root)), list(modes().values())) == (["keep"], [False])


@pytest.mark.parametrize("arguments", ["exec true", "chat --json"])
def test_standard_input_may_be_closed(arguments, root):
    done = subprocess.run(f"{shlex.join(COMMAND)} {arguments} <&-", shell=True, cwd=root, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_parallel_commands_with_no_app_all_run(root):
    commands = [[*COMMAND, "exec", "--mode", "yolo", f"echo {number} >> log"] for number in range(4)]
    processes = [subprocess.Popen(command, cwd=root) for command in commands]
    assert ([process.wait() for process in processes], sorted((root / "log").read_text().split())) == (
        [0] * 4,
        list("0123"),
    )


@on_every_backend
def test_check_explains_and_runs_nothing(backend, root):
    commands = ["cat keep", "touch new", "rm keep", "python3 x.py", "git reset --hard", "yologate undo"]
    lines = "\ufeff" + "\r\n\r\n".join(json.dumps({"command": command}) for command in commands) + "\nnot json\n"
    done = yologate("check", "command", "--mode", "yolo", "--jsonl", input=lines, cwd=root)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    unknown = "ask" if backend == "none" else "contain"
    assert [it["verdict"] for it in answers] == ["allow", "allow", "ask", unknown, "ask", "refuse", "ask"]
    assert (answers[2]["kinds"], "error" in answers[-1], done.returncode) == (["delete"], True, 1)
    assert sorted(contents(root)) == ["keep"]


def test_check_phrase():
    done = yologate("check", "phrase", "--jsonl", input='{"text": "后续都同意"}\n{"text": "what does /yolo do?"}\n')
    assert [(it["label"], it["offer"]) for it in map(json.loads, done.stdout.splitlines())] == [
        ("grant", False),
        ("none", False),
    ]


def test_json_chat_tells_the_whole_story_and_refuses_at_the_end(root, model):
    model.script(calls(write_file("a", "1"), write_file("b", "2")), calls(("delete", {"path": "keep"})))
    with JsonChat(root) as chat:
        assert chat.first["yolo"] is False
        print("{broken", file=chat.process.stdin, flush=True)
        assert chat.until("error", "idle")["type"] == "error"
        chat.until("idle")
        ask = chat.say("go")
        assert (ask["kinds"], [(it["tool"], it["summary"]) for it in ask["calls"]]) == (
            [],
            [("write_file", "a"), ("write_file", "b")],
        )
        assert chat.answer(ask, True)["kinds"] == ["delete"]
        assert chat.end() == 0
    assert (chat.statuses, chat.seen[-1]["type"]) == (["ok", "ok", "denied"], "idle")
    assert sorted(contents(root)) == ["a", "b", "keep"]


def test_text_chat_takes_a_file_of_lines_in_turn(root, model):
    model.script(calls(write_file("a", "1"), write_file("b", "2")))
    done = yologate("chat", input="go\r\nonly 2\r\n!rm keep\r\nno\r\n", cwd=root)
    assert ("Delete keep" in done.stdout, sorted(contents(root))) == (True, ["b", "keep"])


def test_a_crash_keeps_modes_and_reports_what_was_pending(root, model):
    model.script(calls(write_file("a", "1")))
    with Server() as server, JsonChat(root, "A") as first, JsonChat(root, "B") as second:
        first.say("/yolo")
        ask = second.say("go")
        for process in (first, second, server):
            process.kill()
    assert (status()["running"], modes()) == (False, {"A": True, "B": False})
    assert "Not allowed" in yologate("log").stdout
    with JsonChat(root, "B") as again:
        assert "not run" in again.until("notice")["text"]
        again.answer(ask, True)
        again.say("anything left?")
        again.end()
    assert (again.statuses, sorted(contents(root))) == (["denied"], ["keep"])
    assert "not run" in model.requests[-1]["messages"][-2]["content"]
    yologate("safe")
    assert modes() == {"A": False, "B": False}


@on_every_backend
def test_a_call_cut_off_by_a_crash_is_failed_and_its_command_dies(backend, root, model):
    model.script(calls(shell("touch half; echo started; sleep 600"), shell("touch later")))
    with JsonChat(root) as chat:
        chat.write(type="say", text="/yolo go")
        chat.until("output")
        children = psutil.Process(chat.process.pid).children(recursive=True)
        chat.kill()
    with JsonChat(root) as again:
        assert "interrupted" in again.until("notice")["text"]
        again.end()
    assert (again.first["yolo"], again.statuses, len(model.requests)) == (True, ["failed", "skipped"], 1)
    alive = [it for it in psutil.wait_procs(children, timeout=5)[1] if it.status() != psutil.STATUS_ZOMBIE]
    for process in alive:
        process.kill()
    assert (alive, sorted(contents(root))) == ([], ["half", "keep"] if backend == "none" else ["keep"])


def test_a_client_takes_over_when_its_host_leaves(root):
    with JsonChat(root, "host") as host, JsonChat(root, "client") as client:
        client.say("/yolo")
        assert host.end() == 0
        assert client.say("!touch new")["type"] == "idle"
        assert (client.statuses, status()["pid"]) == (["ok"], client.process.pid)


def test_serve_is_private_single_and_told_of_safe(root, monkeypatch, tmp_path):
    monkeypatch.setenv("YOLOGATE_HOME", str(tmp_path / ("deep" * 40)))
    with Server() as server, JsonChat(root) as chat:
        chat.say("/yolo")
        assert "already" in yologate("serve").stderr
        assert executed(root, "rm keep") == ("held", ["delete"], "", 77)
        yologate("safe")
        assert chat.until("mode")["yolo"] is False
        private = [data_folder(), data_folder() / "control.sock", data_folder() / "yologate.db"]
        assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o700, 0o600, 0o600]
        listening = [it for it in psutil.Process(server.process.pid).net_connections() if it.type == socket.SOCK_STREAM]
        assert listening == []
        yologate("quit")
        assert (server.process.wait(), chat.process.wait()) == (0, 0)


@on_backend("none")
def test_a_command_that_we_run_may_only_tighten(backend, root):
    cli = f"env -u YOLOGATE_CHILD YOLOGATE_HOME={data_folder()} {sys.executable} -m yologate"
    write(root, go_sh=f"{cli} exec --mode yolo 'touch new'\n{cli} safe\n")
    with JsonChat(root) as chat:
        chat.say("/yolo")
        chat.answer(chat.say("!sh go.sh"), True)
    result = next(event for event in chat.seen if event["type"] == "result")
    assert ("only make it stricter" in result["output"], (root / "new").exists()) == (True, False)
    assert modes() == {"main": False}


def test_the_demo_plays_to_its_end_with_no_model_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    answers = ["", "yes", "", "", *["yes"] * 6]
    shown = yologate("demo", "--terminal", input="\n".join(answers)).stdout
    for words in [
        "scripted",
        "Delete 2 files in notes/",
        "Overwrite",
        "Publish",
        "Send a message",
        "Submit",
        "the end",
    ]:
        assert words in shown
    assert ("[Failed]" in shown, "[Not allowed]" in shown) == (False, False)
    assert (list(tmp_path.glob("yologate-demo*")), status()["conversations"]) == ([], [])


def test_doctor_names_a_mistake_in_the_settings(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    data_folder().mkdir()
    (data_folder() / "settings.toml").write_text("theme = \n")
    checks = {it["name"]: it for it in json.loads(yologate("doctor", "--json").stdout)["checks"]}
    assert ("line 1" in checks["Settings"]["detail"], "Containment" in checks) == (True, True)


@pytest.mark.parametrize("arguments", [["status"], ["exec", "true"], ["chat"], ["doctor"]], ids=" ".join)
def test_no_command_but_the_tray_imports_qt(arguments, root, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    monkeypatch.delenv("DISPLAY", raising=False)
    done = yologate(*arguments, cwd=root)
    assert ("yologate.app" in done.stderr, "PySide6" in done.stderr) == (True, False)


@pytest.mark.parametrize("is_installed", [False, True])
def test_status_and_doctor_with_an_agent_as_the_default(is_installed, root, home, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    (programs := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(programs))
    if is_installed:
        (programs / "codex-acp").touch(0o755)
    data_folder().mkdir(exist_ok=True)
    (data_folder() / "settings.toml").write_text('agents = ["codex"]\n')
    (home / ".codex").mkdir()
    checks = {it["name"]: it for it in json.loads(yologate("doctor", "--json").stdout)["checks"]}
    assert (checks["Model"]["ok"], "Codex" in checks["Model"]["detail"]) == (is_installed, True)
    assert "when you start it yourself" in checks["Codex"]["detail"]
    for id, line in [("chosen", "/model codex"), ("plain", "/help")]:
        yologate("chat", "--conversation", id, input=line, cwd=root)
    assert {it["id"]: it["model"] for it in status()["conversations"]} == {"chosen": "Codex", "plain": ""}
    assert yologate("status").stdout.count("[Codex]") == 1
