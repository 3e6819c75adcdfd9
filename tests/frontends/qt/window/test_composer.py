import threading

import pytest
from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QFont, QFontInfo, QInputMethodEvent

from tests.support.model_server import held, says
from yologate.frontends.qt.translator import CHINESE_FONT
from yologate.protocol import commands, events

Key = Qt.Key


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("yologate.frontends.qt.ime_composition.KEY_DELAY_MS", 10**8)


def compose(box, preedit, commit=""):
    event = QInputMethodEvent(preedit, [])
    event.setCommitString(commit)
    QCoreApplication.sendEvent(box, event)


def said(user):
    return [event.text for event in user.events(events.Said)]


def test_enter_sends_and_shift_enter_breaks_the_line(user):
    user.say("  ")
    user.window.chat.composer.box.clear()
    user.type("<b>one</b>")
    user.press(Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    user.say_and_wait("**two**")
    assert said(user) == ["<b>one</b>\n**two**"]
    user.sees("<b>one</b>\n**two**", user.window.chat.transcript)
    assert user.window.chat.composer.box.toPlainText() == ""


def test_enter_does_not_send_during_a_composition(user):
    box = user.window.chat.composer.box
    compose(box, "ㄴ", commit="안")
    compose(box, "녕")
    user.press(Key.Key_Return)
    assert box.toPlainText() == "안"
    compose(box, "", commit="녕")
    user.say_and_wait("")
    assert said(user) == ["안녕"]


def test_the_enter_or_escape_that_follows_a_korean_syllable_only_ends_it(user, model):
    model.script(held(says("never"), threading.Event(), text="Thinking it over"))
    user.say("go")
    user.sees("Thinking it over")
    box = user.window.chat.composer.box
    for key in (Key.Key_Return, Key.Key_Escape):
        compose(box, "가")
        compose(box, "")
        compose(box, "", commit="가")
        user.press(key)
    user.say("!")
    assert user.until(lambda: said(user)[1:]) == ["가가!"]
    assert not user.events(events.Idle)


def test_a_space_that_overtakes_its_syllable_lands_after_it(user):
    box = user.window.chat.composer.box
    compose(box, "가")
    user.press(Key.Key_Space)
    compose(box, "", commit="가")
    assert box.toPlainText() == "가 "


@pytest.mark.parametrize(("composed", "kept"), [("가", "가"), ("你好", "你好"), ("ni hao", "")])
def test_what_the_input_method_drops_as_the_box_is_left_is_kept_if_it_is_text(user, composed, kept):
    box = user.window.chat.composer.box
    compose(box, composed)
    compose(box, "")
    box.clearFocus()
    assert box.toPlainText() == kept


def test_sending_and_escape_work_during_a_turn(user, model):
    model.script(held(says("never"), threading.Event(), text="Thinking it over"))
    user.say("go")
    user.sees("Thinking it over")
    user.say("and this too")
    user.sees("and this too", user.window.chat.transcript)
    stop = user.named("Stop")
    user.press(Key.Key_Escape)
    user.until(stop.isHidden)
    assert "never" not in user.text()


def test_each_conversation_keeps_its_draft(user):
    box = user.window.chat.composer.box
    user.send(commands.Open("two"))
    user.type("first")
    user.open("two")
    assert box.toPlainText() == ""
    user.type("second")
    user.open("one")
    assert box.toPlainText() == "first"
    user.open("two")
    assert box.toPlainText() == "second"


def test_a_message_that_fails_comes_back(user):
    user.link.close()
    user.say("precious words")
    user.sees("Your message was not sent")
    assert user.window.chat.composer.box.toPlainText() == "precious words"


def test_hints_complete_a_command_and_never_send_a_guess(user):
    user.type("/u")
    user.sees("the latest turn")
    user.press(Key.Key_Down)
    user.press(Key.Key_Return)
    assert user.window.chat.composer.box.toPlainText() == "/undo turn"
    user.say_and_wait("")
    assert said(user) == ["/undo turn"]
    user.type("!")
    user.sees("runs as a shell command")


def test_typing_after_a_click_in_the_transcript_is_not_lost(user):
    user.say_and_wait("hello")
    user.named("The assistant's reply").setFocus()
    user.type("x")
    assert user.window.focusWidget().toPlainText() == "x"


def test_hints_that_a_low_window_has_no_room_for_come_into_view(user):
    user.window.resize(user.window.minimumSize())
    user.until(user.window.sidebar.isHidden)
    user.type("/")
    user.named("/yolo: ")
    assert "/help" not in user.text(user.window.chat.composer)
    user.press(Key.Key_Up)
    assert user.named("/help: ").isChecked()


@pytest.mark.parametrize("line", ["hello", "你好", "안녕"])
def test_the_box_grows_to_show_every_line_in_a_taller_script(user, line):
    box = user.window.chat.composer.box
    box.setFont(QFont([QFontInfo(box.font()).family(), CHINESE_FONT]))
    box.put("\n".join([line] * 6))
    last = box.blockBoundingGeometry(box.document().lastBlock()).translated(box.contentOffset())
    assert box.firstVisibleBlock().blockNumber() == 0
    assert last.bottom() <= box.viewport().height()
