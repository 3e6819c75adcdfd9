"""Finds and reads files such as AGENTS.md, which reach the model with no tool call."""

import os
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.text_file import LINE_END, decode, read_bytes
from yologate.workspace.changes import FileView
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.workspace import Workspace

MAX_FILE_BYTES = 1_000_000


def is_off_limits(workspace: Workspace, path: Path, allowed: Path | None = None) -> bool:
    """Whether it is a secret, or is Yologate's own data outside the folder `allowed`."""
    return is_secret(path) or (workspace.is_ours(path) and not (allowed and path.is_relative_to(allowed)))


def instruction_file(workspace: Workspace, path: Path, is_users_own: bool = False, allowed: Path | None = None) -> Path:
    """Where it leads. It is read with no call and no question, so a link cannot make it just any file."""
    real = Path(os.path.realpath(path))
    is_beside = real.parent == Path(os.path.realpath(path.parent))
    is_elsewhere = real.name.lower() != path.name.lower() and not (is_beside or workspace.contains(real))
    is_unfit = is_off_limits(workspace, real, allowed) or real.suffix.lower() != ".md" or is_elsewhere
    if is_secret(real) if is_users_own else is_unfit:
        raise YologateError(tr("{path} leads to a secret or to another kind of file, so it is not read.", path=path))
    return real


def read_text(path: Path) -> str:
    file = decode(read_bytes(FileView(), path, str(path), MAX_FILE_BYTES))
    if file is None:
        raise YologateError(tr("{path} is not a text file.", path=path))
    return LINE_END.sub("\n", file.text)


def named_in(folder: Path, name: str) -> Path | None:
    """Also as people type it on systems that ignore letter case."""
    stem, ending = os.path.splitext(name)
    spellings = name, name.lower(), stem.title() + ending, name.upper()
    return next((folder / it for it in spellings if os.path.lexists(f"{folder}/{it}")), None)
