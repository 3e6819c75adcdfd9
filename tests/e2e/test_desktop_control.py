"""The real app operates a real application, and the user answers in its dialog with real clicks and keys."""

import contextlib
import dataclasses
import subprocess

import pytest

from tests.e2e.test_desktop import DIALOG, App
from tests.support.desktop import Desktop, require_programs
from tests.support.model_server import calls, says
from tests.support.operating import running, step
from yologate.config.settings_file import save_settings
from yologate.features.desktop.image_masking import MARK
from yologate.features.desktop.settings import DesktopSettings
from yologate.frontends.qt.theme import LIGHT
from yologate.protocol.settings import Settings


@pytest.fixture
def app(model, workspace):
    require_programs({"zenity": "zenity", "xterm": "xterm"})
    save_settings(Settings().including(DesktopSettings(True)))
    with Desktop() as desktop, contextlib.ExitStack() as stack:
        desktop.start_accessibility()
        yield App(desktop, workspace.root, stack).launch()


def test_send_is_held_with_its_picture_and_the_hotkey_stops_the_typing(app, model, tmp_path):
    desktop, chat = app.desktop, app.chat("work")

    def allow(ask):
        # A dialog that came up after the answer would take the keyboard, and so stop the step.
        app.dialog()
        chat.send(type="answer", id=ask["id"], approve=True)

    chat.say("/yolo")
    messenger = ("zenity", "--entry", "--title=Team chat", "--text=Message", "--ok-label=Send")
    with running(desktop, "Team chat", *messenger, stdout=subprocess.PIPE) as (process, _):
        own = [step("click", it.id, x=5, y=5) for it in (app.window, desktop.tray_icon())]
        steps = [step("type", "zenity", control="Message", text="보고서 완료"), step("click", "zenity", control="Send")]
        model.script(*map(calls, own), calls(*steps), says("Sent."))
        allow(chat.say("Tell the team"))
        assert chat.next("ask", "idle")["kinds"] == ["message"]
        desktop.until(lambda: any(MARK in desktop.colours(it) for it in desktop.windows(DIALOG)), "the picture")
        dialog = app.dialog()
        assert process.poll() is None
        corner = dataclasses.replace(
            dialog, x=dialog.x + dialog.width - 40, y=dialog.y + dialog.height - 40, width=8, height=8
        )
        desktop.until(lambda: LIGHT.danger in desktop.colours(corner), "Allow to arm")
        desktop.click(corner)
        chat.next("idle")
        assert chat.results() == ["refused", "failed", "ok", "ok"]
        assert process.stdout.readline().decode() == "보고서 완료\n"

    typed = tmp_path / "typed"
    with running(desktop, "Shell", "xterm", "-T", "Shell", "-e", "sh", "-c", f"stty -icanon; cat > {typed}"):
        desktop.until(typed.exists)
        model.script(calls(step("type", "xterm", text="ab" * 10_000)), says("Stopped."))
        allow(chat.say("Type"))
        allow(chat.next("ask"))
        desktop.until(typed.read_text)
        desktop.press("ctrl+alt+shift+s")
        chat.next("idle")
        assert "The hotkey stopped desktop control" in model.requests[-1]["messages"][-1]["content"]
        assert not any(desktop.display.query_keymap())
