"""Reads a change log as a change set: the net changes, and a view of the files as they were."""

import contextlib
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from yologate.platform.linux.libc import pinned
from yologate.sandbox.in_place.change_log import ChangeLog
from yologate.sandbox.in_place.shared_files import companions
from yologate.undo.files import DISK
from yologate.workspace.changes import Change, Chmod, FileView, Move, Put, Remove
from yologate.workspace.git.index import is_index, staged_content
from yologate.workspace.trees import opened_up, same_bytes


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folders_above(paths: Iterable[str]) -> set[str]:
    folders = {path.rpartition("/")[0] for path in paths}
    return folders.union(*map(parents, folders)) - {""}


def _outermost(paths: set[str]) -> set[str]:
    return {path for path in paths if paths.isdisjoint(parents(path))}


def _touched(log: ChangeLog) -> list[str]:
    return [*log.arrivals, *map(log.place, (*log.copies, *log.modes)), *_former_places(log)]


def _former_places(log: ChangeLog) -> Iterator[str]:
    for original in log.departures:
        folder, _, name = original.rpartition("/")
        yield f"{log.place(folder)}/{name}"


@contextlib.contextmanager
def folders_opened(log: ChangeLog) -> Iterator[bool]:
    """Lets us into the folders above each change, wherever they move meanwhile. Gives whether any was closed."""
    with contextlib.ExitStack() as stack:
        were_closed = False
        for folder in sorted(_folders_above(_touched(log))):
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                # One of another user's, such as /home, stays as it is.
                with contextlib.suppress(OSError):
                    pin = stack.enter_context(pinned(folder))
                    stack.enter_context(opened_up(pin, status := os.stat(pin)))
                    were_closed |= status.st_mode & stat.S_IRWXU != stat.S_IRWXU
        yield were_closed


def attributes(path: Path | str) -> dict[str, bytes]:
    with contextlib.suppress(OSError):
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}


def is_unchanged(earlier: str, path: str) -> bool:
    """Of two regular files. Git rewrites its index to note times, with the same things staged."""
    old, new = DISK.lstat(Path(earlier)), DISK.lstat(Path(path))
    if not (old and new and stat.S_ISREG(old.st_mode) and old.st_mode == new.st_mode):
        return False
    with contextlib.suppress(PermissionError):
        if is_index(path):
            return staged_content(Path(earlier).read_bytes()) == staged_content(Path(path).read_bytes())
        if all(getattr(old, it) == getattr(new, it) for it in ("st_size", "st_mtime_ns", "st_uid", "st_gid")):
            return attributes(earlier) == attributes(path) and same_bytes(Path(earlier), Path(path))
    return False


def view_before(log: ChangeLog) -> FileView:
    """It holds until the log, or the files, change again."""
    entries: dict[str, Change] = {}
    for path in log.arrivals:
        if not log.is_kept(path) and (name := log.inherited_origin(path)):
            entries[name] = Remove(Path(name))
    for original, place in (log.departures | log.copies).items():
        entries[original] = Put(Path(original), Path(place))
    for database in log.shared:
        # Its copy was made through SQLite, and has all that the live log had.
        entries |= {name: Remove(Path(name)) for name in companions(database) if name not in entries}
    return FileView().after(list(entries.values()))


def _plain_moves(
    log: ChangeLog, moved: dict[str, str], present: Collection[str], written: Collection[str]
) -> dict[str, str]:
    """Those that a change set can give as moves: with no further change within them, above them or to them."""
    changed_now = _folders_above([*present, *written, *map(log.place, log.modes)]).union(written)
    emptied, sources = _folders_above(log.departures), set(moved.values())
    return {
        path: source
        for path, source in moved.items()
        if path not in changed_now
        and source not in emptied
        and not any(folder in moved or folder in log.departures for folder in parents(path))
        and not any(folder in sources or folder in present for folder in parents(source))
    }


def _is_gone(log: ChangeLog, original: str) -> bool:
    """What someone else has put there since is not the command's to remove. Its own socket replaces only a socket."""
    if original in log.arrivals and Path(original).is_socket():
        return not Path(log.place(original)).is_socket()
    return not os.path.lexists(original)


def net_changes(log: ChangeLog, is_temporary: Callable[[Path], bool]) -> list[Change]:
    """Each Put is staged at its own path. A move to or from a temporary file is a Put and a Remove."""
    present = {
        path: original
        for path, original in log.arrivals.items()
        if not log.is_kept(path) and (status := DISK.lstat(Path(path))) and not stat.S_ISSOCK(status.st_mode)
    }
    written = {
        place
        for original, copy in log.copies.items()
        if not log.is_kept(place := log.place(original)) and os.path.lexists(place) and not is_unchanged(copy, place)
    }
    moved = {path: source for path, source in present.items() if source}
    moves = {
        path: source
        for path, source in _plain_moves(log, moved, present, written).items()
        if not is_temporary(Path(path)) and not is_temporary(Path(source))
    }
    puts, sources = _outermost(present.keys() - moves.keys() | written), set(moves.values())
    taken = puts | moves.keys()
    changes: list[Change] = [
        Put(Path(path), Path(path))
        for path in puts
        if path in sources
        or path not in log.departures
        or not is_unchanged(log.copies.get(path, log.place(path)), path)
    ]
    changes += [Move(Path(path), Path(source)) for path, source in moves.items()]
    for path in _outermost({path for path in log.departures.keys() - sources if _is_gone(log, path)}):
        if path not in taken and taken.isdisjoint(parents(path)):
            changes.append(Remove(Path(path)))
    for original, (before, mode) in log.modes.items():
        place = log.place(original)
        is_in_a_put = place not in moves and not puts.isdisjoint((place, *parents(place)))
        if before != mode and not log.is_kept(place) and not is_in_a_put:
            changes.append(Chmod(Path(place), mode))
    return sorted(changes, key=lambda change: (not isinstance(change, Chmod), change.path))
