"""Locks that the operating system frees when their process ends, however it ends."""

import contextlib
import os
import sys
import time
from collections.abc import Callable

from yologate.platform.folders import data_folder, make_private
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

# A holder that is killed while it starts a program leaves the lock to that child, until its `exec`.
REMNANT_SECONDS = 2

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl

    def _holder_has_died(descriptor: int) -> bool:
        try:
            os.kill(int(os.pread(descriptor, 16, 0)), 0)
        except (OSError, ValueError, OverflowError) as error:
            return isinstance(error, ProcessLookupError)
        return False

    def _take(descriptor: int) -> bool:
        deadline = time.monotonic() + REMNANT_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except (BlockingIOError, PermissionError):
                if not _holder_has_died(descriptor) or time.monotonic() > deadline:
                    return False
                time.sleep(0.005)
        # The lock holds on a full disk too.
        with contextlib.suppress(OSError):
            os.pwrite(descriptor, b"%16d" % os.getpid(), 0)
        return True


def try_lock(name: str) -> Callable[[], None] | None:
    """Gives the way to free it, or None if another process holds it."""
    try:
        with contextlib.ExitStack() as held:
            descriptor = os.open(make_private(data_folder()) / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o600)
            held.callback(os.close, descriptor)
            return held.pop_all().close if _take(descriptor) else None
    except OSError as error:
        raise YologateError(tr("{path} cannot be used: {cause}", path=data_folder(), cause=error)) from error
