import contextlib

import pytest

from yologate.frontends.qt.notifications import Notification, Notifier


@pytest.fixture
def notifier(desktop):
    with contextlib.closing(Notifier()) as notifier:
        yield notifier
    desktop.until(lambda: not desktop.windows("Dunst"))


def test_a_click_opens_and_markup_stays_text(notifier, desktop, qtbot):
    clicks = []
    notifier.show(Notification("a", "Edit a\nb\u202e", "<b>x</b> & y", "waiting", lambda: clicks.append("a")))
    seen = desktop.notification("Edit")
    assert (seen.summary, seen.body) == ("Edit a ⏎ b<U+202E>", "&lt;b&gt;x&lt;/b&gt; &amp; y")
    assert seen.actions == ["default", "Open"]
    desktop.click(desktop.window("Dunst"))
    qtbot.waitUntil(lambda: clicks == ["a"])


def test_a_note_replaces_its_forerunner_and_can_be_taken_back(notifier, desktop):
    for title in ("first", "second"):
        notifier.show(Notification("a", title, "", "safe", print))
    desktop.notification("second")
    desktop.until(lambda: desktop.run("dunstctl", "count", "displayed") == "1\n")
    notifier.withdraw("a")
    desktop.until(lambda: not desktop.windows("Dunst"))


def test_with_no_service_the_note_is_handed_on(qtbot):
    notifier, note = Notifier(), Notification("a", "title", "text", "safe", print)
    with qtbot.waitSignal(notifier.undelivered) as signal:
        notifier.show(note)
    assert signal.args == [note]


def test_a_closed_notifier_does_not_connect_again(qtbot, monkeypatch):
    monkeypatch.setattr("yologate.frontends.qt.notifications.connect_notifications", lambda: pytest.fail("Connected."))
    notifier = Notifier()
    notifier.close()
    with qtbot.assertNotEmitted(notifier.undelivered):
        notifier.show(Notification("a", "title", "text", "safe", print))
