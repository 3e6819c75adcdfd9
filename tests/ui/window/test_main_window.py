from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLabel, QWidget

from tests.support.model_server import calls, says
from yologate.protocol import commands

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def test_it_shows_a_conversation_only_while_that_is_in_sight(user):
    window = user.window
    assert (window.is_showing("one"), window.is_showing("two")) == (True, False)
    user.click("Settings")
    assert not window.is_showing("one")
    user.open("one")
    window.close()
    assert not window.is_showing("one")
    assert not window.is_showing("")


def test_problems_stay_in_a_banner_until_they_are_gone(model, newcomer):
    newcomer.window.set_problems(["The hotkey is <b>taken</b>."])
    newcomer.open().sees("The hotkey is <b>taken</b>.")
    newcomer.window.set_problems([])
    assert "taken" not in newcomer.text()


def test_when_narrow_the_list_and_the_chat_take_turns(user):
    window = user.window
    window.resize(window.minimumSize())
    user.until(window.sidebar.isHidden)
    user.send(commands.SetMode("one", yolo=True, for_task=True))
    user.named("Yolo · this task")
    assert window.chat.minimumSizeHint().width() <= window.width()
    user.press(Key.Key_B, CTRL)
    assert (window.sidebar.isVisible(), window.is_showing("one")) == (True, False)
    user.press(Key.Key_Return)
    assert (window.sidebar.isVisible(), window.is_showing("one")) == (False, True)


def tab_stops(user):
    stops = []
    while (focused := user.window.focusWidget()) not in stops[1:]:
        stops.append(focused)
        user.press(Key.Key_Tab)
    return stops[1:]


def test_every_page_works_by_keyboard_has_names_and_rests_when_idle(user, model):
    model.script(calls(("write_file", {"path": "a.txt", "content": "x"})), says("```\ncode\n```\nThe end."))
    user.send(commands.SetMode("one", yolo=True))
    user.say_and_wait("go")
    for key, sign in ((None, "The end."), (Key.Key_T, "Undo takes"), (Key.Key_L, "saved"), (Key.Key_Comma, "Keyring")):
        if key:
            user.press(key, CTRL)
        user.sees(sign)
        user.until(lambda: not any(timer.isActive() for timer in user.window.findChildren(QTimer)))
        stops = tab_stops(user)
        assert [stop for stop in stops if not stop.accessibleName()] == []
        usable = [it for it in user.shown(QWidget) if it.focusPolicy() & Qt.FocusPolicy.TabFocus and it.isEnabled()]
        assert [it.accessibleName() for it in usable if it not in stops and not it.focusProxy()] == []
        assert {label.textFormat() for label in user.shown(QLabel)} == {Qt.TextFormat.PlainText}
