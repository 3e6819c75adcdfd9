"""Finds the files that someone else wrote after the command had: the kernel reports more saves than we let through."""

import contextlib
import os
import threading
from collections import Counter
from pathlib import Path

from yologate.platform.linux import inotify
from yologate.platform.open_files import open_for_writing
from yologate.workspace.trees import is_within

# Without it between them, the kernel would fold two closes of one file into one event.
_MODIFY = 0x2
# An editor refreshes these by itself, which is no edit of the user's.
_NOT_EDITED = ("/.git/", "/node_modules/", "/site-packages/", "/__pycache__/")


def _may_be_edited(folder: str) -> bool:
    return not any(name in f"{folder}/" for name in _NOT_EDITED)


class OtherWriters:
    def __init__(self) -> None:
        self._queue: inotify.Inotify | None = None
        self._folders: dict[int, str] = {}
        self._watched: set[str] = set()
        # The events that the command's own calls have yet to cause, by path and event.
        self._due: Counter[tuple[str, int]] = Counter()
        self._touched: set[str] = set()
        self._found: set[str] = set()
        # Those whose latest save by someone else is in no copy.
        self._uncopied: set[str] = set()

    def _drain(self) -> None:
        for watch, event, name in self._queue.drain() if self._queue else ():
            path = os.path.join(self._folders.get(watch, ""), name)
            if event in (inotify.CLOSE_WRITE, inotify.MOVED_TO) and path in self._touched:
                self._due[path, event] -= 1
                if self._due[path, event] < 0:
                    self._due[path, event] = 0
                    self._found.add(path)
                    self._uncopied.add(path)

    def _expect(self, path: str, event: int, count: int = 1) -> None:
        self._touched.add(path)
        self._due[path, event] += count

    def _watch(self, path: str) -> None:
        folder = os.path.dirname(path)
        if folder not in self._watched and _may_be_edited(folder):
            self._watched.add(folder)
            # With no watches to spare, what a rollback displaces is still kept.
            with contextlib.suppress(OSError):
                self._queue = self._queue or inotify.Inotify()
                self._folders[self._queue.watch(folder, _MODIFY | inotify.CLOSE_WRITE | inotify.MOVED_TO)] = folder

    def has_written(self, path: str) -> bool:
        return path in self.found()

    def may_have_brought(self, path: str) -> bool:
        """For a file with one of the command's inodes, which someone else may have renamed, or been given anew."""
        return path not in self._touched and _may_be_edited(os.path.dirname(path))

    def making_folder(self, path: str) -> None:
        self._watched.discard(path)

    def forget(self, path: str) -> None:
        self._found.discard(path)
        self._uncopied.discard(path)

    def has_uncopied_save(self, path: str) -> bool:
        return path in self._touched and self.has_written(path) and path in self._uncopied

    def watch_saves(self, path: str) -> None:
        """From here on a save is seen, also if the command changes the file without opening it by this name."""
        self._watch(path)
        self._drain()
        self._touched.add(path)
        self._uncopied.discard(path)

    def found(self) -> set[str]:
        self._drain()
        return self._found

    def opening(self, path: str, matters: bool) -> None:
        if matters:
            self._watch(path)
            self._drain()
        self._expect(path, inotify.CLOSE_WRITE)

    def moved_in(self, path: str) -> None:
        """For a new file that we have just renamed into place."""
        if os.path.dirname(path) in self._folders.values():
            self._expect(path, inotify.MOVED_TO)

    def renaming(self, source: str, target: str, swaps: bool, matters: bool) -> None:
        if matters and _may_be_edited(os.path.dirname(target)):
            self._watch(target)
            self._bring_in(source, target)
        self._drain()
        pairs = [(source, target), (target, source)][: 1 + swaps]
        for one, other in pairs:
            # A file that is still open will be closed under its new name.
            self._expect(other, inotify.CLOSE_WRITE, self._due[one, inotify.CLOSE_WRITE])
            self._expect(other, inotify.MOVED_TO)
            for paths in (self._found, self._uncopied):
                paths.update([other] * (one in paths))
        if folders := {one: other for one, other in pairs if os.path.isdir(one)}:
            self._follow(folders)

    def _bring_in(self, source: str, target: str) -> None:
        """Closes in a folder with no watch went unseen. Still expected, they would hide someone else's saves."""
        below = [it for it in self._touched if it.startswith(f"{source}/")] if os.path.isdir(source) else []
        edited = (it for it in below if _may_be_edited(os.path.dirname(target + it[len(source) :])))
        for path in [it for it in (source, *edited) if os.path.dirname(it) not in self._watched]:
            if path != source:
                self._watch(path)
            if self._due[path, inotify.CLOSE_WRITE]:
                self._due[path, inotify.CLOSE_WRITE] = int(open_for_writing([Path(path)]) is not None)

    def _follow(self, moves: dict[str, str]) -> None:
        """A watch stays with its folder."""
        starts = tuple(f"{folder}/" for folder in moves)

        def moved(path: str) -> str:
            top = next((folder for folder in moves if is_within(path, folder)), None)
            return path if top is None else moves[top] + path[len(top) :]

        self._folders = {watch: moved(folder) for watch, folder in self._folders.items()}
        self._watched = set(map(moved, self._watched.difference(moves.values() - moves.keys())))
        if any(map(_may_be_edited, moves.values())):
            below = [path for path in self._touched if path.startswith(starts)]
            due = {moved(path): self._due.pop((path, inotify.CLOSE_WRITE), 0) for path in below}
            for path, count in due.items():
                self._due[path, inotify.CLOSE_WRITE] = count
            for paths in (self._touched, self._found, self._uncopied):
                paths.update([moved(path) for path in below if path in paths])

    def close(self) -> None:
        self._drain()
        if self._queue:
            # The kernel takes several milliseconds over it.
            threading.Thread(target=self._queue.close, daemon=True).start()
            self._queue = None
