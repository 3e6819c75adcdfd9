"""Keeps Python's garbage collector, which stops every thread, from going over libraries that will never be freed."""

import gc
import sys


def shorten_collections() -> None:
    """With a model's SDK loaded, a full collection stalls the window for 70 to 210 ms, and with this for 11 ms at most.

    The figures are the collector's CPU time in tests/bench/window_stall.py, whose limit is 50 ms.
    """
    modules = 0

    def freeze_after_imports(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        # Whatever else is alive just then is frozen too, so this is done only after an import.
        if phase == "start" and info["generation"] == 2 and len(sys.modules) > modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze_after_imports)
