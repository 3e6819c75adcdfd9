"""Shows a background command the edits that are made to the workspace while it runs.

An overlay remembers what it has looked up below it, and tells no watcher inside of changes there. So each edit is
made again through the overlay, where a server's own watcher sees it.
"""

import contextlib
import os
import shutil
import stat
import threading
import time
from pathlib import Path

from yologate.platform.linux import inotify
from yologate.platform.linux.libc import poll
from yologate.sandbox.overlay.mount_plan import MAX_COPIED_BYTES, MountPlan
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.sandbox.overlay.upper_layer import SyncedFile, signature
from yologate.workspace.sensitive_paths import is_secret

_EVENTS = inotify.NAMES | inotify.CLOSE_WRITE | inotify.ATTRIB
_NOT_SYNCED = frozenset({".git", "node_modules", "site-packages", "__pycache__"})


class LiveSync:
    def __init__(self, plan: MountPlan, inside: SandboxFiles) -> None:
        self._plan, self._inside = plan, inside
        self._queue = inotify.Inotify()
        self._folders: dict[int, Path] = {}
        self._stop = os.eventfd(0)
        # Our own writes, which are not the command's changes.
        self.synced: dict[Path, SyncedFile] = {}
        for root in plan.uppers:
            self._watch_tree(root)
        self._thread = threading.Thread(target=self._run, name="live-sync", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        os.eventfd_write(self._stop, 1)
        self._thread.join()

    def close(self) -> None:
        self.stop()
        self._queue.close()
        os.close(self._stop)

    def _watch_tree(self, top: Path) -> None:
        for folder, names, _ in os.walk(top):
            names[:] = set(names) - _NOT_SYNCED
            with contextlib.suppress(OSError):
                self._folders[self._queue.watch(folder, _EVENTS)] = Path(folder)

    def _run(self) -> None:
        while self._stop not in poll(self._queue.descriptor, self._stop):
            events = self._queue.drain()
            for path in dict.fromkeys(self._folders[w] / name for w, _, name in events if name and w in self._folders):
                with contextlib.suppress(OSError):
                    self._sync(path)

    def _is_commands_own(self, path: Path) -> bool:
        upper, synced_file = self._plan.upper_of(path), self.synced.get(path)
        if not os.path.lexists(upper) or stat.S_ISDIR(upper.lstat().st_mode):
            return False
        return synced_file is None or synced_file.signature != signature(upper.lstat())

    def _sync(self, path: Path) -> None:
        if path.name in _NOT_SYNCED or self._is_commands_own(path):
            return
        try:
            self._copy_in(path)
        finally:
            if os.path.lexists(upper := self._plan.upper_of(path)):
                self.synced[path] = SyncedFile(signature(upper.lstat()), time.time_ns())

    def _copy_in(self, path: Path) -> None:
        status, seen = path.lstat() if os.path.lexists(path) else None, self._inside.lstat(path)
        with self._inside.opened(path.parent) as parent:
            if seen and not (status and stat.S_IFMT(status.st_mode) == stat.S_IFMT(seen.st_mode) != stat.S_IFLNK):
                remove = shutil.rmtree if stat.S_ISDIR(seen.st_mode) else os.unlink
                remove(path.name, dir_fd=parent)
            if status and stat.S_ISLNK(status.st_mode):
                os.symlink(path.readlink(), path.name, dir_fd=parent)
        if status and stat.S_ISDIR(status.st_mode):
            self._copy_folder(path, status)
        elif status and stat.S_ISREG(status.st_mode) and status.st_size <= MAX_COPIED_BYTES:
            masks, content = self._plan.masks, path.read_bytes()
            secret = is_secret(path) or path in masks.decoys.contents
            if secret and not masks.is_allowed(path) and path not in masks.exposed:
                content = masks.decoys.make(path, content)
            self._inside.write(path, content, status)

    def _copy_folder(self, path: Path, status: os.stat_result) -> None:
        known = path in self._folders.values() and self._inside.lstat(path)
        self._inside.make_folders(path)
        with self._inside.opened(path, os.O_RDONLY | os.O_DIRECTORY) as folder:
            os.chmod(folder, stat.S_IMODE(status.st_mode))
        watch = self._queue.watch(str(path), _EVENTS)
        if not known or self._folders.get(watch) != path:
            self._folders[watch] = path
            for child in path.iterdir():
                with contextlib.suppress(OSError):
                    self._sync(child)
