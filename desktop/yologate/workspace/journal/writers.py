"""Whether a program has a file open for writing. It would go on writing into the undo store."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

HAS_LEASES = sys.platform == "linux"
_LSOF_BATCH = 500


def open_for_writing(files: Sequence[Path]) -> Path | None:
    """One of these regular files that is. Windows needs no test, as it refuses to rename such a file."""
    return next(filter(_refuses_lease, files), None) if HAS_LEASES else _ask_lsof(files)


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
    for start in range(0, len(files), _LSOF_BATCH):
        batch = files[start : start + _LSOF_BATCH]
        fields = subprocess.run([lsof, "-nPw", "-Ffai", "--", *batch], capture_output=True).stdout.splitlines()
        writing = False
        for field in fields:
            if field.startswith(b"a"):
                writing = field in (b"aw", b"au")
            elif writing and field.startswith(b"i"):
                return next((path for path in batch if path.lstat().st_ino == int(field[1:])), batch[0])
    return None
