"""Patterns in the syntax of .gitignore. pathspec differs from git where `!` meets a folder, and can backtrack."""

import os
import re
from collections.abc import Iterable

import re2

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_PIECE = re.compile(r"(?s)(?<![^/])\*\*/|(?<![^/])\*\*$|\*+|\[[!^]?\]?(?>(?:\[:\w+:\]|\\.|[^]\\])*)\]|\\.|.")
_WILDCARDS = {"**/": "(?:.*/)?", "?": "[^/]"}


def printable(path: str) -> str:
    """RE2 takes only valid Unicode."""
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")


def _regex(glob: str) -> str:
    def translated(found: re.Match[str]) -> str:
        piece = found[0]
        if piece in _WILDCARDS:
            return _WILDCARDS[piece]
        if piece == "**" and found.end() == len(path) and path.endswith("/**"):
            return ".+"
        if piece[0] == "*":
            return "[^/]*"
        if piece[0] == "[" and len(piece) > 1:
            return re.sub(r"^\[[!^](\]?)", r"[^\1/", piece)
        return f"\\x{{{ord(piece[-1]):x}}}"

    path = glob.removeprefix("/")
    return ("(?s)" if "/" in glob else "(?s)(?:.*/)?") + _PIECE.sub(translated, path)


class IgnorePatterns:
    def __init__(self, lines: Iterable[str]) -> None:
        options = re2.Options()
        options.log_errors = False
        self._set = re2.Set.FullMatchSet(options)
        # For each rule: whether it names rather than excepts, and whether it is for folders only.
        self._rules: list[tuple[bool, bool]] = []
        for line in lines:
            line = printable(line if line.endswith("\\ ") else line.rstrip(" "))
            if not line.startswith("#") and (glob := line.removeprefix("!").removesuffix("/")):
                try:
                    self._set.Add(_regex(glob))
                except re2.error:
                    # Git too passes over a malformed one.
                    continue
                self._rules.append((not line.startswith("!"), line.endswith("/")))
        try:
            self._set.Compile()
        except re2.error as error:
            raise YologateError(tr("There are too many patterns for file names.")) from error

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """That of the last rule that matches this relative path itself, if any does."""
        matching: list[int] = self._set.Match(printable(path)) or []
        for index in sorted(matching, reverse=True):
            names, is_for_folders = self._rules[index]
            if is_folder or not is_for_folders:
                return names
        return None


# The patterns that hold in a folder, the nearest first. Each set has the length of its own folder's path.
IgnoreRules = tuple[tuple[int, IgnorePatterns], ...]


def add_rules(above: IgnoreRules, folder: str, files: Iterable[bytes]) -> IgnoreRules:
    """Takes the content of a folder's ignore files, of which the later decides."""
    lines = [line for data in files for line in data.decode("utf-8-sig", "replace").splitlines() if line.strip()]
    return ((len(os.path.join(folder, "")), IgnorePatterns(lines)), *above) if lines else above


def is_ignored(path: str, is_folder: bool, rules: IgnoreRules) -> bool:
    for start, patterns in rules:
        if (verdict := patterns.verdict(path[start:].replace(os.sep, "/"), is_folder)) is not None:
            return verdict
    return False
