"""Which part of the data folder is a workspace's. It goes with the folder itself, whatever that is called."""

import contextlib
import hashlib
import os
from pathlib import Path

from yologate.platform.atomic_write import replace_file
from yologate.platform.file_system import folder_identity
from yologate.platform.folders import data_folder


def _named_after(key: str | Path) -> Path:
    return data_folder() / "workspaces" / hashlib.sha256(os.fsencode(key)).hexdigest()[:16]


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def state_folder(root: Path) -> Path:
    """Named after the folder's identity or, where it has none, after its path.

    Earlier releases went by the path alone. Such a state stays where it is, since a plan that was cut off names files
    in it, and belongs to the first folder that is opened at that path.
    """
    identity, by_path = folder_identity(root), _named_after(root)
    if not identity:
        return _named_after(f"unknown {root}") if _read(by_path / "owner") else by_path
    state = _named_after(identity)
    if earlier := _read(pointer := state.with_suffix(".earlier")):
        return state.with_name(earlier)
    if state.exists() or not by_path.is_dir() or _read(by_path / "owner") not in ("", identity):
        return state
    # On a full disk it is claimed another time.
    with contextlib.suppress(OSError):
        replace_file(by_path / "owner", identity.encode())
        replace_file(pointer, by_path.name.encode())
    return by_path
