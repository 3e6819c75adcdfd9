"""find, followed over the real files when something is done with what it finds."""

import functools
import posixpath
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from yologate.policy.shell import globs
from yologate.policy.shell.partial_text import UNKNOWN, PipeData, known
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.programs.wrappers import MAX_RUNS, run_each
from yologate.text.translation import tr

MAX_VISITED = 5_000

_TYPES = {"f": stat.S_ISREG, "d": stat.S_ISDIR, "l": stat.S_ISLNK}
_PRINTS = {"-print": "\n", "-print0": "\0"}
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


@dataclass
class _Entry:
    name: str
    mode: int
    pruned: bool = False


@dataclass
class _Action:
    words: list[str]
    # What it would be done to, and perhaps more if it is not exact.
    names: list[str] = field(default_factory=list)
    exact: bool = True


# Given an entry and whether it surely gets this far, says whether it passes. None if that cannot be told.
_Test = Callable[[_Entry, bool], bool | None]


def _joined(tests: list[_Test], decisive: bool) -> _Test:
    """`-o` if a true test ends it, `-a` if a false one does."""

    def test(entry: _Entry, sure: bool) -> bool | None:
        certain = True
        for part in tests:
            passes = part(entry, sure and certain)
            if passes is decisive:
                return decisive
            certain &= passes is not None
        return not decisive if certain else None

    return test


class _Search:
    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.view = call.disk.view
        self.waiting = call.arguments[::-1]
        self.actions: list[_Action] = []
        self.depths = {"-mindepth": 0, "-maxdepth": MAX_VISITED}
        # Whether which files it visits can be told at all.
        self.followed = True
        self.prunes = True
        starts = []
        while self.waiting and self.waiting[-1] in ("-P", "-H", "-L"):
            self.followed &= self.waiting.pop() == "-P"
        while self.waiting and not self.waiting[-1].startswith(("-", "(", "!")):
            starts.append(self.waiting.pop())
        if any(start.startswith(UNKNOWN) for start in starts):
            self._unknown(UNKNOWN)
        self.starts = {start: call.path(start, follow=False) for start in starts or ["."]}
        self.test = self._either()
        if self.waiting:
            self._unknown(self.waiting[-1])
        if not self.actions:
            self.test = _joined([self.test, self._action(["-print"])], False)

    def _unknown(self, word: str) -> None:
        self.followed = False
        self.call.findings.doubt(tr("What {option} would make it do is not known.", option=word))

    def _next(self) -> str:
        return self.waiting.pop() if self.waiting else ""

    def _either(self) -> _Test:
        groups: list[list[_Test]] = [[]]
        while self.waiting and self.waiting[-1] != ")":
            word = self._next()
            if word in ("-o", "-or"):
                groups.append([])
            elif word not in ("-a", "-and"):
                groups[-1].append(self._primary(word))
        return _joined([_joined(group, False) for group in groups], True)

    def _primary(self, word: str) -> _Test:
        if word in ("!", "-not", "("):
            with self.call.shell.deeper():
                inner = self._either() if word == "(" else self._primary(self._next())
            if word == "(":
                self._next()
                return inner
            return lambda entry, sure: None if (passes := inner(entry, sure)) is None else not passes
        if word in _RUNS:
            words = [word]
            while self.waiting and words[-1] != ";" and words[-2:] != ["{}", "+"]:
                words.append(self._next())
            # What cannot be told may be the `;` that ends the command.
            if UNKNOWN in "".join(words) or len(words) < 3:
                self._unknown(word)
            return self._action(words)
        if word in ("-print", "-print0", "-ls", "-delete", "-printf"):
            self.prunes &= word != "-delete"
            return self._action([word, self._next()] if word == "-printf" else [word])
        if word == "-prune":
            return self._prune
        if word in self.call.rule.valued_names or re.fullmatch("-newer[aBcm][aBcmt]", word):
            return self._valued(word, self._next())
        if word not in self.call.rule.flag_names:
            self._unknown(word)
        self.followed &= word not in ("-follow", "-quit")
        self.prunes &= word != "-depth"
        return lambda entry, sure: True if word == "-depth" else None

    def _valued(self, word: str, value: str) -> _Test:
        if word in self.depths and re.fullmatch(r"\d{1,6}", value):
            self.depths[word] = int(value)
            return lambda entry, sure: True
        if word == "-type" and value in _TYPES:
            return lambda entry, sure: _TYPES[value](entry.mode)
        if re.fullmatch("-i?(name|path|wholename)", word) and known(value) and globs.translatable(value):
            fold: Callable[[str], str] = str.lower if word[1] == "i" else str
            part: Callable[[str], str] = _last_name if word in ("-name", "-iname") else str
            return lambda entry, sure: globs.matches(fold(part(entry.name)), fold(value))
        return lambda entry, sure: None

    def _prune(self, entry: _Entry, sure: bool) -> bool:
        entry.pruned |= sure and self.prunes
        for action in () if sure else self.actions:
            action.exact = False
        return True

    def _action(self, words: list[str]) -> _Test:
        self.actions.append(action := _Action(words))

        def test(entry: _Entry, sure: bool) -> bool | None:
            action.names.append(entry.name)
            action.exact &= sure
            return None if words[-1] == ";" else True

        return test

    @functools.cached_property
    def walked(self) -> bool:
        """Fills in what each action would be done to, if that can be told."""
        waiting: list[tuple[str, Path, int]] = [(name, path, 0) for name, path in self.starts.items() if path]
        if not self.followed or len(waiting) < len(self.starts):
            return False
        waiting.reverse()
        for count in range(MAX_VISITED):
            if not waiting:
                return True
            name, path, depth = waiting.pop()
            if count % 10 == 0:
                self.call.shell.spend(1 + len(self.call.arguments) // 10)
            if not (status := self.view.lstat(path)):
                continue
            entry = _Entry(name, status.st_mode)
            if depth >= self.depths["-mindepth"]:
                self.test(entry, True)
            if stat.S_ISDIR(entry.mode) and not entry.pruned and depth < self.depths["-maxdepth"]:
                children = sorted(self.view.names(path), reverse=True)
                waiting += [(posixpath.join(name, child), path / child, depth + 1) for child in children]
        return False

    def names(self, action: _Action) -> list[str]:
        return action.names if self.walked else [posixpath.join(start, UNKNOWN) for start in self.starts]

    def printed(self) -> str:
        action, *others = self.actions
        if others or action.words[0] not in _PRINTS or not self.walked or not action.exact:
            return UNKNOWN
        return "".join(name + _PRINTS[action.words[0]] for name in action.names)


def _last_name(name: str) -> str:
    return posixpath.basename(name.rstrip("/")) or "/"


def find(call: ProgramCall) -> PipeData:
    search = _Search(call)
    for action in search.actions:
        if action.words[0] == "-delete":
            names = search.names(action)
            # It removes only empty folders, and which those will be depends on the rest.
            files = [name for name in names if not call.is_folder(name)]
            with call.disk.uncertain(not action.exact):
                call.disk.remove(call.scope.folder, files if action.exact else names, folders=False)
            if files != names:
                call.findings.explicit = True
                call.findings.doubt(tr("Which files it removes cannot be told."))
        elif action.words[0] in _RUNS and len(action.words) > 2:
            _run(call, search, action)
    return PipeData(search.printed)


def _run(call: ProgramCall, search: _Search, action: _Action) -> None:
    kind, *words, end = action.words
    names = search.names(action)
    together = end == "+" and not kind.endswith("dir")
    # With nothing found, the command is still judged, on a name that leads nowhere.
    if not names:
        names = ["./nothing found/"]
    elif len(names) > (globs.MAX_WORDS if together else MAX_RUNS):
        names = [posixpath.join(start, UNKNOWN) for start in search.starts]
    with call.disk.uncertain(not action.exact):
        if together:
            run_each(call, [words[:-1] + names], call.scope)
            return
        for name in names:
            scope = call.scope
            if kind.endswith("dir"):
                folder, base = posixpath.split(name.rstrip("/"))
                scope, name = call.within(folder or "." if known(name) else UNKNOWN), f"./{base}"
            run_each(call, [[word.replace("{}", name) for word in words]], scope)
