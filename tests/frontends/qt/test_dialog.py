import pytest
from PySide6.QtWidgets import QLineEdit

from tests.frontends.qt.requests import deletion, edit, request
from yologate.frontends.qt.request_dialog import RequestDialog
from yologate.frontends.qt.widgets.text_block import TextBlock
from yologate.protocol.commands import Answer

FOR_EVER = 10**8
REFUSED = Answer("r1", False, via="dialog")


@pytest.fixture
def pop(qtbot, desktop):
    def pop(ask):
        dialog = RequestDialog(ask)
        answers = []
        dialog.view.answered.connect(answers.append)
        qtbot.addWidget(dialog)
        with qtbot.waitActive(dialog):
            dialog.present()
        return dialog, answers

    return pop


def really_click(desktop, widget):
    desktop.click_at(*widget.mapToGlobal(widget.rect().center()).toTuple())


def test_typing_and_clicking_as_it_opens_or_comes_back_allows_nothing(pop, desktop, qtbot, quick, monkeypatch):
    # The second lasts until the test ends it, however slow the machine.
    monkeypatch.setattr("yologate.frontends.qt.arming.ARMING_MS", FOR_EVER)
    editor = QLineEdit()
    editor.setWindowTitle("editor")
    qtbot.addWidget(editor)
    editor.show()
    desktop.focus(desktop.window("editor"))
    dialog, answers = pop(request(deletion()))
    allow, arming = dialog.view.allow, dialog.view._arming
    for _ in ("as it opens", "as it comes back"):
        qtbot.waitUntil(dialog.view.refuse.isEnabled)
        desktop.press("Return", "space", "y", "alt+y", "alt+d")
        really_click(desktop, allow)
        # Input arrives in order, so all of that has once this has.
        really_click(desktop, dialog.view.reason)
        qtbot.waitUntil(dialog.view.reason.hasFocus)
        assert arming.isActive()
        arming.setInterval(0)
        qtbot.waitUntil(allow.isEnabled)
        arming.setInterval(FOR_EVER)
        assert answers == []
        assert dialog.view.calls[0].tick.isChecked()
        assert dialog.view.reason.text() == ""
        allow.setFocus()
        desktop.focus(desktop.window("editor"))
        qtbot.waitUntil(lambda: not allow.isEnabled())
        assert not arming.isActive()
        desktop.focus(desktop.window("needs your answer"))
        qtbot.waitUntil(dialog.isActiveWindow)


def test_a_click_in_the_first_second_allows_nothing_though_the_app_stalls_past_it(
    pop, desktop, qtbot, quick, monkeypatch
):
    monkeypatch.setattr("yologate.frontends.qt.arming.ARMING_MS", FOR_EVER)
    dialog, answers = pop(request(deletion()))
    qtbot.waitUntil(dialog.view.refuse.isEnabled)
    # No events are handled from here until both the click and the timer are waiting.
    really_click(desktop, dialog.view.allow)
    really_click(desktop, dialog.view.reason)
    dialog.view._arming.setInterval(0)
    qtbot.waitUntil(lambda: dialog.view.reason.hasFocus() and dialog.view.allow.isEnabled())
    assert answers == []


def test_by_keyboard_enter_never_allows_and_space_does(pop, desktop, qtbot, quick):
    dialog, answers = pop(request(deletion()))
    qtbot.waitUntil(dialog.view.allow.isEnabled)
    desktop.press("Return", "shift+Tab")
    qtbot.waitUntil(dialog.view.allow.hasFocus)
    desktop.press("Return", "shift+Tab")
    qtbot.waitUntil(dialog.view.refuse.hasFocus)
    assert answers == []
    desktop.press("Tab", "space")
    qtbot.waitUntil(lambda: answers == [Answer("r1", True, via="dialog")])


@pytest.mark.parametrize("keys", ["Escape", "alt+F4"])
def test_escape_and_closing_refuse(pop, desktop, qtbot, keys):
    _, answers = pop(request(deletion()))
    desktop.press(keys)
    qtbot.waitUntil(lambda: answers == [REFUSED])


def test_unfolded_details_get_room_and_their_place_in_the_tab_order(pop, qtbot):
    dialog, _ = pop(request(*(edit(f"e{number}") for number in range(3)), deletion(count=1)))
    height, first = dialog.height(), dialog.view.calls[0]
    first.fold.setFocus()
    first.fold.click()
    qtbot.waitUntil(lambda: dialog.height() > height)
    dialog.focusNextChild()
    assert first.findChild(TextBlock).hasFocus()
