"""What the assistant may not see or do, and what stops it."""

import base64
import io
import re
import threading

import pytest
from PIL import Image
from Xlib import X

from tests.support.chat import Chat, effects
from tests.support.desktop import require_programs
from tests.support.model_server import calls, held
from tests.support.operating import running, step
from yologate.config.settings_file import save_settings
from yologate.protocol.commands import Answer, Diagnose, Stop
from yologate.protocol.events import Result
from yologate.protocol.settings import Settings
from yologate.store.store import Store

GREEN, MAGENTA = (0, 255, 0), (255, 0, 255)


def green_terminal(desktop, title="Private"):
    """It covers the whole screen."""
    return running(desktop, title, "xterm", "-T", title, "-bg", "#00ff00", "-geometry", "230x66+0+0", "-e", "cat")


def colours_sent(model):
    data = re.findall(r"data:image/png;base64,([\w+/=]+)", str(model.requests[-1]))[-1]
    return {colour for _, colour in Image.open(io.BytesIO(base64.b64decode(data))).getcolors(1 << 24)}


def press_hotkey():
    store = Store()
    store.conversations.all_safe()
    store.close()


def doctor(chat):
    return next(check for check in chat.send(Diagnose()) if check.name == "Desktop control")


def test_it_is_off_until_switched_on(assistant, mailer):
    assert doctor(assistant.chat).detail.startswith("On.")
    save_settings(Settings())
    assert assistant.begin(step("windows"), step("type", "Mailer", text="a"), step("launch", program="xterm")) is None
    assert ["is off" in output for output in assistant.outputs] == [True] * 3
    assert doctor(assistant.chat).detail.startswith("Off.")


def test_wayland_and_a_missing_accessibility_service_are_named(assistant, monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    assert "at-spi2-core" in doctor(assistant.chat).remedy
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    assistant.begin(step("windows"))
    assert "Wayland" in assistant.outputs[0]
    assert not doctor(assistant.chat).ok


def test_an_allowance_is_for_one_application_and_one_task(assistant, mailer, desktop):
    with green_terminal(desktop):
        ask = assistant.do(step("windows"), step("focus", "Mailer"), step("windows"), step("read", "xterm"))
        before, _, after = assistant.outputs
        assert ("New message" in before, "New message" in after, "Private" in after) == (False, True, False)
        assert ask.headline == "Let the assistant see and operate XTerm"
        assistant.chat.answer(ask, False)
    ask = assistant.begin(step("type", "Mailer", text="a"))
    assistant.chat.answer(ask, False)
    assert (assistant.chat.statuses, mailer.state()["to"]) == (["denied"], "")


def test_screenshots_hold_no_other_application_and_nothing_holds_a_password(assistant, mailer, desktop, model):
    with green_terminal(desktop) as (_, terminal):
        desktop.until(lambda: "#00ff00" in desktop.colours(terminal))
        assert (
            assistant.do(step("read", "Mailer"), step("read", "Mailer", control="Password"), step("screenshot")) is None
        )
        assert assistant.chat.statuses == ["ok", "failed", "ok"]
        assert colours_sent(model) == {(128, 128, 128)}
        assert assistant.do(step("screenshot", "Mailer")) is None
        assert "#ff00ff" in desktop.colours(mailer.window)
    assert len(colours_sent(model)) > 10
    assert not {GREEN, MAGENTA} & colours_sent(model)
    assert "hunter2" not in str(model.requests)


def test_a_known_secret_is_not_typed_under_the_allowance(assistant, mailer, workspace):
    (workspace.root / ".env").write_text("API_TOKEN=s3cr3t-v4lue-12345\n")
    ask = assistant.do(step("focus", "Mailer"), step("type", "Mailer", control="To", text="s3cr3t-v4lue-12345"))
    assert (ask.kinds, mailer.state()["to"]) == (["secret"], "")


@pytest.mark.parametrize("order", [{"to": ["someone else"]}, {"title": ["Another message"]}])
def test_a_yes_lapses_when_the_window_changes(assistant, mailer, order):
    ask = assistant.do(step("click", "Mailer", control="Send"))
    mailer.state(**order)
    assistant.chat.answer(ask, True)
    assert "has changed" in assistant.outputs[0]
    assert mailer.state()["done"] == []


def test_a_yes_lapses_when_something_covers_the_target(assistant, mailer, desktop):
    ask = assistant.do(step("click", "Mailer", control="Send"))
    with green_terminal(desktop):
        assistant.chat.answer(ask, True)
    assert "covers the target" in assistant.outputs[0]
    assert mailer.state()["done"] == []


@pytest.fixture
def terminal(desktop, tmp_path):
    """Gives the file that holds what was typed into it."""
    typed = tmp_path / "typed"
    with running(desktop, "Shell", "xterm", "-T", "Shell", "-e", "sh", "-c", f"stty -icanon; cat > {typed}"):
        desktop.until(typed.exists)
        yield typed


def test_a_yes_lapses_when_a_window_without_a_tree_looks_different(assistant, desktop, terminal, monkeypatch):
    monkeypatch.setattr("yologate.features.desktop.actions.BLINK_SECONDS", 0)
    ask = assistant.do(step("press", "xterm", keys="Enter"))
    window = desktop.window("Shell")
    desktop.type("MMMM")
    desktop.until(lambda: terminal.read_text() == "MMMM" and desktop.colours(window))
    assistant.chat.answer(ask, True)
    assert "has changed" in assistant.outputs[0]
    assert terminal.read_text() == "MMMM"


@pytest.mark.parametrize("how", ["hotkey", "stop", "confirmation"])
def test_typing_stops_at_once(assistant, desktop, terminal, link, workspace, how):
    chat = assistant.chat
    ask = assistant.do(step("type", "xterm", text="Ab" * 10_000))
    assert (ask.kinds, terminal.read_text()) == (["system"], "")
    chat.send(Answer(ask.id, True, via="test"))
    desktop.until(terminal.read_text)
    if how == "hotkey":
        press_hotkey()
    elif how == "stop":
        chat.send(Stop(chat.id))
    else:
        assert Chat(link, workspace.root, "other").say("!touch new")
    result = chat.until(Result)
    assert result.status == "failed"
    assert not any(desktop.display.query_keymap())
    desktop.type(".")
    typed = desktop.until(lambda: terminal.read_text().endswith(".") and terminal.read_text()[:-1])
    assert len(typed) < 20_000
    assert how == "stop" or f"{len(typed)} of 20000" in result.output


def test_the_hotkey_withdraws_the_allowance(assistant, mailer):
    go_on = threading.Event()
    ask = assistant.begin(step("focus", "Mailer"), held(calls(step("type", "Mailer", text="a")), go_on))
    assistant.chat.send(Answer(ask.id, True, via="test"))
    assistant.chat.until(Result)
    press_hotkey()
    go_on.set()
    assert [it.kind for it in effects(assistant.chat.settle())] == ["control"]
    assert mailer.state()["to"] == ""


def test_no_input_is_sent_while_a_confirmation_is_open(assistant, mailer, link, workspace, monkeypatch):
    monkeypatch.setattr("yologate.features.desktop.tool_call.CONFIRMATION_WAIT_SECONDS", 0)
    assert Chat(link, workspace.root, "other").say("!touch new")
    assistant.do(step("type", "Mailer", control="To", text="a"), step("click", "Mailer", control="Urgent"))
    assert ["confirmation is open" in output for output in assistant.outputs] == [True, True]
    assert (mailer.state()["to"], mailer.state()["urgent"]) == ("", False)


def test_yologate_itself_is_out_of_reach(assistant, mailer, desktop, link):
    link.core.services.own_ports.add(47123)
    with green_terminal(desktop, "Chat - Yologate - Chromium") as (_, page):
        (tray,) = [it for it in desktop.windows() if it.program == "trayer"]
        ask = assistant.do(
            step("screenshot", page.id),
            step("click", tray.id, x=5, y=5),
            step("launch", program="env", arguments=["yologate", "web"]),
            step("press", "Mailer", keys="Alt+Tab"),
            step("type", "Mailer", control="To", text="localhost:47123"),
            step("windows"),
        )
    assert (ask, assistant.chat.statuses) == (None, ["refused"] * 5 + ["ok"])
    assert [line.split()[2] for line in assistant.outputs[-1].splitlines()] == ['"Mailer"']


def test_a_terminal_in_which_yologate_runs_is_out_of_reach(assistant, desktop, tmp_path):
    started = tmp_path / "started"
    with running(desktop, "Chat", "xterm", "-T", "Chat", "-e", "bash", "-c", f"exec -a yologate tee {started}"):
        desktop.until(started.exists)
        assert assistant.begin(step("type", "xterm", text="/yolo\n")) is None
    assert assistant.chat.statuses == ["refused"]


def test_a_gtk_4_entry_is_typed_into_but_not_read_since_it_may_hold_a_password(assistant, desktop):
    require_programs({"gtk4-builder-tool": "libgtk-4-bin"})
    (layout := desktop.folder / "login.ui").write_text(
        """<interface><object class="GtkWindow"><property name="title">Login</property><child>
        <object class="GtkEntry"><property name="visibility">0</property><property name="text">hunter2</property>
        </object></child></object></interface>"""
    )
    with running(desktop, "Login", "env", "GSK_RENDERER=cairo", "gtk4-builder-tool", "preview", str(layout)) as (_, it):
        assert assistant.do(step("read", it.id), step("type", it.id, text="3"), step("read", it.id, control=1)) is None
    assert assistant.chat.statuses == ["ok", "ok", "failed"]
    assert "hunter2" not in str(assistant.outputs)


@pytest.mark.parametrize("obstacle", ["an open menu", "a held key"])
def test_no_key_is_sent_that_would_go_astray(assistant, mailer, desktop, monkeypatch, obstacle):
    monkeypatch.setattr("yologate.features.desktop.input.ANSWER_SECONDS", 0.2)
    desktop.focus(mailer.window)
    if obstacle == "an open menu":
        root = desktop.display.screen().root
        assert root.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime) == X.GrabSuccess
    else:
        desktop.run("xdotool", "keydown", "ctrl")
    try:
        assistant.do(step("press", "Mailer", control="To", keys="q"))
    finally:
        desktop.display.ungrab_keyboard(X.CurrentTime)
        desktop.display.sync()
        desktop.run("xdotool", "keyup", "ctrl")
    assert assistant.chat.statuses == ["failed"]
    assert ("menu" if obstacle == "an open menu" else "held down") in assistant.outputs[0]
