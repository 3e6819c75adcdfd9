"""The user's own rules. They only ever add a question or a refusal, so none can waive a boundary kind."""

import bisect
import functools
import os
import re
import shlex
import tomllib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from yologate.platform.folders import config_file
from yologate.protocol.effects import BoundaryKind, Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import compile_patterns
from yologate.workspace.trees import overlap
from yologate.workspace.workspace import RULES_FILE, Workspace, checked_folder

MAX_FILE_BYTES = 1_000_000

Text = Annotated[str, Meta(pattern=r"\S")]


class _Rule(Struct, frozen=True, forbid_unknown_fields=True):
    command: Text | None = None
    tool: Text | None = None
    path: Text | None = None
    kind: BoundaryKind | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if sum(subject is not None for subject in (self.command, self.tool, self.path, self.kind)) != 1:
            raise ValueError(tr("A rule needs exactly one of command, tool, path and kind"))
        shlex.split(self.command or "")


class _Folder(Struct, frozen=True, forbid_unknown_fields=True):
    path: Text
    # The workspace that it is part of; by default, every one.
    workspace: Text | None = None


class _WorkspaceFile(Struct, frozen=True, forbid_unknown_fields=True):
    protect: list[Text] = []
    ask: list[_Rule] = []
    never: list[_Rule] = []


class _UserFile(_WorkspaceFile, frozen=True):
    folder: list[_Folder] = []


@dataclass(frozen=True)
class UserRules:
    # Each with the kind of effect that it adds, and the folder where its path starts.
    rules: Sequence[tuple[Literal["rule", "forbidden"], _Rule, Path]] = ()
    further: tuple[Path, ...] = ()
    mistake: str = ""

    def about_commands(self, commands: Sequence[Sequence[str]]) -> list[Effect]:
        return [
            _effect(kind, rule, rule.command)
            for kind, rule, _ in self.rules
            if rule.command and any(_runs(shlex.split(rule.command), words) for words in commands)
        ]

    def names(self, tool: str) -> bool:
        """Whether a rule asks about every call of that tool, or forbids it. One in a file with a mistake might."""
        return bool(self.mistake) or any(rule.tool == tool for _, rule, _ in self.rules)

    def about_call(
        self,
        tool: str,
        effects: Sequence[Effect],
        changed: Iterable[Path],
        workspace: Workspace,
        like: Collection[str] = (),
    ) -> list[Effect]:
        """`changed` is read only if there is a rule about paths. Rules about the tools in `like` hold too."""
        added = [Effect("rule", tool, self.mistake)] if self.mistake and effects else []
        paths = list(changed) if any(rule.path for _, rule, _ in self.rules) else []
        for kind, rule, base in self.rules:
            if rule.tool in (tool, *like) or any(effect.kind == rule.kind for effect in effects):
                added.append(_effect(kind, rule, rule.tool or rule.kind or ""))
            elif rule.path:
                pattern = _path_pattern(rule.path, base)
                if found := next((path for path in paths if pattern.search(path.as_posix())), None):
                    added.append(_effect(kind, rule, workspace.show(found)))
        return added


def _effect(kind: Literal["rule", "forbidden"], rule: _Rule, target: str) -> Effect:
    default = tr("One of your rules asks about this.") if kind == "rule" else tr("One of your rules forbids this.")
    return Effect(kind, target, rule.reason or default)


def _runs(wanted: Sequence[str], words: Sequence[str]) -> bool:
    """The same program, with the rule's other words anywhere among its own, so `git -C a push` is `git push`."""
    return bool(words) and Path(words[0]).name == Path(wanted[0]).name and set(wanted[1:]) <= set(words[1:])


def _path_pattern(pattern: str, root: Path) -> re.Pattern[str]:
    """As in .gitignore, a bare name holds at any depth."""
    named = os.path.expanduser(pattern).removesuffix("/**").rstrip("/")
    patterns = [Path(os.path.realpath(root / named)).as_posix()]
    if "/" not in named and named != ".":
        patterns.append(f"{root.as_posix()}/**/{named}")
    return compile_patterns([text.lstrip("/") for text in patterns])


def user_rules_file() -> Path:
    return config_file("rules.toml")


def load_rules(root: Path, tools: Collection[str] | None = None, others: Sequence[Path] = ()) -> UserRules:
    """A file with a mistake is left out, and then everything but a read asks. With no `tools`, any name passes.

    `others` are the workspace's further roots, whose own rules hold too.
    """
    rules: list[tuple[Literal["rule", "forbidden"], _Rule, Path]] = []
    further, mistakes = [], []
    for path, shape in ((user_rules_file(), _UserFile), *((it / RULES_FILE, _WorkspaceFile) for it in (root, *others))):
        base = root if shape is _UserFile else path.parent
        try:
            if not path.exists():
                continue
            status = path.stat()
            if not path.is_file() or status.st_size > MAX_FILE_BYTES:
                raise YologateError(tr("It is not a file of at most 1 MB."))
            text = path.read_text(encoding="utf-8-sig")
            file = _parse(text, shape)
            if tools is not None:
                _check_tools(file, text, tools)
            protected = [_Rule(path=name, reason=tr("Your rules protect it.")) for name in file.protect]
            rules += [("forbidden", rule, base) for rule in (*protected, *file.never)]
            rules += [("rule", rule, base) for rule in file.ask]
            if isinstance(file, _UserFile):
                further += _further_folders(file, text, root)
        except (OSError, ValueError, YologateError) as error:
            mistakes.append(tr("{path} cannot be used: {cause}", path=path, cause=error))
    return UserRules(rules, tuple(further), " ".join(mistakes))


def _check_tools(file: _WorkspaceFile, text: str, tools: Collection[str]) -> None:
    for table, rules in (("ask", file.ask), ("never", file.never)):
        for index, rule in enumerate(rules):
            if rule.tool and rule.tool not in tools:
                cause = tr("There is no tool {name}. The tools are: {names}.", name=rule.tool, names=", ".join(tools))
                raise YologateError(_at_line(cause, text, [table, index, "tool"]))


def _further_folders(file: _UserFile, text: str, root: Path) -> list[Path]:
    folders: list[Path] = []
    for index, folder in enumerate(file.folder):
        if folder.workspace is None or Path(os.path.realpath(os.path.expanduser(folder.workspace))) == root:
            try:
                if not Path(folder.path).expanduser().is_absolute():
                    raise YologateError(tr("Give the folder's whole path."))
                path = checked_folder(folder.path)
            except YologateError as error:
                raise YologateError(_at_line(str(error), text, ["folder", index, "path"])) from error
            if not any(overlap(path, other) for other in (root, *folders)):
                folders.append(path)
    return folders


@functools.lru_cache(maxsize=32)
def _parse(text: str, shape: type[_WorkspaceFile]) -> _WorkspaceFile:
    try:
        return msgspec.convert(tomllib.loads(text), shape)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        keys: list[str | int] = [int(key) if key.isdigit() else key for key in re.findall(r"\w+", place)]
        keys += re.findall(r"unknown field `(.+)`", cause)
        raise YologateError(_at_line(cause, text, keys)) from error
    except RecursionError as error:
        raise YologateError(tr("It is nested too deeply.")) from error


def _at_line(cause: str, text: str, keys: Sequence[str | int]) -> str:
    """TOML readers keep no positions, so this finds the shortest start of the file that holds the value."""
    lines = text.split("\n")

    def holds_it(count: int) -> bool:
        for end in range(count, len(lines) + 1):
            try:
                value = tomllib.loads("\n".join(lines[:end]))
            except tomllib.TOMLDecodeError:
                continue
            try:
                functools.reduce(lambda table, key: table[key], keys, value)  # type: ignore[index]
            except LookupError:
                return False
            break
        return True

    line = max(1, bisect.bisect(range(len(lines)), False, key=holds_it))
    return tr("{cause} (at line {line})", cause=cause, line=line)
