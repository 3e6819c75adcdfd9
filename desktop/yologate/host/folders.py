"""Where Yologate keeps its own things."""

import importlib
import os
from pathlib import Path

import platformdirs

RESOURCES = Path(importlib.import_module("yologate.resources").__path__[0])


def _folder(platform_default: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get("YOLOGATE_HOME") or platform_default)))


def config_folder() -> Path:
    return _folder(platformdirs.user_config_dir("yologate", appauthor=False))


def data_folder() -> Path:
    """Holds the database, the undo store, the lock and the socket."""
    return _folder(platformdirs.user_data_dir("yologate", appauthor=False))


def make_private(folder: Path) -> Path:
    """Makes a folder, if need be, that only this user can enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def home_folder() -> Path:
    return Path(os.path.realpath(Path.home()))


def default_workspace() -> Path:
    return Path.home() / "Yologate"
