"""Gives freed memory back, which neither Python nor the C library does soon enough over weeks of running."""

import contextlib
import functools
import gc
import sys
import threading
from collections.abc import Iterator
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

_pausing = threading.Lock()
_pauses, _was_collecting = 0, True


@functools.cache
def _glibc() -> Any:
    """None with any other C library."""
    if sys.platform != "linux":
        return None
    import ctypes

    library = ctypes.CDLL(None)
    return library if hasattr(library, "malloc_trim") else None


def keep_heap_compact() -> None:
    if glibc := _glibc():
        # A thread's own heap would keep the most that it ever held.
        glibc.mallopt(_M_ARENA_MAX, 1)
        # Left to itself, this limit rises to 32 MB. Large buffers then push the heap's end ever further out, and small
        # things that last are strewn over all of it.
        glibc.mallopt(_M_MMAP_THRESHOLD, 512 << 10)
        glibc.mallopt(_M_TRIM_THRESHOLD, 2 << 20)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For as long as a thread runs that must not run finalizers. Python cannot spare just one."""
    global _pauses, _was_collecting
    with _pausing:
        if not _pauses:
            _was_collecting = gc.isenabled()
            gc.disable()
        _pauses += 1
    try:
        yield
    finally:
        with _pausing:
            _pauses -= 1
            if not _pauses and _was_collecting:
                gc.enable()
