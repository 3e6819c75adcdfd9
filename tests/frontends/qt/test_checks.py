import subprocess
import sys

import pytest

from tests.support.desktop import Desktop
from tests.support.portal import Portal
from yologate.frontends.qt.doctor_checks import desktop_checks
from yologate.frontends.qt.main import run
from yologate.platform.hotkey.hotkey import Hotkey
from yologate.protocol.errors import YologateError
from yologate.protocol.settings import Settings


def failures(settings=None, app_running=False):
    return {it.name: it for it in desktop_checks(settings or Settings(), app_running) if not it.ok}


def test_all_is_well_on_a_full_desktop_and_qt_is_not_imported(desktop):
    script = """
import sys
from yologate.protocol.settings import Settings
from yologate.frontends.qt.doctor_checks import desktop_checks
print([check.name for check in desktop_checks(Settings(), False) if check.ok], "PySide6" in sys.modules)
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert said == "['Display', 'Qt libraries', 'Tray', 'Notifications', 'Hotkey'] False\n"


def test_a_bare_display_has_no_tray_and_no_notifications(monkeypatch):
    with Desktop(tray=False) as bare:
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
            monkeypatch.setenv(name, bare.environment[name])
        found = failures()
    assert list(found) == ["Tray", "Notifications"]
    assert "AppIndicator" in found["Tray"].remedy


def test_held_keys_are_a_fault_unless_the_app_may_be_the_holder(desktop):
    states = []
    holder = Hotkey(print, states.append)
    holder.take(Settings().hotkey)
    try:
        desktop.until(lambda: states)
        assert "yologate safe" in failures()["Hotkey"].remedy
        assert not failures(app_running=True)
    finally:
        holder.release()
    assert list(failures(Settings(hotkey="Ctrl+Banana"), app_running=True)) == ["Hotkey"]


def test_on_wayland_the_portal_is_looked_for_and_nothing_is_bound(desktop, monkeypatch):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    assert list(failures()) == ["Hotkey"]
    with Portal(desktop.bus_address) as portal:
        assert not failures()
    assert portal.calls == ["Get"]


@pytest.mark.parametrize(("display", "cause"), [("", "no display"), ("not a display", "does not answer")])
def test_with_no_display_the_app_says_so_instead_of_aborting(desktop, monkeypatch, display, cause):
    monkeypatch.setenv("DISPLAY", display)
    with pytest.raises(YologateError, match=f"{cause}.*yologate serve"):
        run(None, print)


def test_a_library_that_cannot_be_loaded_is_named_with_its_package(desktop, tmp_path, monkeypatch):
    # The loader finds this empty file before the system's own.
    (tmp_path / "libxcb-cursor.so.0").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    script = "from yologate.frontends.qt.main import run; run(None, print)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "YologateError" in said
    assert said.endswith("sudo apt install libxcb-cursor0")
