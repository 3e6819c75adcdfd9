"""Bounds what commands leave in their caches and temporary folders, over all workspaces."""

import contextlib
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from yologate.platform.folders import data_folder, make_private
from yologate.undo.files import remove_tree, size_of
from yologate.workspace.workspace import Workspace

MAX_BYTES = 10_000_000_000
UNUSED_SECONDS = 30 * 24 * 3600
# They are measured after a command, and no more often than this.
MEASURE_SECONDS = 24 * 3600

_FOLDERS = ("caches", "tmp", "snapshot-1/cache")
_lock = threading.Lock()
_running: Counter[Path] = Counter()
_pruner = ThreadPoolExecutor(1, "pruner")


@contextlib.contextmanager
def using_caches(workspace: Workspace) -> Iterator[None]:
    state = workspace.state
    with _lock:
        _running[state] += 1
    try:
        os.utime(make_private(state))
        yield
    finally:
        with _lock:
            _running[state] -= 1
        with contextlib.suppress(OSError):
            _prune_if_due(data_folder())


def _prune_if_due(data: Path) -> None:
    if not (mark := data / "caches-measured").exists():
        mark.touch(0o600)
    elif abs(time.time() - mark.stat().st_mtime) > MEASURE_SECONDS:
        mark.touch()
        _pruner.submit(_prune, data)


def _prune(data: Path) -> None:
    """A workspace's caches go whole, since a package manager trusts whatever part it finds."""
    total = 0
    for used, state in sorted(((it.stat().st_mtime, it) for it in data.glob("workspaces/*")), reverse=True):
        with contextlib.suppress(OSError):
            folders = [state / name for name in _FOLDERS if (state / name).exists()]
            size = sum(map(size_of, folders))
            is_unwanted = total + size > MAX_BYTES or used < time.time() - UNUSED_SECONDS
            if not (is_unwanted and _remove(state, folders)):
                total += size


def _remove(state: Path, folders: list[Path]) -> bool:
    # Where recovery clears what a crash leaves of them.
    with _lock:
        if _running[state]:
            return False
        moved = [it.rename(make_private(state / "stages") / f"{it.name}-{os.urandom(4).hex()}") for it in folders]
    for folder in moved:
        remove_tree(folder)
    return True
