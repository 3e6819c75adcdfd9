"""Qt runs for real, through xcb, on a desktop that each test process starts for itself."""

import gc

import pytest

from tests.support.desktop import Desktop


@pytest.fixture(scope="session")
def session_desktop():
    with Desktop() as desktop:
        yield desktop


@pytest.fixture(scope="session")
def qapp(session_desktop, tmp_path_factory):
    """In place of pytest-qt's, which would use the developer's display and outlive ours."""
    from PySide6.QtWidgets import QApplication

    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "QT_QPA_PLATFORMTHEME",
            "QT_IM_MODULE",
            "QT_SCALE_FACTOR",
            "XDG_CURRENT_DESKTOP",
            "SESSION_MANAGER",
        ):
            patch.delenv(name, raising=False)
        folder = str(tmp_path_factory.mktemp("qt"))
        for name, value in (session_desktop.environment | {"HOME": folder, "XDG_RUNTIME_DIR": folder}).items():
            patch.setenv(name, value)
        app = QApplication(["yologate"])
    app.setQuitOnLastWindowClosed(False)
    yield app
    gc.collect()
    app.shutdown()


@pytest.fixture
def desktop(session_desktop, home, qtbot, monkeypatch):
    """The desktop that Qt is on. Its waits keep Qt's events flowing."""
    for name, value in session_desktop.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(session_desktop, "pause", lambda seconds: qtbot.wait(round(seconds * 1000)))
    session_desktop.forget_notifications()
    return session_desktop


@pytest.fixture
def quick(qapp, monkeypatch):
    """Buttons arm at once, for tests that are not about the wait."""
    monkeypatch.setattr("yologate.ui.request_view.ARMING_MS", 0)
    interval = qapp.doubleClickInterval()
    qapp.setDoubleClickInterval(1)
    yield
    qapp.setDoubleClickInterval(interval)
