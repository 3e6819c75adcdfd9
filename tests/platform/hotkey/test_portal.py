import threading

import pytest

from tests.support.portal import SHORTCUTS, Portal
from tests.support.programs import until

KEYS = "Ctrl+Alt+Shift+S"


@pytest.fixture(autouse=True)
def wayland(desktop, monkeypatch):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")


@pytest.mark.parametrize("lacking", ["", "org.freedesktop.host.portal.Registry"])
def test_the_shortcut_is_bound_and_heard(take, desktop, lacking):
    with Portal(desktop.bus_address, keys="Super+X", lacking=lacking) as portal:
        taken = take(KEYS)
        assert taken.state().keys == "Super+X"
        assert portal.calls == ["Register", "CreateSession", "BindShortcuts"]
        assert portal.shortcuts[0][1]["preferred_trigger"] == ("s", "CTRL+ALT+SHIFT+s")
        portal.activate()
        assert taken.press() is not threading.main_thread()
        portal.change_keys("")
        assert "no keys" in taken.state().cause
        assert taken.presses.empty()
        portal.close_session()
        assert "took the shortcut back" in taken.state().cause


def test_other_keys_are_bound_under_another_id(take, desktop):
    with Portal(desktop.bus_address) as portal:
        taken = take(KEYS)
        assert taken.state().keys
        first = portal.shortcuts[0][0]
        taken.hotkey.take("Meta+Esc")
        assert taken.state().keys
        assert portal.shortcuts[0][0] != first
        assert portal.shortcuts[0][1]["preferred_trigger"] == ("s", "LOGO+Escape")


@pytest.mark.parametrize(
    ("options", "cause"), [({"outcome": 1}, "did not allow"), ({"lacking": SHORTCUTS}, "no global shortcuts")]
)
def test_a_desktop_that_will_not_bind_is_reported(take, desktop, options, cause):
    with Portal(desktop.bus_address, **options):
        assert cause in take(KEYS).state().cause


def test_no_portal_and_no_bus_are_reported(take, monkeypatch):
    assert "no global shortcuts" in take(KEYS).state().cause
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    assert "no global shortcuts" in take(KEYS).state().cause


def test_a_question_that_the_user_never_answers_does_not_hold_up_quitting(take, desktop):
    with Portal(desktop.bus_address, outcome=None) as portal:
        taken = take(KEYS)
        until(lambda: portal.shortcuts)
        taken.hotkey.release()
    assert "hotkey" not in [thread.name for thread in threading.enumerate()]


def test_the_shortcut_is_bound_again_when_the_portal_restarts(take, desktop):
    with Portal(desktop.bus_address):
        taken = take(KEYS)
        assert taken.state().keys
    assert "has stopped" in taken.state().cause
    with Portal(desktop.bus_address) as portal:
        assert taken.state().keys
        portal.activate()
        assert taken.press()
