"""Finds the repository that a path is in."""

import functools
import os
from pathlib import Path

from yologate.workspace.changes import FileView
from yologate.workspace.git.config import GitConfig
from yologate.workspace.trees import path_and_parents


def is_internal(path: Path) -> bool:
    return ".git" in path.parts


def relative_name(path: str, top: str) -> str:
    """A path below `top`, as git writes it."""
    return path[len(top) :].replace(os.sep, "/").lstrip("/")


def git_folder_of(view: FileView, top: Path) -> Path | None:
    """That of the work tree whose top this is. A submodule or a linked work tree names it in a file."""
    if not view.exists(top / ".git"):
        return None
    if view.is_file(folder := view.resolve(top / ".git")):
        folder = view.resolve(top / view.text(folder).removeprefix("gitdir:").strip())
    return folder if view.exists(folder / "HEAD") else None


def common_folder(view: FileView, git_folder: Path) -> Path:
    """A linked work tree has a HEAD and an index of its own, and shares the rest in this folder."""
    file = git_folder / "commondir"
    return view.resolve(git_folder / view.text(view.resolve(file)).strip()) if view.exists(file) else git_folder


def find_repository(view: FileView, start: Path) -> tuple[Path, Path] | None:
    """The top and the common folder of the repository that git would use in `start`. It may be a bare one."""
    for top in (start, *start.parents):
        if git_folder := git_folder_of(view, top):
            return top, common_folder(view, git_folder)
        if view.exists(top / "HEAD"):
            return top, top
    return None


def remote_urls(start: Path) -> list[str]:
    found = find_repository(FileView(), start)
    return GitConfig(FileView(), found[1] / "config").remote_urls() if found else []


class WorkTrees:
    """Finds the top and the git folder of work trees, for many paths."""

    def __init__(self, view: FileView) -> None:
        self._git_folder_of = functools.cache(lambda top: git_folder_of(view, Path(top)))

    def around(self, path: str) -> tuple[str, Path] | None:
        return self.of_folder(os.path.dirname(path))

    def of_folder(self, folder: str) -> tuple[str, Path] | None:
        return next(((top, found) for top in path_and_parents(folder) if (found := self._git_folder_of(top))), None)
