"""Locks that the operating system frees when their process ends, however it ends."""

from collections.abc import Callable

from yologate.host.folders import data_folder, make_private
from yologate.host.language import tr
from yologate.protocol.errors import YologateError


def try_lock(name: str) -> Callable[[], None] | None:
    """Gives the way to free it, or None if another process holds it."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(make_private(data_folder()) / f"{name}.lock", mode=0o600, thread_local=False)
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise YologateError(tr("{path} cannot be used: {cause}", path=data_folder(), cause=error)) from error
    return lock.release
