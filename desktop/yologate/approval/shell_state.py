"""The folder, the variables and the functions that one command of a conversation leaves to the next.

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
    r"\b(cd|pushd|popd|export|source|unset|eval|declare|typeset|set|deactivate)\b|(^|[\s;&|(])(\.\s|\w+\+?=|\w+\s*\(\)|function\s|read\s)"
)
_DEFINED = re.compile(r"(?<![\w$-])(\w+)(?=\+?=|\s*\(\))|\b(?:function|unset(?: -f)?|read(?: -r)?) (\w+)", re.ASCII)
# Among the variables, what begins the name of a function or of one that is not exported. Its value is bash text.
LOCAL = "local "
_NAME = re.compile(r"(?!(_|_n|_line|_all|IFS|PWD|OLDPWD|SHLVL)$)[A-Za-z_]\w*", re.ASCII)
# An environment's own function for this does not outlive its shell.
_DEACTIVATE = 'deactivate() { PATH=${PATH/"$VIRTUAL_ENV/bin:"}; unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT; }; '
_REPORT = r"""
yologate_each() { local _n; for _n in $(compgen -e); do printf '\n%s=%q\n' "$_n" "${!_n-}"; done; };
yologate_end() { { set +eux; } 2>/dev/null; local _n _line IFS=$'\n' _all=("$PWD"); set -f;
for _n in $(compgen -e); do printf -v _line '\n%s=%q\n' "$_n" "${!_n-}";
[[ $yologate_start$IFS == *"$_line"* ]] || _all+=("$_n=${!_n-}"); done;
for _line in $yologate_start; do _n=${_line%%=*}; [[ -n ${!_n+set} ]] || _all+=("$_n"); done;
for _n in NAMES; do if declare -F "$_n" >/dev/null; then _all+=("local $_n=f$(declare -f "$_n")");
elif _line=$(declare -p "$_n"); then
[[ $_line == "declare -- "* ]] && _all+=("local $_n=v${!_n-}") || _all+=("local $_n");
[[ $_line == "declare -"[aA]" "* ]] && _all+=("local $_n=f$_line"); else _all+=("local $_n"); fi; done;
printf '%s\0' MARK "${_all[@]}" MARK; };
yologate_start=$(yologate_each); trap '{ yologate_end; } 2>/dev/null' EXIT;
""".replace("\n", " ")


@dataclass
class ShellState:
    # Empty for the workspace's root.
    folder: str = ""
    # None for one that is unset.
    variables: dict[str, str | None] = field(default_factory=dict)
    # Functions by which an agent supplies standard programs. A command is judged as if it ran those programs.
    supplied: str = ""

    def _needed_by(self, command: str) -> dict[str, str | None]:
        """Of what is not exported, only what it names. The rest would only make it harder to judge."""
        found: dict[str, str | None] = {}
        texts = [command]
        while texts:
            for name in {
                LOCAL + word for word in re.findall(r"\w+", texts.pop())
            } & self.variables.keys() - found.keys():
                found[name] = self.variables[name]
                texts.append(found[name] or "")
        return dict(sorted(found.items())) | {
            name: it for name, it in self.variables.items() if not name.startswith(LOCAL)
        }

    def prefix(self, command: str, hidden: dict[str, str] | None = None) -> str:
        """With `hidden`, the values are put in there as further variables, since anyone can see a command line."""
        words = [f"cd {shlex.quote(self.folder)} || exit; "] if self.folder and os.path.isdir(self.folder) else []
        for number, (name, value) in enumerate(self._needed_by(command).items()):
            if name.startswith(LOCAL) and hidden is None:
                words.append(f"{value}; ")
            elif name.startswith(LOCAL) and hidden is not None:
                hidden[carrier := f"YOLOGATE_CARRIED_{number}"] = value or ""
                words.append(f'eval "${carrier}"; unset {carrier}; ')
            elif value is None:
                words.append(f"unset {name}; ")
            elif hidden is None:
                words.append(f"export {name}={shlex.quote(value)}; ")
            else:
                hidden[carrier := f"YOLOGATE_CARRIED_{number}"] = value
                words.append(f'export {name}="${carrier}"; unset {carrier}; ')
        if self.supplied and hidden is not None:
            hidden["YOLOGATE_SUPPLIED"] = self.supplied
            words.append('eval "$YOLOGATE_SUPPLIED"; unset YOLOGATE_SUPPLIED; ')
        return "".join(words) + _DEACTIVATE * bool(self.variables.get("VIRTUAL_ENV") and "deactivate" in command)


def may_change_state(command: str) -> bool:
    return bool(_MAY_CHANGE.search(command))


class StateReport:
    """Has a shell say, as it ends, where it is and which variables it has changed."""

    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self._on_output, self._mark = on_output, secrets.token_hex(8)
        self._report: bytes | None = None
        self._fields: list[str] = []

    def script(self, command: str) -> str:
        """One line, to go just before the command."""
        names = {one or other for one, other in _DEFINED.findall(command)}
        return _REPORT.replace("MARK", self._mark).replace("NAMES", " ".join(sorted(filter(_NAME.fullmatch, names))))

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
            if name.startswith(LOCAL) and _NAME.fullmatch(bare := name.removeprefix(LOCAL)):
                state.variables.pop(name, None)
                if is_set:
                    state.variables[name] = f"{bare}={shlex.quote(value[1:])}" if value[:1] == "v" else value[1:]
            elif _NAME.fullmatch(name):
                state.variables[name] = value if is_set else None
