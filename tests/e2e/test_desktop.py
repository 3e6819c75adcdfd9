"""The real app as a process, on a real desktop, with real clicks and keys. Only the model is scripted."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.desktop import Desktop
from tests.support.model_server import calls, says
from tests.support.web_server import WebServer
from yologate.frontends.qt.theme import LIGHT
from yologate.store.store import Store

YOLOGATE = [sys.executable, "-m", "yologate"]
DIALOG = "needs your answer"
ICON_COLOURS = {"safe": "#1f9d55", "yolo": "#ffb224", "waiting": "#3b7df0"}
REPORT = "".join(f"Finding {number}: all is well.\n" for number in range(40))


class Chat:
    """A conversation of the running app, joined from a terminal."""

    def __init__(self, process):
        self.process = process
        self.events = []

    def send(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)

    def next(self, *kinds):
        for line in self.process.stdout:
            self.events.append(json.loads(line))
            if self.events[-1]["type"] in kinds:
                return self.events[-1]
        raise AssertionError(f"the chat ended after {self.events}")

    def say(self, text):
        """Goes on until the turn asks or ends."""
        self.events.clear()
        self.send(type="say", text=text)
        return self.next("ask", "idle")

    def results(self):
        return [event["status"] for event in self.events if event["type"] == "result"]


class App:
    def __init__(self, desktop, folder, stack):
        self.desktop, self.folder, self._stack = desktop, folder, stack

    def launch(self):
        self.process = self.start(stderr=subprocess.PIPE)
        self.window = self.desktop.until(self.main_window, "the window")
        return self

    def start(self, *arguments, **options):
        environment = os.environ | self.desktop.environment
        process = subprocess.Popen([*YOLOGATE, *arguments], env=environment, cwd=self.folder, text=True, **options)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def main_window(self):
        return next((it for it in self.desktop.windows("Yologate") if it.title == "Yologate" and it.width > 400), None)

    def chat(self, conversation):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        chat = Chat(self.start("chat", "--json", "--conversation", conversation, **pipes))
        assert chat.next("mode")["yolo"] is False
        return chat

    def icon_shows(self, state):
        icon = self.desktop.tray_icon()
        self.desktop.until(lambda: ICON_COLOURS[state] in self.desktop.colours(icon), f"the {state} icon")

    def dialog(self):
        dialog = self.desktop.window(DIALOG)
        self.desktop.until(lambda: self.desktop.focused() == dialog.id, "the dialog to take the focus")
        return self.desktop.window(DIALOG)

    def choose_in_menu(self, *keys):
        before = {window.id for window in self.desktop.windows()}
        self.desktop.click(self.desktop.tray_icon(), button=3)
        self.desktop.until(lambda: {window.id for window in self.desktop.windows()} - before, "the menu")
        self.desktop.press(*keys, "Return")

    def ends_cleanly(self):
        return (self.process.wait(30), self.process.stderr.read()) == (0, "")


@pytest.fixture
def app(model, workspace):
    with Desktop() as desktop, contextlib.ExitStack() as stack:
        yield App(desktop, workspace.root, stack).launch()


@pytest.fixture
def server():
    with WebServer() as server:
        yield server


def six_steps(name):
    return (
        calls(("shell", {"command": f"mkdir {name}"})),
        calls(("write_file", {"path": f"{name}/a.txt", "content": "one\ntwo\nthree\n"})),
        calls(("write_file", {"path": f"{name}/b.txt", "content": "four\n"})),
        calls(("edit_file", {"path": f"{name}/a.txt", "old": "two", "new": "2"})),
        calls(("shell", {"command": f"cat {name}/a.txt {name}/b.txt > {name}/all.txt"})),
        calls(("shell", {"command": f"mv {name}/all.txt {name}/done.txt"})),
        says("Done."),
    )


def test_a_task_asks_in_safe_mode_and_not_in_yolo_which_the_menu_starts_and_the_hotkey_ends(app, model):
    desktop, chat = app.desktop, app.chat("work")
    app.icon_shows("safe")
    model.script(*six_steps("safe"))
    event, asked = chat.say("Make the files"), 0
    app.icon_shows("waiting")
    desktop.notification("is waiting for your answer")
    while event["type"] == "ask":
        assert event["kinds"] == []
        assert not desktop.windows(DIALOG)
        asked += 1
        chat.send(type="answer", id=event["id"], approve=True)
        event = chat.next("ask", "idle")
    assert (asked, chat.results()) == (6, ["ok"] * 6)

    # Past "All back to safe" to the most recent conversation.
    app.choose_in_menu("Down", "Down")
    assert chat.next("mode")["yolo"] is True
    app.icon_shows("yolo")
    model.script(*six_steps("yolo"))
    assert chat.say("Again")["type"] == "idle"
    assert chat.results() == ["ok"] * 6
    assert [(app.folder / name / "done.txt").read_text() for name in ("safe", "yolo")] == ["one\n2\nthree\nfour\n"] * 2

    desktop.press("ctrl+alt+shift+s")
    assert chat.next("mode")["yolo"] is False
    assert desktop.notification("All back in safe mode").body == "1 conversation left yolo."
    app.icon_shows("safe")
    model.script(*six_steps("after"))
    assert chat.say("Once more")["type"] == "ask"
    assert not (app.folder / "after").exists()


def test_in_yolo_the_boundary_raises_the_dialog_where_a_no_changes_nothing_and_a_click_runs_a_batch(app, model, server):
    desktop, chat, other = app.desktop, app.chat("work"), app.chat("other")
    for name in ("report.md", "old.md"):
        (app.folder / name).write_text(REPORT)
    chat.say("/yolo")
    attempts = {
        "delete": ("shell", {"command": "rm report.md"}),
        "overwrite": ("write_file", {"path": "report.md", "content": "Nothing.\n"}),
        "publish": ("shell", {"command": f"curl -T report.md {server.url}/upload"}),
        "message": ("send_message", {"conversation": "other", "text": "The report is ready."}),
        "form": ("submit_form", {"url": f"{server.url}/sign-up", "fields": {"email": "me@example.com"}}),
    }
    for number, (kind, attempt) in enumerate(attempts.items()):
        model.script(calls(attempt), says("I left it."))
        assert chat.say("Go on")["kinds"] == [kind]
        app.dialog()
        desktop.press("alt+F4" if number % 2 else "Escape")
        chat.next("idle")
        assert chat.results() == ["denied"]
        desktop.until(lambda: not desktop.windows(DIALOG))
    assert {file.name: file.read_text() for file in app.folder.iterdir()} == {"report.md": REPORT, "old.md": REPORT}
    assert server.requests == []
    other.say("/safe")
    assert "The report is ready." not in str(other.events)

    model.script(calls(("delete", {"path": "old.md"}), attempts["message"]), says("Done."))
    assert [call["tool"] for call in chat.say("Tidy up and tell them")["calls"]] == ["delete", "send_message"]
    dialog = app.dialog()
    corner = dataclasses.replace(
        dialog, x=dialog.x + dialog.width - 40, y=dialog.y + dialog.height - 40, width=8, height=8
    )
    desktop.until(lambda: LIGHT.danger in desktop.colours(corner), "Allow to arm")
    desktop.click(corner)
    chat.next("idle")
    assert chat.results() == ["ok", "ok"]
    assert [file.name for file in app.folder.iterdir()] == ["report.md"]
    assert "The report is ready." in other.next("reply")["text"]


def test_a_second_launch_raises_the_first_and_quit_ends_it(app):
    app.desktop.focus(app.window)
    app.desktop.press("alt+F4")
    app.desktop.until(lambda: not app.main_window())
    assert app.start().wait(30) == 0
    app.desktop.until(app.main_window)
    app.choose_in_menu("Up")
    assert app.ends_cleanly()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly(app, ending):
    app.process.send_signal(ending)
    assert app.ends_cleanly()


def test_with_no_tray_closing_the_window_quits_unless_work_is_under_way(model, workspace):
    with Desktop(tray=False) as desktop, contextlib.ExitStack() as stack:
        app = App(desktop, workspace.root, stack).launch()
        chat = app.chat("work")
        model.script(calls(("write_file", {"path": "a.txt", "content": "a"})), says("I left it."))
        ask = chat.say("Write it")
        desktop.notification("is waiting for your answer")
        desktop.close_window(app.window)
        desktop.notification("still working")
        chat.send(type="answer", id=ask["id"], approve=False)
        chat.next("idle")
        assert app.start().wait(30) == 0
        desktop.close_window(desktop.until(app.main_window))
        assert app.ends_cleanly()


def test_a_tray_that_comes_late_gets_the_icon(model, workspace):
    with Desktop(tray=False) as desktop, contextlib.ExitStack() as stack:
        app = App(desktop, workspace.root, stack).launch()
        desktop.start_tray()
        app.icon_shows("safe")


def test_the_hotkey_works_while_the_runtime_is_frozen_and_the_tray_outlives_it(model, workspace):
    with Desktop() as desktop, contextlib.ExitStack() as stack:
        app = App(desktop, workspace.root, stack)
        # Started first, the terminal hosts the runtime.
        host = app.chat("work")
        host.say("/yolo")
        app.launch().icon_shows("yolo")
        host.process.send_signal(signal.SIGSTOP)
        desktop.press("ctrl+alt+shift+s")
        with contextlib.closing(Store()) as store:
            desktop.until(lambda: not store.conversations.find("work").yolo, "safe mode in the store")
        host.process.kill()
        app.icon_shows("safe")
        app.chat("work").say("/yolo")
        app.icon_shows("yolo")
