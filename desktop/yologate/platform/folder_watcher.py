"""Tells which names have come and gone in a tree of folders. Only Linux can; elsewhere the caller has to walk."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Literal

if sys.platform == "linux":
    from yologate.platform.linux import inotify

NameChange = Literal["file added", "file gone", "folder added", "folder gone"]


class FolderWatcher:
    def __init__(self) -> None:
        self._queue: inotify.Inotify | None = None
        self._folders: dict[int, str] = {}

    def restart(self) -> None:
        self.close()
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                self._queue = inotify.Inotify()

    def close(self) -> None:
        if self._queue:
            self._queue.close()
        self._queue, self._folders = None, {}

    def watch(self, folder: str) -> None:
        """Call it before listing the folder. Where the kernel has no watches to spare, it closes."""
        try:
            if self._queue:
                self._folders[self._queue.watch(folder, inotify.NAMES | inotify.ATTRIB)] = folder
        except (FileNotFoundError, PermissionError):
            pass
        except OSError:
            self.close()

    def covers(self, root: str) -> bool:
        """Whether `changes` has missed nothing. The same watch comes back only while the root is the same folder."""
        with contextlib.suppress(OSError):
            if self._queue:
                return self._folders.get(self._queue.watch(root, inotify.NAMES | inotify.ATTRIB)) == root
        return False

    def changes(self) -> Iterator[tuple[NameChange, str]]:
        """Since the last call. Watch each added folder before taking the next change."""
        for watch, event, name in list(self._queue.drain()) if self._queue else ():
            if event & (inotify.OVERFLOW | inotify.UNMOUNT):
                self.close()
            elif event & inotify.IGNORED:
                self._folders.pop(watch, None)
            elif name and watch in self._folders:
                path = os.path.join(self._folders[watch], name)
                if not event & inotify.IS_FOLDER:
                    yield "file gone" if event & (inotify.DELETE | inotify.MOVED_FROM) else "file added", path
                elif event & inotify.MOVED_FROM:
                    self._forget(path)
                    yield "folder gone", path
                # A new mode may have opened a folder that could not be listed.
                elif not (event & inotify.ATTRIB and path in self._folders.values()):
                    yield "folder added", path

    def _forget(self, top: str) -> None:
        for watch, folder in list(self._folders.items()):
            if self._queue and (folder + "/").startswith(top + "/"):
                self._queue.forget(watch)
                del self._folders[watch]
