"""Whether a program has a file open for writing, by Linux's leases or by lsof."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

HAS_LEASES = sys.platform == "linux"
# With more files than this, lsof lists all that are open.
_MAX_NAMED = 200
_RECENT_SECONDS = 600


def open_for_writing(files: Sequence[Path]) -> Path | None:
    """One of these regular files that is. Windows needs no test, as it refuses to rename such a file."""
    return next(filter(_refuses_lease, files), None) if HAS_LEASES else _ask_lsof(files)


def is_being_written(file: str, status: os.stat_result) -> bool:
    """Open for writing, and written lately. Quick enough for every file of a tree, so lsof is not asked."""
    return HAS_LEASES and time.time() - status.st_mtime < _RECENT_SECONDS and _refuses_lease(Path(file))


def _refuses_lease(path: Path) -> bool:
    assert sys.platform == "linux"
    import fcntl

    try:
        with contextlib.ExitStack() as stack:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            # A writer who comes while we hold the lease would otherwise end this process with SIGIO.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return not _on_network(path) or _ask_lsof([path]) is not None
    except OSError:
        # Another user's file, or a file system without leases.
        return False
    return False


def _on_network(path: Path) -> bool:
    """NFS and SMB also refuse a lease that their server has not granted."""
    import psutil

    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype.startswith(("nfs", "cifs", "smb"))


def _ask_lsof(files: Sequence[Path]) -> Path | None:
    if not files or (lsof := shutil.which("lsof", path="/usr/sbin:/usr/bin")) is None:
        return None
    by_identity = {((status := path.lstat()).st_dev, status.st_ino): path for path in files}
    names = files if len(files) <= _MAX_NAMED else []
    device, writing = 0, False
    # Each open file is a few lines, in the order of these letters: descriptor, access, device, inode.
    for field in subprocess.run([lsof, "-nPw", "-FfaDi", "--", *names], capture_output=True).stdout.splitlines():
        letter, value = field[:1], field[1:]
        if letter == b"a":
            writing = value in (b"w", b"u")
        elif letter == b"D":
            device = int(value, 16)
        elif letter == b"i" and writing and value.isdigit() and (device, int(value)) in by_identity:
            return by_identity[device, int(value)]
    return None
