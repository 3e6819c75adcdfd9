import contextlib
import gc
import os

import pytest
from hypothesis import settings

from tests.support.backends import use_backend
from tests.support.chat import Chat
from tests.support.desktop import Desktop
from tests.support.model_server import ScriptedModel, calls
from tests.support.web_server import WebServer
from yologate.protocol.events import Result
from yologate.text.translation import choose_language
from yologate.undo.files import remove_tree
from yologate.workspace.temporary_files import claimed_anywhere
from yologate.workspace.workspace import open_workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A throwaway HOME, and no way to the developer's own settings, keys or keyring."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(
            ("YOLOGATE_", "XDG_", "OPENAI_", "ANTHROPIC_", "CLAUDE", "CODEX_", "LC_", "LANG")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("YOLOGATE_HOME", str(tmp_path / "yologate"))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    choose_language("system")
    yield folder
    # Commands' temporary folders are in the real /tmp.
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(OSError):
        patch.setenv("YOLOGATE_HOME", str(tmp_path / "yologate"))
        for path in claimed_anywhere():
            if path.name.startswith("yologate-tmp-"):
                remove_tree(path)


@pytest.fixture
def workspace(tmp_path, home):
    (tmp_path / "work").mkdir()
    return open_workspace(tmp_path / "work")


@pytest.fixture
def model(home, monkeypatch):
    with ScriptedModel() as server:
        monkeypatch.setenv("YOLOGATE_BASE_URL", server.url)
        monkeypatch.setenv("YOLOGATE_MODEL", "scripted")
        yield server


@pytest.fixture
def link(home):
    from yologate.runtime.thread import RuntimeThread

    runtime = RuntimeThread()
    yield runtime
    runtime.close()


@pytest.fixture
def chat(model, link, workspace):
    return Chat(link, workspace.root)


@pytest.fixture
def backend(request, home, monkeypatch):
    return use_backend(request.param, monkeypatch)


@pytest.fixture
def site():
    with WebServer() as server:
        yield server


@pytest.fixture(scope="session")
def session_desktop():
    """Qt runs for real, through xcb, on a desktop that each test process starts for itself."""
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
    monkeypatch.setattr("yologate.frontends.qt.arming.ARMING_MS", 0)
    interval = qapp.doubleClickInterval()
    qapp.setDoubleClickInterval(1)
    yield
    qapp.setDoubleClickInterval(interval)


@pytest.fixture
def use(chat, model):
    """Makes one call in yolo, which must not ask, and gives its result."""
    chat.say("/yolo")

    def use(tool, **arguments):
        model.script(calls((tool, arguments)))
        assert chat.say("go") is None
        return chat.of(Result)[-1]

    return use
