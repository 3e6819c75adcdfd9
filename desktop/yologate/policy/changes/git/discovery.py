"""Which work tree a path is in, and its name there."""

import os
from pathlib import Path

from yologate.policy.changes.changed_files import path_and_parents, read_file
from yologate.workspace.changes import FileView


def relative_name(path: str, top: str) -> str:
    """A path below `top`, as git writes it."""
    return path[len(top) :].replace(os.sep, "/").lstrip("/")


def _git_folder_of(view: FileView, work_tree: Path) -> Path | None:
    """The git folder of this very folder, which a submodule or a linked work tree names in a file."""
    marker = work_tree / ".git"
    if view.is_file(marker):
        marker = work_tree / os.fsdecode(read_file(view, marker)).removeprefix("gitdir:").strip()
    return view.resolve(marker) if view.exists(marker / "HEAD") or view.exists(view.resolve(marker) / "HEAD") else None


class WorkTrees:
    """Finds the work tree that a path is in."""

    def __init__(self, view: FileView) -> None:
        self._view = view
        self._found: dict[str, tuple[str, Path] | None] = {}

    def around(self, path: str) -> tuple[str, Path] | None:
        """The work tree's top and its git folder."""
        if (folder := os.path.dirname(path)) not in self._found:
            self._found[folder] = next(filter(None, map(self._at, path_and_parents(folder))), None)
        return self._found[folder]

    def _at(self, folder: str) -> tuple[str, Path] | None:
        if folder in self._found:
            return self._found[folder]
        git_folder = _git_folder_of(self._view, Path(folder)) if self._view.exists(Path(folder, ".git")) else None
        return (folder, git_folder) if git_folder else None
