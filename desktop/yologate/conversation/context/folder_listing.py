"""What is in a workspace, as a model is told before its first step."""

import contextlib
import itertools
import os
from collections import deque
from pathlib import Path
from typing import NamedTuple

from yologate.conversation.context.git_state import BROKEN
from yologate.text.formatting import one_line
from yologate.workspace.changes import FileView
from yologate.workspace.git.ignores import Ignores
from yologate.workspace.git.process import GitProcess
from yologate.workspace.workspace import Workspace

# Of one folder, so that a huge one costs no more than this.
MAX_SCANNED = 2000
# Of a folder below the top, so that one full of photos leaves room for the others.
MAX_IN_SUBFOLDER = 12
MAX_NAME = 200
_NOT_ENTERED = {"node_modules", "__pycache__", "venv"}


class FolderListing(NamedTuple):
    # The nearest to the top first.
    files: list[Path]
    text: str
    # No file is left out, but for those in hidden and ignored folders.
    is_complete: bool


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        entries = [it for it in itertools.islice(found, MAX_SCANNED) if it.name != ".git"]
        return sorted(entries, key=lambda it: (it.name.startswith("."), not os.path.isdir(it), it.name))
    return []


def _is_ignored(ignores: Ignores, folder: str) -> bool:
    with contextlib.suppress(*BROKEN):
        return ignores.matches(folder, True)
    return False


def list_folder(workspace: Workspace, limit: int) -> FolderListing:
    """For a worker thread. Up to `limit` paths, level by level, without entering hidden or ignored folders."""
    files: list[Path] = []
    lines: set[str] = set()
    waiting = deque([workspace.root])
    with contextlib.closing(GitProcess(workspace)) as git:
        ignores = Ignores(FileView(), workspace, git)
        while waiting and len(lines) < limit:
            entries = _entries(folder := waiting.popleft())
            is_top = folder == workspace.root
            shown = entries[: min(limit - len(lines), limit if is_top else MAX_IN_SUBFOLDER)]
            prefix = "" if is_top else one_line(workspace.show(folder, folder=True), MAX_NAME)
            if shown:
                lines.discard(prefix)
            for entry in shown:
                lines.add(one_line(workspace.show(path := Path(entry.path), os.path.isdir(entry)), MAX_NAME))
                if entry.is_file(follow_symlinks=False):
                    files.append(path)
                elif entry.is_dir(follow_symlinks=False):
                    is_closed = entry.name.startswith(".") or entry.name in _NOT_ENTERED
                    waiting += [] if is_closed or _is_ignored(ignores, entry.path) else [path]
            if more := len(entries) - len(shown):
                lines.add(f"{prefix}… and {more}{' or' * (len(entries) >= MAX_SCANNED - 1)} more")
    is_complete = not waiting and not any("…" in line for line in lines)
    return FolderListing(
        files, "\n".join(sorted(lines, key=lambda it: it.replace("…", "\U0010ffff"))) or "(empty)", is_complete
    )
