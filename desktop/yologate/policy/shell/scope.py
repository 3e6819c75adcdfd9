"""What a shell knows at one point of a command."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from yologate.policy.shell.partial_text import JOB, NUMBER, OPAQUE, UNKNOWN, PipeData, numeric
from yologate.policy.shell.syntax import Node

# State of the shell that is kept with its variables, under names that no variable can have.
PUSHED, NO_CLOBBER, _FORGOTTEN = "pushed folders", "no clobber", "forgotten names"
# With this, a name in capitals that nothing has set is taken to be unset, as one in small letters always is.
LIKELY_UNSET = "likely unset"

_NUMBERS = {"?", "$", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID", "BASHPID", "EPOCHSECONDS", "PIPESTATUS"}
# Bash sets these whatever the environment says.
_OWN = {"_", "IFS", "OLDPWD", "SHLVL"}
_SET_BY_BASH = (*_OWN, "BASH", "DIRSTACK", "FUNCNAME", "HOSTNAME", "HOSTTYPE", "MACHTYPE", "OSTYPE", "REPLY")


@dataclass(slots=True)
class Scope:
    environment: Mapping[str, str]
    # The working folder, resolved. None when it cannot be told.
    folder: Path | None
    # Every variable is an array. "@" holds the positional parameters.
    variables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    exported: frozenset[str] = frozenset()
    # None for one that may or may not be defined.
    functions: Mapping[str, Node | None] = field(default_factory=dict)

    def copy(self) -> "Scope":
        return replace(self, variables=dict(self.variables))

    def values(self, name: str) -> tuple[str, ...]:
        if name in self.variables and name != "_":
            return self.variables[name]
        if name in ("@", "*", "#") or (name.isdigit() and int(name[:9])):
            given = self.variables.get("@", ())
            if UNKNOWN in "".join(given):
                return (NUMBER,) if name == "#" else (UNKNOWN,) * (1 if name.isdigit() else 2)
            return (str(len(given)),) if name == "#" else given[int(name[:9]) - 1 :][:1] if name.isdigit() else given
        if name in _NUMBERS:
            return (NUMBER,)
        if name in self.environment and name not in _OWN:
            return (self.environment[name],)
        # Bash has many variables of its own, all in capitals.
        unset = name == "TMPDIR" or (name.islower() and name != "histchars")
        unset |= LIKELY_UNSET in self.variables and not name.startswith(_SET_BY_BASH)
        return () if unset and (_FORGOTTEN not in self.variables or " " in name) else (UNKNOWN,)

    def value(self, name: str) -> str:
        return next(iter(self.values(name)), "")

    def setting(self, name: str) -> str:
        """A variable as a program would see it, empty if it is not set."""
        return self.value(name) if name in self.variables else self.environment.get(name, "")

    def enter(self, folder: Path | None, logical: str | None = None) -> None:
        self.variables["OLDPWD"] = self.values("PWD")
        self.variables["PWD"] = (logical or folder.as_posix() if folder else UNKNOWN,)
        self.folder = folder

    def forget(self) -> None:
        """After code that may have set any variable that was not set."""
        self.variables[_FORGOTTEN] = (UNKNOWN,)

    def child(self) -> "Scope":
        """As a new shell starts."""
        kept = self.exported | {"PWD"}
        variables = {name: value if name in kept else (UNKNOWN,) for name, value in self.variables.items()}
        return Scope(self.environment, self.folder, variables | {"@": ()}, self.exported)


def either(one: Scope | None, other: Scope | None) -> Scope | None:
    """What is known whichever way the command went. None stands for a way that it cannot go."""
    if one is None or other is None or one is other:
        return one or other
    variables = {}
    for name in one.variables.keys() | other.variables.keys():
        mine, theirs = one.values(name), other.values(name)
        if mine == theirs:
            variables[name] = mine
        elif max(len(mine), len(theirs)) > 1 or name == "@":
            variables[name] = (UNKNOWN, UNKNOWN)
        elif (JOB,) in (mine, theirs) and not (name in one.variables and name in other.variables):
            variables[name] = (JOB,)
        else:
            texts = (*(mine or ("",)), *(theirs or ("",)))
            variables[name] = (NUMBER if all(numeric(text) and text.strip() for text in texts) else UNKNOWN,)
    functions = {
        name: one.functions.get(name) if one.functions.get(name) is other.functions.get(name) else None
        for name in one.functions.keys() | other.functions.keys()
    }
    folder = one.folder if one.folder == other.folder else None
    return Scope(one.environment, folder, variables, one.exported & other.exported, functions)


@dataclass(slots=True)
class ExitScopes:
    """The scope after a command, by its exit status, and what it prints."""

    succeeded: Scope | None
    failed: Scope | None
    output: PipeData = OPAQUE

    @property
    def after(self) -> Scope | None:
        return either(self.succeeded, self.failed)


@dataclass
class ShellFrame:
    """What belongs to one shell process."""

    traps: list[tuple[str, Scope]] = field(default_factory=list)
    # The scope at each `break`, `continue`, `return` and `exit`.
    jumps: list[Scope] = field(default_factory=list)
    # Whether it prints just what its commands do, in order, and cannot be cut short by an error.
    orderly: bool = True
