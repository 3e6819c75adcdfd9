"""Keeps Python's garbage collector, which stops every thread, from going over libraries that will never be freed."""

import gc
import sys


def shorten_collections() -> None:
    """With a model's SDK loaded, a full collection would otherwise freeze the window for a fifth of a second."""
    modules = 0

    def set_libraries_aside(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        # Whatever else is alive just then is set aside too, so this is done only after an import.
        if phase == "start" and info["generation"] == 2 and len(sys.modules) > modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(set_libraries_aside)
