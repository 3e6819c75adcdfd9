"""Where Yologate keeps its own things."""

import functools
import importlib
import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

RESOURCES = Path(importlib.import_module("yologate.resources").__path__[0])


# Every step of a turn asks for these folders several times. Only where links lead is looked up afresh.
_path = functools.lru_cache(16)(Path)


@functools.lru_cache(8)
def _named(find: Callable[..., str], chosen: str | None, *_variables: str | None) -> str:
    return os.path.expanduser(chosen or find("yologate", appauthor=False))


def _folder(find: Callable[..., str], variable: str) -> str:
    return _named(find, *map(os.environ.get, ("YOLOGATE_HOME", "HOME", variable)))


def config_folder() -> Path:
    return _path(os.path.realpath(_folder(platformdirs.user_config_dir, "XDG_CONFIG_HOME")))


def config_file(name: str) -> Path:
    """To open, and not to compare: links on the way to it are left as they are."""
    return _path(_folder(platformdirs.user_config_dir, "XDG_CONFIG_HOME"), name)


def data_folder() -> Path:
    """Holds the database, the undo store, the lock and the socket."""
    return _path(os.path.realpath(_folder(platformdirs.user_data_dir, "XDG_DATA_HOME")))


def make_private(folder: Path) -> Path:
    """Makes a folder, if need be, that only this user can enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def home_folder() -> Path:
    return _path(os.path.realpath(os.path.expanduser("~")))


def default_workspace() -> Path:
    return Path.home() / "Yologate"
