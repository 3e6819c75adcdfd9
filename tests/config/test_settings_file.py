import errno
import os

import pytest

from yologate.config.settings_file import load_settings, save_settings, settings_file
from yologate.platform.folders import make_private
from yologate.protocol.errors import YologateError
from yologate.protocol.settings import ModelSettings, Settings


def store(data):
    make_private(settings_file().parent)
    settings_file().write_bytes(data)


def test_saving_keeps_comments_of_a_file_saved_on_windows():
    store(b'\xef\xbb\xbf# mine\r\ntheme = "dark" # at night\r\n[model]\r\nprovider = "openai"\r\nname = "a" # best\r\n')
    assert load_settings() == Settings(ModelSettings("openai", "a"), theme="dark")
    wanted = Settings(ModelSettings("openai", "a", "http://localhost:1/v1"), theme="dark", undo_days=3)
    save_settings(wanted)
    assert load_settings() == wanted
    assert all(comment in settings_file().read_text() for comment in ("# mine", "# at night", "# best"))


def test_saving_keeps_the_file_private():
    store(b"")
    settings_file().chmod(0o600)
    mode = settings_file().stat().st_mode
    save_settings(Settings(theme="dark"))
    assert settings_file().stat().st_mode == mode


def test_a_full_disk_is_named_and_the_settings_stay(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store(b"undo_days = 3")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(YologateError, match=r"settings\.toml could not be changed: No space"):
        save_settings(Settings())
    assert load_settings().undo_days == 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\ntheme = ", "line 2|end of document"), (b"them = 'dark'", "them"), (b"undo_days = 0", "undo_days")],
)
def test_a_mistake_is_named_and_the_file_is_not_replaced(data, cause):
    store(data)
    with pytest.raises(YologateError, match=cause):
        save_settings(Settings())
    assert settings_file().read_bytes() == data
