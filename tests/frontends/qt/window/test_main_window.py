from PySide6.QtCore import Qt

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
