"""Gives freed memory back, which neither Python nor the C library does soon enough over weeks of running."""

import gc
import sys

EVERY = 300


class Sweeper:
    def __init__(self) -> None:
        self._done = 0

    def count_work(self) -> None:
        """It goes by work and not by time, so that an idle app is never woken."""
        self._done += 1
        if self._done % EVERY == 0:
            gc.collect()
            if sys.platform == "linux":
                import ctypes

                # Each thread has a heap of its own, which only grows. Only glibc has this call.
                if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                    trim(0)
