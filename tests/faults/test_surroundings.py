"""The clock, the keyring, the workspace and the runtime's own thread fail under the running app."""

import contextlib
import gc
import glob
import os
import shutil
import sys
import threading

import pytest

from tests.faults.workloads import Errand, message_for, respond
from tests.support.backends import on_walled_backends
from tests.support.chat import Chat, contents
from tests.support.desktop import require_programs
from tests.support.secret_service import secret_service
from tests.support.terminal import Server
from yologate.app import App
from yologate.config.api_keys import store_key
from yologate.config.settings_file import save_settings
from yologate.features.schedules import commands
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.frontends.qt import tray_status
from yologate.frontends.qt.application import TrayApp
from yologate.protocol.commands import Answer, History, Open, SetMode
from yologate.protocol.events import Answered, Error, Output, Result, Said
from yologate.protocol.settings import ModelSettings, Settings
from yologate.runtime import thread
from yologate.runtime.thread import RuntimeThread


@pytest.fixture
def set_clock(tmp_path, monkeypatch):
    """Of the processes that the test starts, as an offset such as "+2h"."""
    require_programs({"faketime": "faketime"})
    library = next(path for top in ("/usr/lib/*", "/usr/lib*") for path in glob.glob(f"{top}/faketime/*MT.so.1"))
    file = tmp_path / "clock"
    variables = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(file), "FAKETIME_NO_CACHE": "1"}
    for name, value in (variables | {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}).items():
        monkeypatch.setenv(name, value)

    def set_clock(offset):
        file.with_suffix(".new").write_text(offset)
        os.replace(file.with_suffix(".new"), file)

    set_clock("+0")
    return set_clock


@contextlib.contextmanager
def served(root):
    with Server(), contextlib.closing(SocketLink(dial())) as link:
        yield Chat(link, root)


def test_no_jump_of_the_clock_lengthens_a_yes_or_repeats_a_run(set_clock, model, workspace):
    errand, model.respond = Errand("delete", 0, workspace.root), respond
    with served(workspace.root) as chat:

        def runs_after_a_jump(offset):
            set_clock(offset)
            # The kernel wakes the app when the real clock is set. Any change to a schedule has it look too.
            chat.send(commands.PauseSchedule(spare, True))
            chat.send(commands.PauseSchedule(spare, False))
            return [sum(isinstance(it, Said) for it in chat.send(History(id)).events) for id in (once, daily)]

        once, daily, spare = (
            chat.send(commands.SaveSchedule("report", when, workspace=str(chat.root))).conversation.id
            for when in ("in 3 hours", "every 24 hours", "in 900 days")
        )
        for offset in ("-1h", "+1h"):
            chat.say("/yolo 30m")
            set_clock(offset)
            assert not chat.send(Open("main")).yolo
        ask = chat.say(message_for([errand]))
        set_clock("+2h")
        assert not chat.send(Answer(ask.id, True))
        assert chat.until(Answered).outcome == "expired"
        assert runs_after_a_jump("+30d") == [1, 1]
        assert runs_after_a_jump("-20y") == [1, 1]
        assert runs_after_a_jump("+30d") == [1, 1]
    assert not errand.has_run()


# The keyring library leaves its connection open when an unlock is dismissed.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_with_the_keyring_locked_the_model_waits_and_the_rest_works(model, workspace, monkeypatch):
    for name in ("YOLOGATE_BASE_URL", "YOLOGATE_MODEL"):
        monkeypatch.delenv(name)
    save_settings(Settings(model=ModelSettings("openai", "scripted", model.url)))
    with secret_service(monkeypatch) as collection, contextlib.closing(RuntimeThread()) as link:
        store_key("openai", model.url.removesuffix("/v1"), "made-up-key")
        collection.lock()
        chat = Chat(link, workspace.root)
        chat.say("/yolo do not forget this")
        assert "keyring is locked" in chat.of(Error)[0].message
        chat.say("!touch a")
        assert (contents(workspace.root), model.requests) == ({"a": b""}, [])
        monkeypatch.setenv("YOLOGATE_BASE_URL", model.url)
        monkeypatch.setenv("YOLOGATE_MODEL", "scripted")
        chat.say("/retry")
        assert model.requests[0]["messages"][1]["content"] == "do not forget this"
    gc.collect()


@on_walled_backends
@pytest.mark.parametrize("kind", ["edit", "append", "rm"])
def test_a_yes_does_not_bring_back_a_workspace_that_has_vanished(backend, chat, model, kind):
    model.respond = respond
    ask = chat.say(message_for([errand := Errand(kind, 0, chat.root)]))
    moved = chat.root.rename(chat.root.with_name("moved"))
    assert chat.answer(ask, True) is None
    assert chat.statuses == ["failed"]
    assert not chat.root.exists()
    moved.rename(chat.root)
    assert not errand.has_run()
    chat.answer(chat.say(message_for([errand])), True)
    assert errand.has_run()


@on_walled_backends
def test_a_workspace_that_vanishes_under_a_command_is_not_made_again(backend, chat):
    (chat.root / "old").write_text("old")
    chat.say("/yolo")
    chat.tell("!echo new > new; echo begun; sleep 600")
    chat.until(Output)
    shutil.rmtree(chat.root)
    chat.say("/stop")
    assert "ok" not in [result.status for result in chat.of(Result)]
    assert not chat.root.exists()


@contextlib.contextmanager
def blocked(link):
    release = threading.Event()
    link._loop.call_soon_threadsafe(release.wait)
    try:
        yield
    finally:
        release.set()


@pytest.fixture
def tray_app(qapp, desktop, chat):
    with contextlib.closing(TrayApp(qapp, chat.link, App().store_all_safe)) as app:
        chat.send(SetMode("main", True))
        desktop.until(lambda: app.tray.state == "yolo")
        yield app


@pytest.mark.parametrize("way", ["menu", "hotkey"])
def test_the_tray_reaches_safe_mode_past_a_blocked_runtime(tray_app, desktop, chat, monkeypatch, way):
    monkeypatch.setattr(tray_status, "PATIENCE_MS", 0)
    monkeypatch.setattr(thread, "STUCK_SECONDS", 0)
    with blocked(chat.link):
        if way == "menu":
            next(it for it in tray_app.tray.menu.actions() if "back to safe" in it.text()).trigger()
        else:
            desktop.until(lambda: "Ctrl" in "".join(it.text() for it in tray_app.tray.menu.actions()))
            desktop.press("ctrl+alt+shift+s")
        desktop.until(lambda: tray_app.tray.state == "wrong")
        assert "not answering" in tray_app.tray.icon.toolTip()
        assert not chat.link.core.modes.is_yolo("main")
        assert chat.link.is_stuck()
    desktop.until(lambda: tray_app.tray.state != "wrong")


def test_the_tray_tells_of_a_fault_that_would_have_ended_the_runtimes_thread(tray_app, desktop, chat):
    chat.link._loop.call_soon_threadsafe(sys.exit)
    desktop.until(lambda: tray_app.tray.state == "wrong")
    assert "internal fault" in tray_app.tray.icon.toolTip()
    assert not chat.send(Open("main")).yolo
