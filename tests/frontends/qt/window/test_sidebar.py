from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from yologate.protocol import commands

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def add(user, *titles):
    for title in titles:
        user.send(commands.Rename(user.send(commands.Open()).id, title))


def test_new_makes_one_unless_the_open_one_is_blank(user):
    user.press(Key.Key_N, CTRL)
    user.say_and_wait("first task")
    assert user.window.conversation == "one"
    user.press(Key.Key_N, CTRL)
    user.until(lambda: user.window.conversation != "one")
    assert user.titles() == ["New conversation", "first task"]
    user.press(Key.Key_PageDown, CTRL)
    user.say_and_wait("more")
    assert user.titles() == ["first task", "New conversation"]


def test_search_then_enter_opens_the_match(user):
    add(user, "Apples", "Pears")
    user.press(Key.Key_F, CTRL)
    user.type("appl")
    user.until(lambda: user.titles() == ["Apples"])
    user.press(Key.Key_Return)
    user.sees("Apples", user.window.chat.header)
    user.press(Key.Key_F, CTRL)
    user.type("zzz")
    user.sees("No conversation has that")


def test_rename_and_remove_by_keyboard(user):
    view = user.window.sidebar.view
    user.until(user.titles)
    view.setFocus()
    user.press(Key.Key_F2)
    assert isinstance(user.window.focusWidget(), QLineEdit)
    user.say("<i>Mine</i>")
    user.until(lambda: user.titles() == ["<i>Mine</i>"])
    user.press(Key.Key_Delete)
    user.sees("Remove “<i>Mine</i>”")
    user.press(Key.Key_Return)
    assert [each.id for each in user.send(commands.ListConversations())] == ["one"]
    user.press(Key.Key_Delete)
    user.click("Remove")
    user.until(lambda: user.window.conversation not in ("", "one"))
    assert [each.id for each in user.send(commands.ListConversations())] == [user.window.conversation]


def test_more_come_on_scroll(model, newcomer):
    for number in range(130):
        newcomer.send(commands.Open(f"c{number}"))
    newcomer.open("c129")
    assert newcomer.until(lambda: len(newcomer.titles())) == 100
    newcomer.window.sidebar.view.scrollToBottom()
    newcomer.until(lambda: len(newcomer.titles()) > 100)
    assert newcomer.window.sidebar.conversations.ids == [f"c{number}" for number in reversed(range(130))]
