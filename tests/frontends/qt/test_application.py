"""The tray, the dialog queue and the hotkey together, on the real runtime."""

import contextlib
import threading

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit, QSystemTrayIcon

from tests.support.backends import on_backend
from tests.support.model_server import calls, held, says
from tests.support.review import ask_to_delete
from tests.support.servers import SERVER, write_server
from yologate.config.settings_file import settings_file
from yologate.frontends.qt.application import TrayApp
from yologate.frontends.qt.theme import DARK, colours
from yologate.frontends.qt.tray_status import RECENT
from yologate.platform.hotkey.hotkey import Hotkey
from yologate.protocol.commands import (
    Answer,
    AnswerParked,
    GetOverview,
    GetSettings,
    Open,
    RemoveConversation,
    Rename,
    SaveSettings,
    Say,
    SetMode,
)

DIALOG = "needs your answer"


@pytest.fixture
def do(model, link):
    return lambda command: link.send(command).result(20)


@pytest.fixture
def start(qapp, desktop, model, link):
    with contextlib.ExitStack() as stack:

        def start(go_safe=print):
            app = TrayApp(qapp, link, go_safe)
            stack.callback(app.close)
            return app

        yield start


@pytest.fixture
def converse(do, workspace):
    def converse(id, title=""):
        do(Open(id, str(workspace.root)))
        do(Rename(id, title or id))

    return converse


def items(menu):
    return {action.text(): action for action in menu.actions() if action.text()}


def choose(app, desktop, *path):
    """Real clicks, from the icon down."""
    desktop.until(lambda: path[0] in items(app.tray.menu), path[0])
    desktop.click(desktop.tray_icon(), button=3)
    menu = app.tray.menu
    for text in path:
        desktop.until(menu.isVisible)
        action = items(menu)[text]
        desktop.click_at(*menu.mapToGlobal(menu.actionGeometry(action).center()).toTuple())
        menu = action.menu()
    desktop.until(lambda: not app.tray.menu.isVisible())


def test_no_icon_is_shown_before_the_mode_is_known(start, converse, do, desktop):
    converse("one")
    do(SetMode("one", True))
    app = start()
    assert app.tray.icon is None
    desktop.until(lambda: app.tray.icon)
    assert app.tray.state == "yolo"


def test_the_icon_and_its_words_follow_the_runtime(start, converse, do, desktop):
    converse("old", "<b>R&D</b>")
    do(SetMode("old", True, seconds=1800))
    for number in range(RECENT + 2):
        converse(f"newer {number}")
    app = start()
    desktop.until(lambda: app.tray.state == "yolo")
    assert app.tray.icon.toolTip() == "Yologate\nYolo is on in 1 conversation\n• ‹b›R&D‹/b› (30 min left)"
    assert desktop.until(lambda: items(app.tray.menu).get("<b>R&&D</b> (30 min left)")).isChecked()
    do(RemoveConversation("old"))
    desktop.until(lambda: app.tray.state == "safe")
    desktop.until(lambda: "<b>R&&D</b> (30 min left)" not in items(app.tray.menu))
    assert "newer 0" not in items(app.tray.menu)
    do(SetMode("newer 0", True, for_task=True))
    desktop.until(lambda: "newer 0 (for this task)" in app.tray.icon.toolTip())


def test_the_time_left_counts_down_with_no_event(start, converse, do, desktop):
    converse("one")
    app = start()
    desktop.until(lambda: "one" in items(app.tray.menu))
    do(SetMode("one", True, seconds=60.3))
    desktop.until(lambda: "one (1 min left)" in app.tray.icon.toolTip())
    assert not app.tray._next_minute.isActive()


def test_the_menu_sets_the_mode_of_one_conversation(start, converse, do, desktop):
    converse("one")
    converse("two")
    app = start()
    choose(app, desktop, "one")
    desktop.until(lambda: items(app.tray.menu)["one"].isChecked())
    assert (do(Open("one")).yolo, do(Open("two")).yolo) == (True, False)
    choose(app, desktop, "one")
    desktop.until(lambda: app.tray.state == "safe")
    choose(app, desktop, "Yolo for 30 minutes", "one")
    desktop.until(lambda: "one (30 min left)" in items(app.tray.menu))
    choose(app, desktop, "Yolo for this task", "two")
    desktop.until(lambda: "two (for this task)" in items(app.tray.menu))
    choose(app, desktop, "All back to safe (Ctrl+Alt+Shift+S)")
    assert desktop.notification("All back in safe mode").body == "2 conversations left yolo."
    assert app.tray.state == "safe"


def test_a_click_that_fails_leaves_the_tick_and_says_why(start, converse, do, desktop):
    converse("one")
    app = start()
    toggle = desktop.until(lambda: items(app.tray.menu).get("one"))
    do(RemoveConversation("one"))
    toggle.trigger()
    assert not toggle.isChecked()
    desktop.notification("That did not work")
    assert app.tray.state == "safe"


def test_stop_ends_the_turn(start, converse, do, desktop, model):
    converse("one")
    app, release = start(), threading.Event()
    model.script(held(says("late"), release))
    do(Say("one", "Think"))
    desktop.until(lambda: items(app.tray.menu)["Stop all work"].isEnabled())
    choose(app, desktop, "Stop all work")
    desktop.until(lambda: not do(Open("one")).busy)
    release.set()


def test_dialogs_come_one_at_a_time_and_go_when_answered_anywhere(start, converse, do, desktop, workspace, quick):
    app = None
    for name in ("a", "b", "c"):
        (workspace.root / name).write_text("mine")
        converse(name)
        do(Say(name, f"!rm {name}"))
        # The first was waiting before the tray joined.
        app = app or (desktop.until(lambda: do(GetOverview()).pending) and start())
        desktop.until(lambda name=name: name in [ask.conversation for ask in do(GetOverview()).pending])
    desktop.until(lambda: app.dialog and app.dialog.waiting.text() == "2 more waiting")
    assert (app.tray.state, app.dialog.view.ask.conversation) == ("waiting", "a")
    do(Answer(app.dialog.view.ask.id, approve=False))
    desktop.until(lambda: app.dialog.view.ask.conversation == "b" and app.dialog.view.allow.isEnabled())
    assert len(desktop.windows(DIALOG)) == 1
    app.dialog.view.allow.click()
    desktop.until(lambda: app.dialog.view.ask.conversation == "c" and app.dialog.isActiveWindow())
    assert not app.dialog.waiting.isVisible()
    desktop.press("Escape")
    desktop.until(lambda: app.tray.state == "safe" and not any(do(Open(name)).busy for name in "abc"))
    assert not desktop.windows(DIALOG)
    assert sorted(file.name for file in workspace.root.iterdir()) == ["a", "c"]


def test_a_routine_request_notifies_only_while_its_chat_is_not_showing(start, converse, do, desktop, model):
    converse("one")
    converse("two")
    app = start()
    model.script(*(calls(("write_file", {"path": name, "content": "new"})) for name in ("a.txt", "b.txt")))
    desktop.run("dunstctl", "close-all")
    do(Say("one", "Write"))
    assert desktop.notification("a.txt").body == "“one” is waiting for your answer."
    assert app.window is None
    desktop.click(desktop.window("Dunst"))
    desktop.until(lambda: app.window and app.window.is_showing("one"))
    do(Say("one", "yes"))
    desktop.until(lambda: any("b.txt" in text for text in items(app.tray.menu)))
    assert len(desktop.notifications()) == 1
    assert not desktop.windows(DIALOG)


def test_parking_closes_the_dialog_and_leaves_a_count_and_one_notification(start, chat, model, desktop, quick):
    app = start()
    desktop.run("dunstctl", "close-all")
    asks = []
    for name in ("a.txt", "b.txt"):
        asks.append(ask_to_delete(chat, model, name))
        desktop.until(lambda: app.dialog and app.dialog.view.later.isEnabled())
        app.dialog.view.later.click()
        desktop.notification(f"Parked: Delete {name}")
        assert chat.settle() is None
    desktop.until(lambda: "2 requests are parked" in app.tray.icon.toolTip())
    assert (app.tray.state, desktop.windows(DIALOG)) == ("parked-yolo", [])
    assert desktop.run("dunstctl", "count", "displayed").strip() == "1"
    desktop.click(desktop.window("Dunst"))
    desktop.until(lambda: app.window and app.window.page == "review" and app.window.isVisible())
    app.window.present(chat.id)
    chat.send(SetMode(chat.id, False))
    desktop.until(lambda: app.tray.state == "parked" and app.window.page == "chat")
    app.window.hide()
    choose(app, desktop, "2 requests are parked")
    assert (app.window.page, app.window.isVisible()) == ("review", True)
    chat.send(AnswerParked([ask.id for ask in asks], False))
    desktop.until(lambda: app.tray.state == "safe" and "2 requests are parked" not in items(app.tray.menu))


def test_a_click_on_the_icon_opens_the_window_and_changes_no_mode(start, converse, do, desktop):
    converse("one")
    app = start()
    desktop.click(desktop.tray_icon())
    desktop.until(lambda: app.window and app.window.isVisible())
    assert not do(Open("one")).yolo


def test_new_settings_take_hold_and_a_hotkey_in_use_is_reported(start, do, desktop):
    states, pressed = [], threading.Event()
    other = Hotkey(print, states.append)
    other.take("Ctrl+Alt+Shift+S")
    try:
        desktop.until(lambda: states)
        app = start(pressed.set)
        assert "yologate safe" in desktop.notification("The hotkey does not work").body
    finally:
        other.release()
    assert app.tray.state == "wrong"
    do(SaveSettings(replace(do(GetSettings()), hotkey="Ctrl+F9", theme="dark")))
    desktop.until(lambda: app.tray.state == "safe")
    assert colours() is DARK
    desktop.press("ctrl+F9")
    assert pressed.wait(20)


def test_broken_settings_are_reported_and_leave_the_default_hotkey(start, desktop):
    settings_file().write_text("hotkey = ")
    pressed = threading.Event()
    app = start(pressed.set)
    desktop.until(lambda: app.tray.state == "wrong" and app._hotkey_state.keys)
    desktop.press("ctrl+alt+shift+s")
    assert pressed.wait(20)


def test_a_hidden_start_opens_the_window_once_no_tray_has_turned_up(start, desktop, monkeypatch):
    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda: False)
    monkeypatch.setattr("yologate.frontends.qt.tray.RETRY_DELAYS_MS", (1, 1))
    app = start()
    assert app.window is None
    desktop.until(lambda: app.window and app.window.isVisible())


def test_the_menu_and_qts_own_words_follow_the_language_at_once(start, do, desktop):
    app, box = start(), QLineEdit()
    for language, quit, paste in (("ko", "종료", "붙여넣기"), ("zh", "退出", "粘贴"), ("en", "Quit", "&Paste")):
        do(SaveSettings(replace(do(GetSettings()), language=language)))
        desktop.until(lambda quit=quit: quit in items(app.tray.menu), quit)
        desktop.until(lambda paste=paste: paste in "".join(items(box.createStandardContextMenu())), paste)


@on_backend("snapshot")
def test_quit_asks_first_while_a_command_runs_in_the_background(backend, start, converse, do, desktop, workspace):
    write_server(workspace.root)
    converse("one")
    app, finished = start(), []
    app.finished.connect(lambda: finished.append(True))
    do(SetMode("one", True))
    do(Say("one", f"!{SERVER} &"))
    desktop.until(lambda: any(it.ports for it in do(GetOverview()).background))
    [server] = do(GetOverview()).background
    desktop.until(lambda: (item := items(app.tray.menu).get("Stop all work")) and item.isEnabled())
    for button in ("keep", "quit"):
        # A click could open the menu just as the dialog gives up the focus, which closes it again.
        items(app.tray.menu)["Quit"].trigger()
        assert f"{SERVER} & (port {server.ports[0]})" in app.quit_dialog.accessibleDescription()
        assert (finished, items(app.tray.menu)["Stop all work"].isEnabled()) == ([], True)
        getattr(app.quit_dialog, button).click()
    desktop.until(lambda: finished)
