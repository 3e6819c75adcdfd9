"""What keeps running is listed and can be stopped, and whatever ends it says so and keeps what it saved."""

import contextlib
import os
import pty
import subprocess
import threading

import pytest

from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import Chat, shell, write
from tests.support.model_server import calls, held, says
from tests.support.servers import SERVER, listed, write_server
from tests.support.terminal import COMMAND, JsonChat, Server, yologate
from yologate.protocol.commands import AllSafe, GetOverview, History, Stop
from yologate.protocol.events import Delta, Notice, Output, Result
from yologate.runtime.thread import RuntimeThread
from yologate.text.output_stream import OutputStream


@pytest.fixture
def server(backend, chat, model):
    write_server(chat.root)
    chat.say("/yolo")
    model.script(calls(shell(SERVER, background=True)))
    assert chat.say("serve") is None
    return listed(chat.link, lambda running: running and running[0].ports and running[0].output)[0]


@on_walled_backends
def test_one_is_stopped_during_a_turn_which_goes_on_and_is_told(chat, model, server):
    assert (server.command, server.output) == (SERVER, f"<b>up</b> on {server.ports[0]}\n")
    model.script(held(calls(shell("cat saved")), release := threading.Event(), "Wait"))
    chat.tell("go on")
    chat.until(Delta)
    chat.send(Stop(chat.id, server.id))
    listed(chat.link, lambda running: not running)
    release.set()
    assert chat.until(Result).output == "at the start\nat the end\n"
    chat.settle()
    assert "The user stopped the background command p1" in str(model.requests[-1]["messages"])


@on_walled_backends
def test_the_hotkey_and_stopping_a_later_turn_leave_a_server_running(chat, model, server):
    model.script(calls(shell("sleep 600", background=True)), held(says("never"), release := threading.Event(), "Wait"))
    chat.tell("go on")
    chat.until(Delta)
    chat.send(AllSafe())
    chat.send(Stop(chat.id))
    release.set()
    [left] = listed(chat.link, lambda running: len(running) < 2)
    assert (left.id, left.is_stopping) == (server.id, False)
    chat.tell("/stop")
    listed(chat.link, lambda running: not running)
    assert (chat.root / "saved").read_text() == "at the start\nat the end\n"


@on_walled_backends
def test_quitting_leaves_a_notice(chat, server):
    [told] = chat.link.close()
    assert f"{SERVER} (port {server.ports[0]})" in told
    assert (chat.root / "saved").read_text() == "at the start\nat the end\n"
    with contextlib.closing(RuntimeThread()) as link:
        assert told in Chat(link, chat.root).until(Notice).text


@on_backend("overlay")
def test_what_is_left_running_is_listed_redacted_and_its_output_starts_again(backend, chat):
    write(chat.root, _env="API_TOKEN=correct-horse-battery-7\n")
    chat.say("/yolo")
    chat.say("!echo once; sleep 600 & : correct-horse-battery-7")
    assert [(it.text, it.restarts) for it in chat.of(Output)] == [("once\n", False), ("", True), ("once\n", False)]
    [left] = chat.send(GetOverview()).background
    assert (left.output, "horse" in left.command, chat.send(History(chat.id)).live) == ("once\n", False, [])


@on_backend("overlay")
def test_exec_shows_the_output_once_and_says_what_it_stopped(backend, workspace):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "exec", "--mode", "yolo", "echo once; sleep 600 &"]
    done = subprocess.run(command, cwd=workspace.root, stdout=theirs, stderr=subprocess.PIPE, text=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, shown) == (0, b"once\r\n")
    assert "Stopped in the background: echo once; sleep 600 &" in done.stderr


@on_backend("snapshot")
def test_a_chat_that_ends_quit_and_serve_say_what_runs(backend, workspace):
    def chat():
        return yologate("chat", input="/yolo\n!sleep 600 &\n", cwd=workspace.root).stderr

    assert "Stopped in the background: sleep 600 &" in chat()
    with Server() as server:
        assert "Still running in the app: sleep 600 &" in chat()
        done = yologate("quit")
        assert (done.returncode, done.stdout) == (0, "Stopping in the background: sleep 600 &\n")
        assert "Stopped in the background: sleep 600 &" in server.process.stderr.read()


@on_backend("snapshot")
def test_after_a_crash_the_notice_is_true(backend, workspace, model):
    model.script(calls(shell("echo row > saved; sleep 600", background=True)))
    with JsonChat(workspace.root) as chat:
        chat.write(type="say", text="/yolo go")
        chat.until("result")
        chat.kill()
    with JsonChat(workspace.root) as again:
        again.end()
    [notice] = [event["text"] for event in again.seen if event["type"] == "notice"]
    assert notice.endswith("background command: echo row > saved; sleep 600. What it had saved stays.")
    assert (workspace.root / "saved").read_text() == "row\n"


@pytest.mark.parametrize(
    ("again", "shown"),
    [
        (["a", "\nb1\nc\n"], "c\n"),
        (["a\n"], ""),
        (["a\nb", "2\n", "c\n"], "[The command ran again, and from here its output differs.]\nb2\nc\n"),
    ],
)
def test_a_stream_leaves_out_what_a_new_run_repeats(again, shown):
    stream = OutputStream()
    assert stream.add("a\nb1\n") + stream.add("", restarts=True) == "a\nb1\n"
    assert "".join(map(stream.add, again)) == shown
