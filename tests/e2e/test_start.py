"""What the app has loaded once it has started. Every module here would be paid for at each launch, and all day."""

import os
import subprocess
import sys
import time

import pytest

from tests.support.chat import Chat
from tests.support.desktop import HEIGHT, WIDTH, Desktop, Window
from tests.support.programs import until
from tests.support.terminal import COMMAND
from yologate.config.settings_file import save_settings
from yologate.frontends.qt.theme import DARK
from yologate.protocol.commands import AllSafe, Say
from yologate.protocol.settings import Settings
from yologate.runtime.thread import RuntimeThread
from yologate.undo.store import clear_stages

# The real entry point, which lists what it had loaded when it ends.
TELLING = """
import atexit, sys
from yologate.__main__ import main
before = set(sys.modules)
atexit.register(lambda: print("\\nloaded", *sys.modules.keys() - before))
main()
"""
BASIC = {"yologate", "msgspec", "platformdirs", "typing_extensions"}
FOR_THE_TRAY = {"click", "PySide6", "shiboken6", "shibokensupport", "signature_bootstrap", "psutil", "Xlib", "six"}
FOR_WORK = ("yologate.tools", "yologate.policy.shell", "yologate.policy.changes", "yologate.conversation.session")


def modules(output):
    return set(output.rpartition("\nloaded")[2].split())


def libraries(loaded):
    return {name.partition(".")[0] for name in loaded if not name.startswith("_")} - sys.stdlib_module_names


def test_the_tray_starts_with_no_heavy_library_no_window_and_no_tools(model, workspace):
    runtime = RuntimeThread()
    chat = Chat(runtime, workspace.root)
    chat.say("/yolo")
    chat.say("!touch new.txt")
    runtime.close()
    # The stand-ins for predicted files last until their process ends, and this one goes on.
    clear_stages(workspace.state)
    with Desktop() as desktop:
        command, environment = [sys.executable, "-c", TELLING, "--hidden"], os.environ | desktop.environment
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as app:
            try:
                desktop.tray_icon()
                assert subprocess.run(command, env=environment, capture_output=True).returncode == 0
            finally:
                app.terminate()
            loaded = modules(app.stdout.read())
    assert BASIC - {"typing_extensions"} <= libraries(loaded) <= BASIC | FOR_THE_TRAY
    unwanted = (*FOR_WORK, "yologate.frontends.qt.window", "yologate.undo.journal")
    assert [name for name in loaded if name.startswith(unwanted)] == []


def test_the_first_tooltip_has_the_theme(model):
    save_settings(Settings(theme="dark"))
    with Desktop() as desktop, subprocess.Popen([*COMMAND, "--hidden"], env=os.environ | desktop.environment) as app:
        try:
            icon = desktop.tray_icon()

            def hover():
                for step in (1, 2):
                    desktop.run("xdotool", "mousemove", str(icon.x + step * 4), str(icon.y + step * 4))
                return DARK.card in desktop.colours(Window(0, "", "", 0, 0, WIDTH, HEIGHT))

            until(hover, "a dark tooltip", pause=lambda _: time.sleep(1))
        finally:
            app.terminate()


@pytest.mark.parametrize("command", ["status --json", "safe", "check phrase yes"])
def test_a_short_command_loads_no_runtime(command):
    loaded = modules(subprocess.check_output([sys.executable, "-c", TELLING, *command.split()], text=True))
    assert {"click"} <= libraries(loaded) <= BASIC | {"click"}
    assert [name for name in loaded if name.startswith(("asyncio", "yologate.runtime.core", *FOR_WORK))] == []


def test_the_hotkey_does_not_overtake_a_yolo_that_waits_for_the_loading(link, workspace):
    link.core.store.conversations.add("main", str(workspace.root))
    for sent in [link.send(Say("main", "/yolo")), link.send(AllSafe("hotkey"))]:
        sent.result()
    assert not link.core.store.conversations.get("main").yolo
    assert [entry.summary for entry in link.core.store.log.page("main", None, 9).entries] == ["safe", "yolo"]


def test_preparing_for_a_turn_loads_the_sdk_and_asks_the_model_nothing(model):
    code = (
        "import sys, yologate.features.registry; from yologate.protocol.commands import Prepare\n"
        "from yologate.runtime.thread import RuntimeThread\n"
        "runtime = RuntimeThread(); runtime.send(Prepare()).result(); runtime.close(); print('\\nloaded', *sys.modules)"
    )
    assert {"openai", "httpcore2"} <= modules(subprocess.check_output([sys.executable, "-c", code], text=True))
    assert model.heard == []
