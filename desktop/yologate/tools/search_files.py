"""The tool that finds files by name and lines by their text."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar

from msgspec import UNSET, UnsetType

from yologate.platform.threads import Courtesy
from yologate.protocol.errors import YologateError
from yologate.tools.line_search import LinePattern, as_utf8
from yologate.tools.path_patterns import alternatives
from yologate.tools.path_suggestions import require, some
from yologate.tools.read_file import readable
from yologate.tools.text_file import MAX_TEXT_BYTES
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome, stoppable
from yologate.workspace.git.ignore_patterns import IgnorePatterns
from yologate.workspace.ignore_walk import IgnoreWalk
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import folded

MAX_MATCHES = 200
MAX_MATCH_LENGTH = 300
MAX_SEARCHED_FILES = 200_000
MAX_NAMED = 5

_REGEX_SYNTAX = re.compile(r"[\\|*+?^$[({]")


class SearchFiles(Tool, frozen=True):
    """Find lines that hold `text` (any case; a regex if `regex`) in files named like `glob`. No text finds files."""

    name: ClassVar = "search_files"
    reads_only: ClassVar = True
    text: str = ""
    path: str = "."
    glob: str = "*"
    regex: bool | UnsetType = UNSET

    def summary(self) -> str:
        return f"{self.text or self.glob} in {self.path}"

    def does_the_work_of(self) -> tuple[str, ...]:
        return ("read_file",) if self.text else ("list_files",)

    def propose(self, context: ToolContext) -> Action:
        top, effects = readable(context, self.path or ".")
        tampering = [effect for effect in effects if effect.kind == "tamper"]
        return Action(lambda: stoppable(lambda stopped: self._search(context, top, stopped)), tampering)

    def _search(self, context: ToolContext, top: Path, stopped: threading.Event) -> ToolOutcome:
        require(context, top, self.path)
        search = _Search(context, top, self.glob, stopped)
        found = search.run(LinePattern(self.text, self.regex is True) if self.text else None)
        if not found and self.regex is UNSET and _REGEX_SYNTAX.search(self.text) and (regex := _valid(self.text)):
            search = _Search(context, top, self.glob, stopped)
            found = ["[Not there as plain text. As a regex:]", *(search.run(regex) or [search.nothing(self.text)])]
        if search.is_cut_short:
            found.append("[stopped early: narrow the search]")
        return ToolOutcome("\n".join(found) or search.nothing(self.text), trimmed=search.is_cut_short)


def _valid(regex: str) -> LinePattern | None:
    try:
        pattern = LinePattern(regex, True)
    except YologateError:
        return None
    # Code such as `a || b` is a regex that matches every line.
    return pattern if pattern.start_in("\x01") is None else None


def _name_filter(glob: str) -> Callable[[str], bool]:
    if glob in ("", "*"):
        return lambda _: True
    # The name of a folder stands for all that is in it.
    globs = (re.sub(r"^\./", "/", folded(it)).rstrip("/") for it in [glob, *alternatives(glob)])
    rules = IgnorePatterns(line for it in globs for line in (it, f"{it}/**" if "/" in it else f"**/{it}/**"))
    return lambda name: bool(rules.verdict(folded(name).replace(os.sep, "/"), False))


class _Search:
    def __init__(self, context: ToolContext, top: Path, glob: str, stopped: threading.Event) -> None:
        self._context, self._top, self._glob, self._stopped = context, top, glob, stopped
        self._walk = IgnoreWalk(top, context.workspace.root, context.workspace.is_ours)
        self._is_named = _name_filter(glob)
        self._start = len(os.path.join(top if top.is_dir() else top.parent, ""))
        self._named = 0
        self._unread: list[str] = []
        self.is_cut_short = False

    def _show(self, path: str, is_folder: bool = False) -> str:
        return self._context.workspace.show(Path(path), is_folder)

    def run(self, pattern: LinePattern | None) -> list[str]:
        found: list[str] = []
        courtesy = Courtesy()
        for count, path in enumerate(self._walk.files() if self._top.is_dir() else [str(self._top)]):
            courtesy.give_way()
            if count == MAX_SEARCHED_FILES or self._stopped.is_set():
                self.is_cut_short = True
                break
            if self._is_named(path[self._start :]):
                self._named += 1
                for line in self._matches(path, pattern) if pattern else [self._show(path)]:
                    if len(found) == MAX_MATCHES:
                        self.is_cut_short = True
                        return found
                    found.append(line)
        return found

    def _content(self, path: str) -> bytes:
        # A secret is passed over whether or not it matches, or the search would spell it out letter by letter.
        if is_secret(path.replace(os.sep, "/")) or (
            os.path.islink(path) and self._context.reading(Path(os.path.realpath(path)))
        ):
            self._unread.append(path)
            return b""
        try:
            if not os.path.isfile(path):
                return b""
            with open(path, "rb", buffering=0) as file:
                if (size := os.fstat(file.fileno()).st_size) <= MAX_TEXT_BYTES:
                    return as_utf8(file.read(size))
        except OSError:
            pass
        self._unread.append(path)
        return b""

    def _matches(self, path: str, pattern: LinePattern) -> Iterator[str]:
        data = self._content(path)
        if next(pattern.lines(data), None) is None:
            return
        # For the same reason, a secret's value that stands in another file is not searched.
        data = self._context.redactor.redact(data.decode()).encode()
        for number, line in pattern.lines(data):
            start = max(0, (pattern.start_in(line) or 0) - MAX_MATCH_LENGTH // 2) if len(line) > MAX_MATCH_LENGTH else 0
            yield f"{self._show(path)}:{number}: {line[start : start + MAX_MATCH_LENGTH]}"
            if self._stopped.is_set():
                return

    def nothing(self, text: str) -> str:
        lines = ["[nothing found]"]
        if text and not self._named and self._glob not in ("", "*"):
            lines.append(f"[No file is named like {self._glob}.]")
        passed = self._walk.passed_over
        if names := [self._show(*it) for it in passed if it[1] or self._is_named(it[0][self._start :])]:
            lines.append(f"[Ignored, so not searched: {some(names, MAX_NAMED)}. To search one, give it as path.]")
        if self._unread:
            names = list(map(self._show, self._unread))
            lines.append(f"[Secret, too large or unreadable, so not searched: {some(names, MAX_NAMED)}]")
        return "\n".join(lines)
