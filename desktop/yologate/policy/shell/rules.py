"""The rules in `resources/rules`, and which of them a command falls under."""

import functools
import re
import tomllib
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

import msgspec

from yologate.platform.folders import RESOURCES
from yologate.policy.shell.options import Options, mentions, split_options
from yologate.protocol.effects import BoundaryKind

# In the order that their rules are tried.
RULE_FILES = ("reads", "files", "wrappers", "git", "network", "services", "system", "builds")

Verdict = Literal["read", "run", "build", "unknown", "fetch", "tamper"] | BoundaryKind


class ShellRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """docs/development/rule-files.md explains each field. A str that holds a list is separated by spaces."""

    commands: list[str]
    does: Verdict
    reason: str
    match: list[str]
    not_match: list[str]
    handler: str = ""
    when: str = ""
    unless: str = ""
    exactly: str = ""
    most_operands: int | None = None

    flags: str = ""
    values: str = ""
    reads: str = ""
    writes: str = ""
    any_option: bool = False
    risky: str = ""
    stops: bool = False
    operands: Literal["text", "names", "files"] = "names"
    # Operands before the files, such as grep's pattern, and the options that take their place.
    skip: int = 0
    skip_unless: str = ""
    recursive: str = ""
    recodes: bool = False

    hosts: str = ""
    host_from: str = ""
    credentials: str = ""
    variables: str = ""
    port: str = ""
    sockets: str = ""
    text_from: str = ""
    outside: str = ""
    uncontained: bool = False
    runs: str = ""

    @functools.cached_property
    def flag_names(self) -> frozenset[str]:
        return frozenset(f"{self.flags} {self.when}".split())

    @functools.cached_property
    def valued_names(self) -> frozenset[str]:
        names = f"{self.values} {self.reads} {self.writes} {self.host_from} {self.text_from}".split()
        return frozenset(name for name in names if name.startswith("-"))

    def split(self, arguments: list[str]) -> Options:
        return split_options(arguments, self.flag_names, self.valued_names, self.stops)

    def risk(self, arguments: list[str], options: Options) -> str:
        """An argument that keeps the command from being understood, if there is one."""
        strict = not self.any_option and (self.does in ("read", "run") or self.handler)
        doubtful = [name for name in options.unlisted if strict or (self.risky and name[0] != "-")]
        return next(iter(doubtful), "") or mentions(arguments, self.risky.split(), self.valued_names)


class Variables(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    reason: str
    harmless: str
    special: str
    settings: str
    git_settings: str
    match: list[str]
    not_match: list[str]

    def is_special(self, name: str) -> bool:
        return bool(_names(self.special).fullmatch(name))

    def is_harmless(self, name: str, values: tuple[str, ...]) -> bool:
        listed = _names(self.harmless).fullmatch(name) or f"{name}={' '.join(values)}" in self.settings.split()
        return bool(listed) or (name.islower() and not self.is_special(name))

    def is_harmless_to_git(self, setting: str) -> bool:
        key, _, value = setting.partition("=")
        return any(_names(self.git_settings).fullmatch(text) for text in (key.lower(), f"{key.lower()}={value}"))


@functools.cache
def _names(listed: str) -> re.Pattern[str]:
    return re.compile("|".join(listed.replace(".", r"\.").replace("*", r"[\w.-]*").split()))


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "rules" / f"{name}.toml").read_text(encoding="utf-8"))


@functools.cache
def variables() -> Variables:
    return msgspec.convert(_load("variables"), Variables)


@functools.cache
def all_rules() -> list[ShellRule]:
    rules = []
    for document in map(_load, RULE_FILES):
        for table in document["rule"]:
            for name, value in (document["shared"][table.pop("like")] if "like" in table else {}).items():
                table[name] = f"{value} {table[name]}" if name in table and isinstance(value, str) else value
            rules.append(msgspec.convert(table, ShellRule))
    return rules


@functools.cache
def _by_program() -> dict[str, list[tuple[ShellRule, list[list[str]]]]]:
    index: dict[str, list[tuple[ShellRule, list[list[str]]]]] = {}
    for rule in all_rules():
        for command in rule.commands:
            programs, *words = (word.split("|") for word in command.split())
            for program in programs:
                index.setdefault(program, []).append((rule, words))
    return index


def _fits(operand: str, choices: list[str]) -> bool:
    return operand in choices or any("*" in choice and fnmatchcase(operand, choice) for choice in choices)


def _drop_stray_values(options: Options, words: list[list[str]]) -> None:
    """An address, a path or a number before the subcommand is the value of an option that the rule does not list."""
    index = options.sure_operands
    while index < min(len(words), len(options.operands)):
        if re.search(r"^\d|[/.=]", operand := options.operands[index]) and not _fits(operand, words[index]):
            del options.operands[index]
        else:
            index += 1


def select(program: str, arguments: list[str]) -> tuple[ShellRule, list[str], Options] | None:
    """The first rule that fits, the subcommand that it matched, and the rest of the arguments."""
    for rule, words in _by_program().get(program, ()):
        if rule.exactly and not (len(arguments) == 1 and arguments[0] in rule.exactly.split()):
            continue
        if words and not any(_fits(argument, words[0]) for argument in arguments):
            continue
        options = rule.split(arguments)
        if words and rule.does in get_args(BoundaryKind):
            _drop_stray_values(options, words)
        subcommand = options.operands[: len(words)]
        if len(subcommand) < len(words) or not all(map(_fits, subcommand, words)):
            continue
        # After an option that may take a value, what looks like a harmless subcommand may be that value.
        if rule.does in ("read", "run", "fetch", "unknown") and options.unlisted and options.sure_operands < len(words):
            continue
        if (rule.when and not options.has(rule.when)) or (rule.unless and options.has(rule.unless)):
            continue
        options.operands = options.operands[len(words) :]
        if rule.most_operands is None or len(options.operands) <= rule.most_operands:
            return rule, subcommand, options
    return None
