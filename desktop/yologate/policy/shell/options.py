"""A program's arguments, split into options and operands as getopt would."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from yologate.policy.shell.partial_text import UNKNOWN


@dataclass(slots=True)
class Options:
    given: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    # Options that the rule does not list, and how many operands came before the first of them.
    unlisted: list[str] = field(default_factory=list)
    sure_operands: int = 0
    # How many operands came before `--`.
    divider: int | None = None

    def has(self, names: str) -> bool:
        return bool(self.all(names))

    def all(self, names: str) -> list[str]:
        """The value of each use of these space-separated options."""
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def last(self, names: str, default: str = "") -> str:
        return next(reversed(self.all(names)), default)


def split_options(arguments: list[str], flags: Collection[str], valued: Collection[str], stops: bool) -> Options:
    """`stops` ends the options at the first operand, as a program does that runs the rest."""
    options = Options()
    waiting = arguments[::-1]
    while waiting:
        argument = waiting.pop()
        if argument == "--":
            options.divider = len(options.operands)
            break
        if argument.startswith("-") and argument != "-":
            _take(argument, waiting, options, flags, valued)
            continue
        if argument.startswith(UNKNOWN):
            options.unlisted.append(argument)
        options.operands.append(argument)
        options.sure_operands += not options.unlisted
        if stops:
            break
    options.operands += reversed(waiting)
    return options


def _take(argument: str, waiting: list[str], options: Options, flags: Collection[str], valued: Collection[str]) -> None:
    name, equals, value = argument.partition("=")
    if argument.startswith("--") or (len(name) > 2 and (name in flags or name in valued)):
        if name in valued and not equals and waiting:
            value = waiting.pop()
        elif name not in flags and name not in valued:
            options.unlisted.append(name)
        options.given.append((name, value))
        return
    if re.fullmatch(r"-\d+", argument):
        options.given.append((argument, ""))
        return
    for position, letter in enumerate(argument[1:], start=2):
        name, rest = "-" + letter, argument[position:]
        # A flag listed as "-i=" may have a value, but only joined to it.
        if name in valued or name + "=" in flags:
            options.given.append((name, rest or (waiting.pop() if waiting and name in valued else "")))
            return
        if name not in flags:
            options.unlisted.append(name)
        options.given.append((name, ""))


def mentions(arguments: list[str], names: Collection[str], valued: Collection[str]) -> str:
    """The first argument that could be one of these options, however it is bundled, shortened or placed."""
    for argument in arguments if names else ():
        if not argument.startswith("-") or argument == "--":
            continue
        name = argument.partition("=")[0]
        if name in names or UNKNOWN in name:
            return argument
        if name.startswith("--"):
            if name not in valued and any(full.startswith(name) for full in names):
                return argument
            continue
        for letter in argument[1:]:
            if "-" + letter in names:
                return argument
            if "-" + letter in valued:
                break
    return ""
