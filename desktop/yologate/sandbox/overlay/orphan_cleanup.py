"""Kills the sandboxes that a crash left: bubblewrap's child waits for ever if bubblewrap dies just after forking."""

import contextlib
import hashlib
import os
import signal
from pathlib import Path

from yologate.platform.folders import data_folder


def prelude_name() -> str:
    """Of a file in memory, which a sandbox holds until its command starts."""
    return f"yologate-prelude-{hashlib.sha256(os.fsencode(data_folder())).hexdigest()[:16]}"


def kill_orphans() -> None:
    """For start-up, when no sandbox of this data folder is ours."""
    held = f"/memfd:{prelude_name()} (deleted)"
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_bytes() == b"bwrap\n" and held in map(os.readlink, (process / "fd").iterdir()):
                os.kill(int(process.name), signal.SIGKILL)
