"""What a stat walk says of a workspace, and where two such walks differ."""

import contextlib
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from yologate.platform.file_system import has_children

MAX_ENTRIES = 1_000_000

# Mode, inode, size, time of writing, time of change and number of names. A folder has only its mode.
Stamp = tuple[int, int, int, int, int, int]
# The entries of each folder that could be listed. The roots are entries of the folder "".
Listing = dict[str, dict[str, Stamp]]

# Stands for something that is there but was not copied.
LEFT_OUT: Stamp = (0, 0, 0, 0, 0, 0)

_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def stamp_of(status: os.stat_result) -> Stamp | None:
    """None for what no copy could bring back: a socket, a device or a junction."""
    mode = status.st_mode
    if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
        return mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_nlink
    if stat.S_ISFIFO(mode) or has_children(status):
        return mode, 0, 0, 0, 0, 0
    return None


def is_folder(stamp: Stamp | None) -> bool:
    return stamp is not None and stat.S_ISDIR(stamp[0])


def settled(stamp: Stamp, seen_ns: int | None = None) -> Stamp:
    """A file that is written again within one tick of its clock keeps its times, so a fresh stamp must not match."""
    changed = max(stamp[3:5]) if os.name == "nt" else stamp[4]
    tick = _TICK_NS if stamp[3] % 10_000_000 or stamp[4] % 10_000_000 else _COARSE_TICK_NS
    return (*stamp[:4], -1, stamp[5]) if changed + tick > (seen_ns or time.time_ns()) else stamp


def _entries(folder: str) -> dict[str, Stamp]:
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if stamp := stamp_of(entry.stat(follow_symlinks=False)):
                    found[entry.name] = stamp
            except FileNotFoundError:
                continue
    return found


def list_roots(roots: Iterable[Path], entering: Callable[[str, Stamp], bool] = lambda *_: True) -> Listing:
    """A folder that cannot be listed, that `entering` turns down or that lies past MAX_ENTRIES is only an entry."""
    tops = {str(root): stamp for root in roots if os.path.lexists(root) and (stamp := stamp_of(root.lstat()))}
    listing, waiting, count = {"": tops}, deque([""]), 0
    while waiting:
        parent = waiting.popleft()
        for name, stamp in listing[parent].items():
            if (
                stat.S_ISDIR(stamp[0])
                and count <= MAX_ENTRIES
                and entering(folder := os.path.join(parent, name), stamp)
            ):
                with contextlib.suppress(OSError):
                    listing[folder] = _entries(folder)
                    count += len(listing[folder])
                    waiting.append(folder)
    return listing


def differences(old: Listing, new: Listing) -> Iterator[tuple[str, Stamp | None, Stamp | None]]:
    """Each entry that differs, in the folders that both have listed. Parents come before what is below them."""
    for folder, entries in new.items():
        if (was := old.get(folder, entries)) != entries:
            for name in sorted(was.keys() | entries.keys()):
                if was.get(name) != entries.get(name):
                    yield os.path.join(folder, name), was.get(name), entries.get(name)


def with_contents(listing: Listing, top: str, stamp: Stamp) -> Iterator[tuple[str, Stamp]]:
    waiting = [(top, stamp)]
    while waiting:
        path, _ = entry = waiting.pop()
        yield entry
        waiting.extend((os.path.join(path, name), below) for name, below in listing.get(path, {}).items())
