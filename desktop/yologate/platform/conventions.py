"""What each system is called, where programs keep things there, and how commands are typed."""

import os
import platform
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

END_OF_INPUT_KEYS = "Ctrl+Z" if sys.platform == "win32" else "Ctrl+D"
# The shell through which programs run a command line.
SHELL_IS_POSIX = os.name == "posix"
# What the system may add to a name when it looks for a program.
PROGRAM_SUFFIXES = ("", ".exe", ".cmd", ".bat") if os.name == "nt" else ("",)


def system_name() -> str:
    return platform.system().replace("Darwin", "macOS")


def split_command_line(line: str) -> list[str]:
    return shlex.split(line, posix=SHELL_IS_POSIX)


def home_in(environment: Mapping[str, str]) -> Path:
    """The home folder of a program with this environment. Windows takes no notice of HOME."""
    return Path((environment.get("HOME") if os.name == "posix" else None) or Path.home())


def system_settings_folder(title: str, unix_name: str) -> Path:
    """Where an administrator puts a program's settings for every user."""
    parent = {"darwin": "/Library/Application Support", "win32": "C:/Program Files"}.get(sys.platform)
    return Path(parent, title) if parent else Path("/etc", unix_name)
