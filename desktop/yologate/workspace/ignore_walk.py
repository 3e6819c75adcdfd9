"""Walks a folder as git and ripgrep would, past what .gitignore, .ignore and info/exclude name."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from yologate.workspace.changes import FileView
from yologate.workspace.git.discovery import common_folder, git_folder_of
from yologate.workspace.git.ignore_patterns import IgnoreRules, add_rules, is_ignored

# Too large to look through unasked, and seldom what is meant.
BULK_FOLDERS = {".git", ".hg", ".venv", "node_modules", "__pycache__"}
MAX_RULE_BYTES = 200_000
# The later one decides.
_RULE_FILES = (".gitignore", ".ignore")
_DISK = FileView()


def _read(file: Path) -> bytes:
    with contextlib.suppress(OSError):
        return _DISK.read(Path(os.path.realpath(file)), MAX_RULE_BYTES)
    return b""


def _rules_in(folder: str, names: set[str], above: IgnoreRules) -> IgnoreRules:
    files = [Path(folder, name) for name in _RULE_FILES if name in names]
    if ".git" in names:
        above = ()
        with contextlib.suppress(OSError, ValueError):
            git_folder = git_folder_of(_DISK, Path(folder)) or Path(folder, ".git")
            files.insert(0, common_folder(_DISK, git_folder) / "info" / "exclude")
    return add_rules(above, folder, map(_read, files))


class IgnoreWalk:
    def __init__(self, top: Path, root: Path, is_closed: Callable[[Path], bool]) -> None:
        """Outside a repository, rules count from `root` down."""
        self._top, self._root, self._is_closed = top, root, is_closed
        self.passed_over: list[tuple[str, bool]] = []

    def _rules_above(self) -> IgnoreRules | None:
        """None if the top is itself ignored: whoever names it wants all of it."""
        line = [self._top, *self._top.parents]
        first = next((it for it in line if os.path.lexists(it / ".git")), self._root)
        downwards = line[: line.index(first) + 1][::-1] if first in line else []
        rules: IgnoreRules = ()
        for folder, child in itertools.pairwise(downwards):
            names = {name for name in (".git", *_RULE_FILES) if os.path.lexists(folder / name)}
            rules = _rules_in(str(folder), names, rules)
            if child.name in BULK_FOLDERS or is_ignored(str(child), True, rules):
                return None
        return rules

    def files(self) -> Iterator[str]:
        """A folder's own files first, by name. Links to folders are not followed."""
        waiting = [(str(self._top), self._rules_above())]
        while waiting:
            folder, rules = waiting.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError:
                continue
            if rules is not None:
                rules = _rules_in(folder, {entry.name for entry in entries}, rules)
            folders = []
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if entry.name in (".git", ".hg", "__pycache__") or (is_folder and self._is_closed(Path(entry.path))):
                    continue
                if entry.name in BULK_FOLDERS or (rules and is_ignored(entry.path, is_folder, rules)):
                    self.passed_over.append((entry.path, is_folder))
                elif is_folder:
                    folders.append((entry.path, rules))
                elif not (entry.is_symlink() and os.path.isdir(entry.path)):
                    yield entry.path
            waiting += reversed(folders)
