"""Ends a child's process group when this process ends, by `kill -9` too."""

import subprocess
import sys


def start_watchdog(group: int) -> "subprocess.Popen[bytes] | None":
    """It kills the group once its input closes. None on Windows."""
    if sys.platform == "win32":
        return None
    words, quiet = ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"', str(group)], subprocess.DEVNULL
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, start_new_session=True)
