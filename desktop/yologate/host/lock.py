"""Locks that the operating system frees when their process ends, however it ends."""

import contextlib
import os
import sys
from collections.abc import Callable

from yologate.host.folders import data_folder, make_private
from yologate.host.language import tr
from yologate.protocol.errors import YologateError


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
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
