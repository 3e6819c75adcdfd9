"""The folder and the exported variables that one command of a conversation leaves to the next.

They go before the command as bash text, so that it is judged with them. Each command has a shell of its own.
"""

import os
import re
import secrets
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

MAX_REPORT_BYTES = 1_000_000

# Any other command changes neither, and is spared the cost of finding out.
_MAY_CHANGE = re.compile(
    r"\b(cd|pushd|popd|export|source|unset|eval|declare|typeset|set|deactivate)\b|(^|[\s;&|(])(\.\s|\w+\+?=)"
)
_NAME = re.compile(r"(?!(_|PWD|OLDPWD|SHLVL)$)[A-Za-z_]\w*", re.ASCII)
# An environment's own function for this does not outlive its shell.
_DEACTIVATE = 'deactivate() { PATH=${PATH/"$VIRTUAL_ENV/bin:"}; unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT; }; '
_REPORT = r"""
yologate_each() { local n; for n in $(compgen -e); do printf '\n%s=%q\n' "$n" "${!n-}"; done; };
yologate_end() { { set +eux; } 2>/dev/null; local n line IFS=$'\n' all=("$PWD"); set -f;
for n in $(compgen -e); do printf -v line '\n%s=%q\n' "$n" "${!n-}";
[[ $yologate_start$IFS == *"$line"* ]] || all+=("$n=${!n-}"); done;
for line in $yologate_start; do n=${line%%=*}; [[ -n ${!n+set} ]] || all+=("$n"); done;
printf '%s\0' MARK "${all[@]}" MARK; };
yologate_start=$(yologate_each); trap '{ yologate_end; } 2>/dev/null' EXIT;
""".replace("\n", " ")


@dataclass
class ShellState:
    # Empty for the workspace's root.
    folder: str = ""
    # None for one that is unset.
    variables: dict[str, str | None] = field(default_factory=dict)

    def prefix(self, command: str, hidden: dict[str, str] | None = None) -> str:
        """With `hidden`, the values are put in there as further variables, since anyone can see a command line."""
        words = [f"cd {shlex.quote(self.folder)} || exit; "] if self.folder and os.path.isdir(self.folder) else []
        for number, (name, value) in enumerate(self.variables.items()):
            if value is None:
                words.append(f"unset {name}; ")
            elif hidden is None:
                words.append(f"export {name}={shlex.quote(value)}; ")
            else:
                hidden[carrier := f"YOLOGATE_CARRIED_{number}"] = value
                words.append(f'export {name}="${carrier}"; unset {carrier}; ')
        return "".join(words) + _DEACTIVATE * bool(self.variables.get("VIRTUAL_ENV") and "deactivate" in command)


def may_change_state(command: str) -> bool:
    return bool(_MAY_CHANGE.search(command))


class StateReport:
    """Has a shell say, as it ends, where it is and which variables it has changed."""

    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self._on_output, self._mark = on_output, secrets.token_hex(8)
        self._report: bytes | None = None
        self._fields: list[str] = []

    def script(self) -> str:
        """One line, to go just before the command."""
        return _REPORT.replace("MARK", self._mark)

    def take(self, output: bytes) -> None:
        """Passes on all but the report."""
        mark = f"{self._mark}\0".encode()
        if self._report is None:
            before, found, output = output.partition(mark)
            if before:
                self._on_output(before)
            if not found:
                return
        report, found, rest = ((self._report or b"") + output).partition(mark)
        self._report = None if found or len(report) > MAX_REPORT_BYTES else report
        if found:
            self._fields = os.fsdecode(report).split("\0")[:-1]
            self.take(rest)

    @property
    def folder(self) -> str:
        return self._fields[0] if self._fields else ""

    def apply(self, state: ShellState, root: Path) -> None:
        if self._fields:
            state.folder = "" if self.folder == str(root) else self.folder
        for name, is_set, value in (it.partition("=") for it in self._fields[1:]):
            if _NAME.fullmatch(name):
                state.variables[name] = value if is_set else None
