"""Which files in a folder are secrets. On Linux the answer is kept, and brought up to date from inotify when asked."""

import contextlib
import os
import sys
import threading
from collections import OrderedDict, deque
from collections.abc import Iterator
from pathlib import Path

from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.workspace import Workspace

if sys.platform == "linux":
    from yologate.platform.linux import inotify

KEPT_INDEXES = 12
# No secret is looked for in these: the rule excepts the first two, and git names files after branches.
_SKIPPED = frozenset({"node_modules", "site-packages", ".git"})


class TooManyFilesError(Exception):
    """The folder has more entries than the caller would wait for."""


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


class _Index:
    """The secret names below one folder, found by a walk each time."""

    def __init__(self, root: Path, limit: int | None) -> None:
        self.root = str(root)
        self.limit = limit
        self.lock = threading.Lock()
        self.names: set[str] = set()
        self.too_large = False

    def entering(self, folder: str) -> None:
        """Called before a folder is listed."""

    def walk(self, top: str) -> Iterator[os.DirEntry[str]]:
        waiting, seen = deque([top]), 0
        while waiting:
            self.entering(folder := waiting.popleft())
            entries = _entries(folder)
            seen += len(entries)
            if self.limit is not None and seen > self.limit:
                self.too_large = True
                return
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield entry
                elif entry.name not in _SKIPPED:
                    waiting.append(entry.path)

    def add(self, top: str) -> None:
        self.names.update(entry.path for entry in self.walk(top) if is_secret(entry.path.replace(os.sep, "/")))

    def refresh(self) -> None:
        self.names = set()
        self.add(self.root)

    def close(self) -> None:
        """Gives back what it holds in the kernel. It can still be used."""

    def files(self) -> list[Path]:
        """With every other name that the same bytes have in this folder."""
        self.refresh()
        found: set[Path] = set()
        linked: set[int] = set()
        for name in self.names:
            path = Path(os.path.realpath(name))
            with contextlib.suppress(OSError):
                if path.is_file():
                    found.add(path)
                    if (status := path.stat()).st_nlink > 1:
                        linked.add(status.st_ino)
        if linked:
            found.update(Path(entry.path) for entry in self.walk(self.root) if entry.inode() in linked)
        return sorted(found)


if sys.platform == "linux":

    class _WatchedIndex(_Index):
        """Walks once. Where the kernel has no watches to spare, it walks each time."""

        def __init__(self, root: Path, limit: int | None) -> None:
            super().__init__(root, limit)
            self.queue: inotify.Inotify | None = None
            self.folders: dict[int, str] = {}

        def entering(self, folder: str) -> None:
            try:
                if self.queue:
                    self.folders[self.queue.watch(folder, inotify.NAMES | inotify.ATTRIB)] = folder
            except (FileNotFoundError, PermissionError):
                pass
            except OSError:
                self.close()

        def close(self) -> None:
            if self.queue:
                self.queue.close()
            self.queue, self.folders = None, {}

        def refresh(self) -> None:
            if not self._caught_up():
                self.close()
                with contextlib.suppress(OSError):
                    self.queue = inotify.Inotify()
                super().refresh()

        def _caught_up(self) -> bool:
            if self.queue is None:
                return False
            for watch, event, name in list(self.queue.drain()):
                if event & (inotify.OVERFLOW | inotify.UNMOUNT):
                    return False
                if event & inotify.IGNORED:
                    self.folders.pop(watch, None)
                elif name and watch in self.folders:
                    self._apply(os.path.join(self.folders[watch], name), event)
            # The same watch comes back only while the root is the same folder.
            with contextlib.suppress(OSError):
                watch = self.queue.watch(self.root, inotify.NAMES | inotify.ATTRIB) if self.queue else -1
                return self.folders.get(watch) == self.root
            return False

        def _apply(self, path: str, event: int) -> None:
            if not event & inotify.IS_FOLDER:
                if event & (inotify.DELETE | inotify.MOVED_FROM):
                    self.names.discard(path)
                elif is_secret(path):
                    self.names.add(path)
            elif event & inotify.MOVED_FROM:
                self.names = {name for name in self.names if not name.startswith(path + "/")}
                for watch, folder in list(self.folders.items()):
                    if self.queue and (folder + "/").startswith(path + "/"):
                        self.queue.forget(watch)
                        del self.folders[watch]
            elif os.path.basename(path) not in _SKIPPED and not os.path.islink(path):
                # A new mode may have opened a folder that could not be listed.
                known = event & inotify.ATTRIB and path in self.folders.values()
                if not known:
                    self.add(path)

    _new_index: type[_Index] = _WatchedIndex
else:
    _new_index = _Index

_indexes: OrderedDict[tuple[Path, int | None], _Index] = OrderedDict()
_lock = threading.Lock()


def secrets_below(folder: Path, limit: int | None = None) -> list[Path]:
    """The secret files below a folder, resolved. Raises TooLargeError past `limit` entries."""
    with _lock:
        index = _indexes.pop((folder, limit), None) or _new_index(folder, limit)
        _indexes[folder, limit] = index
        dropped = _indexes.popitem(last=False)[1] if len(_indexes) > KEPT_INDEXES else None
    if dropped:
        with dropped.lock:
            dropped.close()
    with index.lock:
        files = [] if index.too_large else index.files()
        if index.too_large or (folder, limit) not in _indexes:
            index.close()
        if index.too_large:
            raise TooManyFilesError(folder)
        return files


def secret_files(workspace: Workspace) -> list[Path]:
    """The regular files in the workspace that are secrets, or that a secret's name links to. Safe from any thread."""
    return [path for root in workspace.roots for path in secrets_below(root) if workspace.contains(path)]
