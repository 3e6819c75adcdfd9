"""Walks every page and dialog, in every language, for what a keyboard, a screen reader or a small screen would miss."""

import time

import pytest
from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QKeySequenceEdit,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QTextEdit,
    QWidget,
)

from tests.frontends.qt.requests import deletion, edit, form, message, request
from tests.support.chat import Chat
from tests.support.model_server import calls, says
from tests.support.review import ask_to_delete_scratch, park
from yologate.config.settings_file import save_settings
from yologate.frontends.qt.request_dialog import RequestDialog
from yologate.frontends.qt.request_view import NARROWEST, RequestView
from yologate.protocol import commands, events
from yologate.protocol.settings import ModelSettings, Settings
from yologate.text.translation import LANGUAGES, choose_language, tr

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
# What lies inside one of these, such as the button that clears a box, is worked through it.
FIELDS = (QLineEdit, QComboBox, QAbstractSpinBox, QKeySequenceEdit)
CONTROLS = (*FIELDS, QAbstractButton, QAbstractItemView, QTextEdit, QPlainTextEdit)


@pytest.fixture(params=LANGUAGES, autouse=True)
def language(request, home):
    save_settings(Settings(language=request.param))
    choose_language(request.param)


def name_of(widget):
    """As a screen reader says it."""
    return widget.accessibleName() or (widget.text() if isinstance(widget, QAbstractButton) else "")


def tab_stops(qtbot, window, key):
    stops = []
    while (focused := window.focusWidget()) not in stops[1:]:
        stops.append(focused)
        qtbot.keyClick(focused, key)
    return stops[1:]


def check(qtbot, window):
    def shown(kind):
        return [it for it in window.findChildren(kind) if it.isVisible()]

    def is_control(it):
        is_wanted = isinstance(it, CONTROLS) or (it.focusPolicy() & Qt.FocusPolicy.TabFocus and not it.focusProxy())
        return is_wanted and it.isEnabled() and not isinstance(it.parent(), FIELDS)

    # Layouts follow a change by posted events.
    QCoreApplication.processEvents()
    for key in (Key.Key_Tab, Key.Key_Backtab):
        controls = list(filter(is_control, shown(QWidget)))
        assert controls
        assert [it for it in controls if not name_of(it)] == []
        names = {it: name_of(it) for it in controls}
        stops = tab_stops(qtbot, window, key)
        assert [name for it, name in names.items() if it not in stops and it.focusProxy() not in stops] == []
    assert {label.textFormat() for label in shown(QLabel)} == {Qt.TextFormat.PlainText}
    assert [it.text() for it in shown(QPushButton) if it.text() and it.width() < it.sizeHint().width()] == []
    assert [it for it in shown(QScrollArea) if it.widget() and it.widget().width() > it.viewport().width()] == []


def check_at_rest(user):
    user.rest()
    check(user.qtbot, user.window)


def shrink(user):
    user.window.resize(user.window.minimumSize())
    user.until(user.window.sidebar.isHidden)


def test_setting_up(newcomer):
    newcomer.open().sees(tr("Welcome to Yologate"))
    newcomer.window.resize(newcomer.window.minimumSize())
    newcomer.named(tr("Download and use"))
    for way in ("Running here", "With a key", "Download"):
        newcomer.click(tr(way))
        check_at_rest(newcomer)
    newcomer.click(tr("Go on without a model, and run !commands"))
    newcomer.named(tr("Set one up"))
    check_at_rest(newcomer)


def test_the_chat_the_timeline_the_log_and_the_settings(user, model):
    model.script(calls(("write_file", {"path": "a.txt", "content": "x"})), says("```\ncode\n```\nThe end."))
    user.send(commands.SetMode("one", yolo=True))
    user.say_and_wait("go")
    user.click(tr("Show the details"))
    pages = {None: "The end.", Key.Key_T: "a.txt", Key.Key_L: "write_file", Key.Key_Comma: tr("Keyring")}
    for key, sign in pages.items():
        if key:
            user.press(key, CTRL)
        user.sees(sign)
        check_at_rest(user)
    shrink(user)
    check_at_rest(user)


def test_the_rows_of_a_turn_in_a_narrow_window(user):
    shrink(user)
    user.send(commands.ChooseModel("one", effort="none"))
    usage = events.Usage(4000, 3000, 200, "scripted", 9000, 10_000, 0.01, 12_300, 0.04)
    user.happen(events.Reasoning("Why"), events.Error("Down", retry=True), events.Recap("Nothing"), usage)
    user.named(tr("Retry"))
    check_at_rest(user)


def test_the_saved_models(user, model):
    for name in ("a-maker/a-model-with-a-very-long-name-indeed-20270101", "short"):
        user.send(commands.UseModel(ModelSettings("openai", name, model.url), as_default=False))
    user.send(commands.SetFallbackModel("short"))
    user.press(Key.Key_Comma, CTRL)
    shrink(user)
    user.click(tr("Models"))
    user.click(tr("Remove {name}", name="short"))
    check_at_rest(user)
    user.click(tr("Add a model…"))
    user.named(tr("Address"))
    check_at_rest(user)


def test_a_request_in_the_chat(user, model, quick):
    model.script(calls(("write_file", {"path": "a.txt", "content": "x"})))
    user.say("go")
    user.until(lambda: [view for view in user.shown(RequestView) if view.allow.isEnabled()])
    check(user.qtbot, user.window)


def test_the_review_and_a_standing_permission(user, model, workspace, quick):
    chat = Chat(user.link, workspace.root, "one")
    park(chat, model, "a.txt")
    ask = ask_to_delete_scratch(chat, model)
    shrink(user)
    user.until(lambda: [view for view in user.shown(RequestView) if view.allow.isEnabled()])
    check(user.qtbot, user.window)
    chat.answer(ask, True, also="project")
    user.window.present_review()
    user.named(tr("Tick all")).click()
    user.sees("a.txt")
    check_at_rest(user)
    user.press(Key.Key_Comma, CTRL)
    user.named(tr("Take back"))
    check_at_rest(user)


def test_the_list_with_its_question_and_a_banner(user):
    user.window.set_problems(["The hotkey is taken."])
    user.press(Key.Key_F, CTRL)
    user.press(Key.Key_Down)
    user.press(Key.Key_Delete)
    user.named(tr("Keep"))
    check_at_rest(user)


@pytest.mark.parametrize("asked", [(deletion(), edit(), message(), form()), ()], ids=["calls", "going on"])
def test_the_dialog(qtbot, link, desktop, quick, asked):
    dialog = RequestDialog(request(*asked, can_park=True, parks=time.time() + 120))
    qtbot.addWidget(dialog)
    with qtbot.waitActive(dialog):
        dialog.present()
    dialog.resize(NARROWEST, dialog.height())
    desktop.until(dialog.view.allow.isEnabled)
    check(qtbot, dialog)
