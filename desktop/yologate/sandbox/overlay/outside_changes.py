"""Copies out of the sandbox the changes outside the workspace that the user allowed.

A file cannot be opened to a command without the folder around it. So the command changes a copy, and we bring over
just that.
"""

import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.text.translation import tr
from yologate.workspace.changes import ConflictError
from yologate.workspace.trees import outermost


def _copy_tree(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = source.lstat().st_mode
    if path.is_symlink() or (stat.S_ISLNK(mode) and path.is_file()):
        path.unlink()
    if stat.S_ISDIR(mode):
        path.mkdir(exist_ok=True)
        for name in os.listdir(source):
            _copy_tree(source / name, path / name)
        shutil.copymode(source, path)
    elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
        shutil.copy2(source, path, follow_symlinks=False)


def copy_out(inside: SandboxFiles, paths: Sequence[Path], since: int) -> list[str]:
    """Gives a line for each path that could not be changed."""
    tops = outermost(paths)
    for path in tops:
        if os.path.lexists(path) and path.lstat().st_ctime_ns >= since:
            raise ConflictError(tr("{path} was changed by someone else while the command ran.", path=path))
    failures = []
    for path in tops:
        try:
            if inside.lstat(path) is None:
                path.unlink(missing_ok=True)
            else:
                with inside.reach(path) as source:
                    _copy_tree(source, path)
        except OSError as error:
            failures.append(tr("{path} could not be changed: {cause}", path=path, cause=error.strerror))
    return failures
