"""Which files in a folder are secrets. On Linux the answer is kept, and brought up to date from inotify when asked."""

import contextlib
import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from pathlib import Path

from yologate.platform.folder_watcher import FolderWatcher
from yologate.workspace.sensitive_paths import is_secret, path_rule
from yologate.workspace.trees import is_within, outermost
from yologate.workspace.workspace import Workspace

KEPT_INDEXES = 12
# No secret is looked for in these: the rule excepts the first two, and git names files after branches.
_SKIPPED = frozenset({"node_modules", "site-packages", ".git"})
_KERNEL = ("proc", "sys")


class TooManyFilesError(Exception):
    """The folder has more entries than the caller would wait for."""


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def _is_noted(path: str) -> bool:
    """By its name alone, since what it holds changes without notice."""
    return any(path_rule(name).matches(path) for name in ("secret", "possible_key", "settings"))


class _Index:
    """The noted names below one folder, found by one walk if the folder can be watched, or else by one each time."""

    def __init__(self, root: Path, limit: int | None) -> None:
        self.root = str(root)
        self.limit = limit
        self.lock = threading.Lock()
        self.names: set[str] = set()
        self.too_large = False
        self.watcher = FolderWatcher()

    def walk(self, top: str) -> Iterator[os.DirEntry[str]]:
        waiting, seen = deque([top]), 0
        while waiting:
            self.watcher.watch(folder := waiting.popleft())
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
        self.names.update(entry.path for entry in self.walk(top) if _is_noted(entry.path.replace(os.sep, "/")))

    def refresh(self) -> None:
        for change, path in self.watcher.changes():
            if change == "file gone":
                self.names.discard(path)
            elif change == "file added" and _is_noted(path):
                self.names.add(path)
            elif change == "folder gone":
                self.names = {name for name in self.names if not is_within(name, path)}
            elif change == "folder added" and os.path.basename(path) not in _SKIPPED and not os.path.islink(path):
                self.add(path)
        if not self.watcher.covers(self.root):
            self.watcher.restart()
            self.names = set()
            self.add(self.root)

    def files(self) -> list[Path]:
        """With every other name that the same bytes have in this folder."""
        self.refresh()
        found: set[Path] = set()
        linked: set[int] = set()
        for name in filter(is_secret, map(Path, self.names)):
            path = Path(os.path.realpath(name))
            with contextlib.suppress(OSError):
                if path.is_file():
                    found.add(path)
                    if (status := path.stat()).st_nlink > 1:
                        linked.add(status.st_ino)
        if linked:
            found.update(Path(entry.path) for entry in self.walk(self.root) if entry.inode() in linked)
        return sorted(found)

    def settings(self) -> list[Path]:
        """As of the last look for secrets, which saves a second walk where the folder cannot be watched."""
        return sorted(filter(path_rule("settings").matches, map(Path, self.names)))


_indexes: OrderedDict[tuple[Path, int | None], _Index] = OrderedDict()
_lock = threading.Lock()


def _look_up(folder: Path, limit: int | None, find: Callable[[_Index], list[Path]]) -> list[Path]:
    with _lock:
        index = _indexes.pop((folder, limit), None) or _Index(folder, limit)
        _indexes[folder, limit] = index
        dropped = _indexes.popitem(last=False)[1] if len(_indexes) > KEPT_INDEXES else None
    if dropped:
        with dropped.lock:
            dropped.watcher.close()
    with index.lock:
        files = [] if index.too_large else find(index)
        if index.too_large or (folder, limit) not in _indexes:
            index.watcher.close()
        if index.too_large:
            raise TooManyFilesError(folder)
        return files


def secrets_below(folder: Path, limit: int | None = None) -> list[Path]:
    """The secret files below a folder, resolved. Raises TooManyFilesError past `limit` entries."""
    return _look_up(folder, limit, _Index.files)


def settings_files(workspace: Workspace) -> list[Path]:
    """The workspace's files that mix a tool's settings with credentials, as `secret_files` last found them."""
    return [path for root in outermost(workspace.roots) for path in _look_up(root, None, _Index.settings)]


def secret_files(workspace: Workspace) -> list[Path]:
    """The workspace's secret files, and those anywhere that such a name links to. Safe from any thread."""
    found = (path for root in outermost(workspace.roots) for path in secrets_below(root))
    return [it for it in found if workspace.contains(it) or not (workspace.is_ours(it) or it.parts[1] in _KERNEL)]
