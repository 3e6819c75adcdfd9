"""Whether git ignores or tracks a path, by the ignore files and the index in one view."""

import functools
import os
from pathlib import Path

from yologate.platform.folders import home_folder
from yologate.protocol.errors import YologateError
from yologate.workspace.changes import FileView
from yologate.workspace.git.config import GitConfig
from yologate.workspace.git.discovery import WorkTrees, common_folder, relative_name
from yologate.workspace.git.ignore_patterns import IgnoreRules, add_rules, is_ignored
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.git.repository import Repository
from yologate.workspace.trees import is_within
from yologate.workspace.workspace import Workspace


def _users_ignore_file() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home_folder() / ".config", "git")
    chosen = str(folder / "ignore")
    for config in (folder / "config", home_folder() / ".gitconfig"):
        chosen = GitConfig(FileView(), config.resolve()).value("core.excludesfile", chosen)
    return Path(os.path.expanduser(chosen)).resolve()


class Ignores:
    def __init__(self, view: FileView, workspace: Workspace, git: GitProcess) -> None:
        self._view = view
        self._workspace = workspace
        self._work_trees = WorkTrees(view)
        # None for a folder that is itself ignored.
        self._rules: dict[str, IgnoreRules | None] = {}
        self._repository = functools.cache(lambda folder: Repository(view, folder, git))

    def has_repository(self, path: str) -> bool:
        return self._work_trees.around(path) is not None

    def is_tracked(self, path: str, below: str) -> bool:
        """By the repository around the folder `below`. True where that cannot be told."""
        if not (found := self._work_trees.around(below)):
            return False
        top, folder = found
        try:
            return relative_name(path, top) in self._repository(folder).index
        except GitError:
            return True

    def matches(self, path: str, is_folder: bool) -> bool:
        """Whether the rules cover it. They also count in a folder that is not a repository yet."""
        rules = self._rules_in(os.path.dirname(path))
        return rules is None or is_ignored(path, is_folder, rules)

    def _rules_in(self, folder: str) -> IgnoreRules | None:
        if folder not in self._rules:
            top, git_folder = self._work_trees.of_folder(folder) or (str(self._workspace.root), None)
            if not is_within(folder, top):
                return ()
            above = () if folder == top else self._rules_in(os.path.dirname(folder))
            if above is None or is_ignored(folder, True, above):
                self._rules[folder] = None
                return None
            files = [Path(folder, ".gitignore")]
            if git_folder and folder == top:
                files[:0] = _users_ignore_file(), common_folder(self._view, git_folder) / "info" / "exclude"
            try:
                self._rules[folder] = add_rules(above, folder, map(self._view.read, files))
            except YologateError:
                self._rules[folder] = ()
        return self._rules[folder]
