"""Other programs: those that a test needs, and waiting for what they do."""

import os
import shutil
import sys
import time

import psutil
import pytest


def lacking(reason):
    """Skips the test, except in CI, where all that the tests need is installed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_programs(programs):
    """Takes each program with the Debian package that holds it."""
    missing = [package for program, package in programs.items() if not shutil.which(program)]
    if missing or sys.platform != "linux":
        lacking(f"This needs Linux and these packages: {' '.join(missing or programs.values())}")


def until(look, what="", seconds=30, pause=time.sleep):
    """The first true value of `look()`. Other processes give no signal, so this has to ask again."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or look}"
        pause(0.02)
    return found


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
