"""Processes: their environment without credentials, their resource limits, and ending them with all their children."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

CHILD_MARK = "YOLOGATE_CHILD"
# No more, since the commands that inherit it may use `select`.
DESCRIPTORS = 1024

_CREDENTIAL = re.compile(
    r"^YOLOGATE_|(^|_)((API|ACCESS|PRIVATE)_?KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|PAT)(_|$)|PASSWORD$",
    re.IGNORECASE,
)
# STRIPE_KEY holds a credential and CACHE_KEY does not, which only their values tell.
_KEY_VALUE = re.compile(r"(?=.*\d)[\w+/=-]{20,}")


def _is_credential(name: str, value: str) -> bool:
    return bool(_CREDENTIAL.search(name) or (name.upper().endswith("_KEY") and _KEY_VALUE.fullmatch(value)))


def child_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The user's environment without our keys, under any name, or anything else named like a credential."""
    keys = {value for name, value in os.environ.items() if name.endswith("_API_KEY") and len(value) >= 8}
    return {
        name: value
        for name, value in environment.items()
        if not _is_credential(name, value) and not any(key in value for key in keys)
    } | {CHILD_MARK: "1", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0"}


def allow_enough_descriptors() -> None:
    """macOS starts a program with room for 256, which 50 busy conversations nearly fill."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < DESCRIPTORS:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, hard))


def limit_this_process(memory_bytes: int, cpu_seconds: int) -> None:
    """It also leaves no core dump. Does nothing on Windows."""
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_CPU: cpu_seconds, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            # A lower limit may be in force already.
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (most, most))


def process_tree(pid: int) -> "list[psutil.Process]":
    """It and all below it; none if it is gone."""
    import psutil

    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def kill_tree(pid: int) -> None:
    """Ends a child that was started in a session of its own, with all that it started."""
    import psutil

    processes = process_tree(pid)
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, 9)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def start_watchdog(group: int) -> "subprocess.Popen[bytes] | None":
    """Once its input closes, as when this process ends, it kills the group and each whose number came as a line."""
    if sys.platform == "win32":
        return None
    script = 'all=$0; while read group; do all="$all $group"; done; for it in $all; do kill -s KILL -- "-$it"; done'
    words, quiet = ["/bin/sh", "-c", script, str(group)], subprocess.DEVNULL
    return subprocess.Popen(words, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, start_new_session=True)
