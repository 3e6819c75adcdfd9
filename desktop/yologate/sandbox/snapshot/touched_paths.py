"""The record of a running command: that it runs, and, where that can be watched, which paths it went for.

The file holds entries that each end in a zero byte: a letter, then a path. It is there from before the command starts
until its changes have been adopted or taken back, so one that is found at start-up means a crash.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from yologate.platform.file_system import flush
from yologate.undo.files import DISK
from yologate.workspace.changes import Change, Chmod, Remove
from yologate.workspace.trees import path_and_parents

ROOT, WATCHED, TOUCHED, REMOVED, MOVED, INODE = "RWTDMI"


class TouchedPaths:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.roots: list[Path] = []
        self.watched = False
        self._entries: set[tuple[str, str]] = set()
        self._paths: set[str] = set()
        self._parents: set[str] = set()
        self._moved: set[str] = set()
        # A file that is written may have other names: hard links, or the same in another letter case.
        self._inodes: set[str] = set()
        # Whether the command has tried to remove or move anything, anywhere.
        self.removes = False

    @classmethod
    def begin(cls, file: Path, roots: Iterable[Path], watched: bool) -> "TouchedPaths":
        touches = cls(file)
        for root in roots:
            touches.add(ROOT, str(root))
        if watched:
            touches.add(WATCHED, "")
        flush([file, file.parent])
        return touches

    @classmethod
    def read(cls, file: Path) -> "TouchedPaths":
        touches = cls(file)
        for entry in map(os.fsdecode, file.read_bytes().split(b"\0")[:-1]):
            touches._learn(entry[:1], entry[1:])
        return touches

    def add(self, letter: str, path: str) -> None:
        if (letter, path) not in self._entries:
            with open(self.file, "ab", buffering=0) as record:
                record.write(os.fsencode(f"{letter}{path}\0"))
            self._learn(letter, path)

    def _learn(self, letter: str, path: str) -> None:
        self._entries.add((letter, path))
        if letter == ROOT:
            self.roots.append(Path(path))
        elif letter == WATCHED:
            self.watched = True
        elif letter == INODE:
            self._inodes.add(path)
        else:
            self._paths.add(path)
            if letter == MOVED:
                self._moved.add(path)
            while (path := os.path.dirname(path)) not in self._parents:
                self._parents.add(path)

    def covers(self, path: str) -> bool:
        """Whether the command may have changed what is at this path."""
        if path in self._paths:
            return True
        if self._inodes and (status := DISK.lstat(Path(path))) and str(status.st_ino) in self._inodes:
            return True
        return not self._moved.isdisjoint(path_and_parents(path))

    def made(self, change: Change) -> bool:
        path = str(change.path)
        return self.covers(path) or (path in self._parents and not isinstance(change, Chmod | Remove))
