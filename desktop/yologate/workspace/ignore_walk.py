"""Walks a folder as git and ripgrep would, past what .gitignore, .ignore and info/exclude name."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from yologate.tools.path_suggestions import BULK_FOLDERS
from yologate.workspace.gitignore import IgnorePatterns

MAX_RULE_BYTES = 200_000
# The later one decides.
_RULE_FILES = (".gitignore", ".ignore")

# Each with the length of its folder's path. The nearest is first.
_Rules = tuple[tuple[int, IgnorePatterns], ...]


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(MAX_RULE_BYTES).decode("utf-8-sig", "replace")
    return ""


def _exclude_file(top: Path) -> Path:
    """A linked work tree shares that of its repository."""
    git = top / (_text(top / ".git").removeprefix("gitdir:").strip() or ".git")
    return git / _text(git / "commondir").strip() / "info" / "exclude"


def _rules_in(folder: str, names: set[str], above: _Rules) -> _Rules:
    files = [Path(folder, name) for name in _RULE_FILES if name in names]
    if ".git" in names:
        files, above = [_exclude_file(Path(folder)), *files], ()
    lines = [line for file in files for line in _text(file).splitlines() if line.strip()]
    return ((len(os.path.join(folder, "")), IgnorePatterns(lines)), *above) if lines else above


def _is_ignored(path: str, is_folder: bool, rules: _Rules) -> bool:
    for start, spec in rules:
        if (verdict := spec.verdict(path[start:].replace(os.sep, "/"), is_folder)) is not None:
            return verdict
    return False


class IgnoreWalk:
    def __init__(self, top: Path, root: Path, is_closed: Callable[[Path], bool]) -> None:
        """Outside a repository, rules count from `root` down."""
        self._top, self._root, self._is_closed = top, root, is_closed
        self.passed_over: list[tuple[str, bool]] = []

    def _rules_above(self) -> _Rules | None:
        """None if the top is itself ignored: whoever names it wants all of it."""
        line = [self._top, *self._top.parents]
        first = next((it for it in line if os.path.lexists(it / ".git")), self._root)
        downwards = line[: line.index(first) + 1][::-1] if first in line else []
        rules: _Rules = ()
        for folder, child in itertools.pairwise(downwards):
            names = {name for name in (".git", *_RULE_FILES) if os.path.lexists(folder / name)}
            rules = _rules_in(str(folder), names, rules)
            if child.name in BULK_FOLDERS or _is_ignored(str(child), True, rules):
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
                if entry.name in BULK_FOLDERS or (rules and _is_ignored(entry.path, is_folder, rules)):
                    self.passed_over.append((entry.path, is_folder))
                elif is_folder:
                    folders.append((entry.path, rules))
                elif not (entry.is_symlink() and os.path.isdir(entry.path)):
                    yield entry.path
            waiting += reversed(folders)
