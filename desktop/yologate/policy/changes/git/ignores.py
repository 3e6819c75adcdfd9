"""Whether git ignores a path, read from the ignore files and the index as they were before the change."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from yologate.platform.folders import home_folder
from yologate.policy.changes.changed_files import path_and_parents, read_file
from yologate.policy.changes.git.discovery import WorkTrees, relative_name
from yologate.policy.changes.git.git_process import GitError, GitProcess
from yologate.policy.changes.git.repository import Repository
from yologate.workspace.changes import FileView
from yologate.workspace.trees import is_within
from yologate.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Ignores:
    def __init__(self, view: FileView, workspace: Workspace, git: GitProcess) -> None:
        self._view = view
        self._workspace = workspace
        self._git = git
        self._work_trees = WorkTrees(view)
        self._specs: dict[Path, GitIgnoreSpec | None] = {}
        self._folders: dict[str, bool] = {}
        self._indexes: dict[Path, Repository] = {}

    def has_repository(self, path: str) -> bool:
        return self._work_trees.around(path) is not None

    def is_tracked(self, path: str, below: str) -> bool:
        """By the repository around the folder `below`. True where that cannot be told."""
        if not (found := self._work_trees.around(below)):
            return False
        top, folder = found
        if folder not in self._indexes:
            self._indexes[folder] = Repository(self._view, folder, self._git)
        try:
            return relative_name(path, top) in self._indexes[folder].index
        except GitError:
            return True

    def matches(self, path: str, is_folder: bool) -> bool:
        """Whether the rules cover it. They also count in a folder that is not a repository yet."""
        parent = os.path.dirname(path)
        if self._folders.get(parent):
            return True
        top, git_folder = self._work_trees.around(path) or (str(self._workspace.root), None)
        if path == top or not is_within(path, top):
            return False
        if parent not in self._folders:
            self._folders[parent] = parent != top and self.matches(parent, True)
        # The nearest file that has a say decides.
        files = [(folder, Path(folder, ".gitignore")) for folder in path_and_parents(parent) if is_within(folder, top)]
        if git_folder:
            files += [(top, git_folder / "info" / "exclude"), (top, self._users_file)]
        for folder, file in files:
            spec = self._spec(file)
            verdict = spec and spec.check_file(relative_name(path, folder) + "/" * is_folder).include
            if isinstance(verdict, bool):
                return verdict or self._folders[parent]
        return self._folders[parent]

    def _spec(self, file: Path) -> "GitIgnoreSpec | None":
        from pathspec import GitIgnoreSpec

        if file not in self._specs:
            lines = read_file(self._view, file).decode("utf-8-sig", "surrogateescape").splitlines()
            try:
                self._specs[file] = GitIgnoreSpec.from_lines(lines, backend="simple") or None
            except ValueError:
                self._specs[file] = None
        return self._specs[file]

    @cached_property
    def _users_file(self) -> Path:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or home_folder() / ".config", "git")
        chosen = folder / "ignore"
        for config in (folder / "config", home_folder() / ".gitconfig"):
            if config.is_file() and b"excludesfile" in config.read_bytes().lower():
                chosen = Path(dict(self._git.settings(config)).get("core.excludesfile", chosen)).expanduser()
        return chosen.resolve()
