"""The folders of Yologate's settings, data and bundled resources."""

import importlib.resources
import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

RESOURCES = Path(str(importlib.resources.files("yologate.resources")))


def _folder(default: Callable[..., str]) -> str:
    return os.path.expanduser(os.environ.get("YOLOGATE_HOME") or default("yologate", appauthor=False))


def config_folder() -> Path:
    return Path(os.path.realpath(_folder(platformdirs.user_config_dir)))


def config_file(name: str) -> Path:
    """To open, and not to compare: links on the way to it are left as they are."""
    return Path(_folder(platformdirs.user_config_dir), name)


def data_folder() -> Path:
    """Holds the database, the undo store, the lock and the socket."""
    return Path(os.path.realpath(_folder(platformdirs.user_data_dir)))


def make_private(folder: Path) -> Path:
    """Makes a folder, if need be, that only this user can enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def home_folder() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))


def default_workspace() -> Path:
    return Path.home() / "Yologate"


def shortened(path: str) -> str:
    """With ~ for the home folder."""
    home = home_folder().as_posix()
    return "~" + path[len(home) :] if f"{path}/".startswith(f"{home}/") else path
