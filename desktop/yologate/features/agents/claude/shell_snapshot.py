"""Reads the file that Claude Code's shell loads before each command. Nothing of it is run here."""

import contextlib
import re
import shlex
import shutil
from pathlib import Path

from yologate.features.agents.shell_definitions import ShellDefinitions

_USERS_FUNCTION = re.compile(r"^eval \$'((\S+) \(\) (?:[^'\\]|\\.)*)'", re.MULTILINE)
_ALIAS = re.compile(r"^alias -- ([^\s=]+)=(.*)", re.MULTILINE)
_GLOB_OPTION = re.compile(r"^shopt -s (dotglob|failglob|globstar|nocaseglob|nullglob)$", re.MULTILINE)
# An indented one is defined only where the program is missing.
_SUPPLIED = re.compile(r"^( *)function (\w+) \{\n.*?^\}$", re.MULTILINE | re.DOTALL)


def read_snapshot(text: str, search_path: str) -> ShellDefinitions:
    found = ShellDefinitions(glob_options=_GLOB_OPTION.findall(text))
    for quoted, name in _USERS_FUNCTION.findall(text):
        with contextlib.suppress(UnicodeError):
            found.users[name] = quoted.encode().decode("unicode_escape").encode("latin-1").decode()
    for name, quoted in _ALIAS.findall(text):
        with contextlib.suppress(ValueError):
            found.add_alias(name, " ".join(shlex.split(quoted)))
    for function in _SUPPLIED.finditer(text):
        name = function[2]
        if not function[1] or not (name in found.users or shutil.which(name, path=search_path)):
            found.supplied[name] = function[0]
            found.users.pop(name, None)
    return found


def latest_snapshot(home: Path) -> str:
    """Nothing tells which session's a snapshot is, and all are made from the same start-up files."""
    with contextlib.suppress(OSError, ValueError):
        latest = max((home / "shell-snapshots").glob("snapshot-*.sh"), key=lambda it: it.stat().st_mtime_ns)
        return latest.read_text(encoding="utf-8", errors="replace")
    return ""
