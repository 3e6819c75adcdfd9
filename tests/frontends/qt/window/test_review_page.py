"""Parked requests and standing permissions in the window, on the real runtime."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from tests.support.chat import Chat, write
from tests.support.review import ask_to_delete, ask_to_delete_scratch, names, park, park_after, parked_ids
from yologate.config.settings_file import load_settings
from yologate.frontends.qt.request_view import RequestView
from yologate.frontends.qt.widgets.fields import NumberField
from yologate.frontends.qt.window.review_page import ReviewPage
from yologate.protocol.commands import Answer, ListPermissions, Rename


@pytest.fixture
def one(user, workspace):
    return Chat(user.link, workspace.root, "one")


def open_review(user, heading):
    user.click("Parked requests")
    user.sees(heading)
    return user.window.findChild(ReviewPage)


def tick(user, name):
    user.named(name, QCheckBox).click()


def test_later_parks_and_leaves_a_step_a_line_and_a_count(user, one, model, quick):
    ask_to_delete(one, model, "a.txt")
    (view,) = user.until(lambda: user.shown(RequestView))
    assert (view.refuse.text(), view.later.text()[:7]) == ("Refuse", "Later (")
    user.click(view.later)
    user.sees("Parked · You, in the window · Delete a.txt")
    user.named("delete a.txt: Parked")
    user.until(lambda: user.text(user.window.sidebar).split() == ["1"])
    assert not user.shown(RequestView)
    assert "Skipped" not in user.text()
    user.click("Review")
    user.sees("1 request is parked")
    assert names(one.root) == ["a.txt"]


def test_the_countdown_to_a_refusal_goes_once_yolo_is_on(user, one):
    write(one.root, a_txt="mine")
    one.say("!rm a.txt")
    (view,) = user.until(lambda: user.shown(RequestView))
    assert view.refuse.text().startswith("Refuse (")
    user.click("Yolo")
    user.until(lambda: view.refuse.text() == "Refuse")


def test_only_what_is_ticked_is_answered(user, one, model, quick):
    two = Chat(user.link, one.root, "two")
    two.send(Rename("two", "<b>Second</b>"))
    for chat, name in ((one, "a.txt"), (two, "b.txt"), (two, "c.txt")):
        park(chat, model, name)
    user.window.resize(1000, 1000)
    page = open_review(user, "3 requests are parked")
    user.sees("<b>Second</b>", page)
    user.rest()
    assert (page.bar.allow.isEnabled(), page.bar.refuse.isEnabled()) == (False, False)
    tick(user, "Tick all")
    tick(user, "Delete b.txt")
    assert user.named("<b>Second", QCheckBox).checkState() == Qt.CheckState.PartiallyChecked
    assert page.bar.allow.text() == "Allow 2"
    user.click(page.bar.allow)
    user.until(lambda: names(one.root) == ["b.txt"])
    user.sees("1 request is parked")
    tick(user, "Tick all")
    user.click(page.bar.refuse)
    user.sees("Nothing is parked")
    assert (names(one.root), page.bar.isVisible()) == (["b.txt"], False)


def test_a_change_of_the_list_disarms_allow_and_a_newcomer_is_not_ticked(user, one, model, quick, monkeypatch):
    first = park(one, model, "a.txt")
    park(one, model, "b.txt")
    page = open_review(user, "2 requests are parked")
    tick(user, "Tick all")
    user.until(page.bar.allow.isEnabled)
    page.bar.allow.setFocus()
    user.press(Qt.Key.Key_Return)
    page.bar._arming.setInterval(10**9)
    late = park(one, model, "c.txt")
    user.sees("3 requests are parked")
    user.until(page.bar.refuse.isEnabled)
    assert (page.bar.allow.text(), page.bar.allow.isEnabled()) == ("Allow 2", False)
    page.bar._arming.setInterval(0)
    one.send(Answer(first.id, False))
    user.until(lambda: page.bar.allow.text() == "Allow 1")
    user.click(page.bar.allow)
    user.until(lambda: names(one.root) == ["a.txt", "c.txt"])
    assert parked_ids(one) == [late.id]


def test_a_standing_permission_is_offered_listed_and_taken_back(user, one, model, quick):
    ask_to_delete_scratch(one, model)
    user.sees("That holds only in yolo.")
    assert "every time" not in user.text()
    (offer,) = [it for it in user.shown(QWidget) if getattr(it, "text", str)() == "Allow in this project from now on"]
    user.click(offer)
    assert one.settle() is None
    assert ask_to_delete_scratch(one, model) is None
    user.click("Settings")
    user.sees("Removing build output")
    assert one.root.name in user.text()
    user.click("Take back")
    user.sees("There are none.")
    assert one.send(ListPermissions()) == []
    assert ask_to_delete_scratch(one, model)


def test_the_time_until_parking_is_set_and_a_fraction_is_not_rounded_in_passing(user, one):
    park_after(one, 0.5)
    user.click("Settings")
    field = user.named("Seconds until", NumberField)
    user.until(lambda: field.value() == 1)
    field.editingFinished.emit()
    user.rest()
    assert user.until(lambda: one.send(ListPermissions()) == [] and load_settings().park_after_seconds) == 0.5
    field.setFocus()
    field.selectAll()
    user.say("300")
    user.until(lambda: load_settings().park_after_seconds == 300)
