import os

import pytest
from hypothesis import settings

from yologate.host.language import choose_language
from yologate.workspace.place import open_workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A throwaway HOME, and no way to the developer's own settings, keys or keyring."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("YOLOGATE_", "XDG_", "OPENAI_", "ANTHROPIC_", "LC_", "LANG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("YOLOGATE_HOME", str(tmp_path / "yologate"))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    choose_language("system")
    return folder


@pytest.fixture
def workspace(tmp_path, home):
    (tmp_path / "work").mkdir()
    return open_workspace(tmp_path / "work")
