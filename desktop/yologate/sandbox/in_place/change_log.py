"""What a command has done to the user's files so far: what it made, where each original is now, and their copies.

An original is known by the path that it had when the log began. One that is removed is moved into the run's folder,
so a removal is a move like any other. Each change is written down before it is made, for recovery after a crash.
"""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yologate.sandbox.snapshot.displaced_files import LOG_FILE, DisplacedFiles
from yologate.workspace.trees import is_within

# The name of one of the methods below, without its underscore, and the arguments.
Entry = tuple[Any, ...]

_DONE, _FAILED = b"+\n", b"-\n"


def inode_at(path: str) -> int:
    """0 if nothing is there."""
    try:
        return os.lstat(path).st_ino
    except (FileNotFoundError, NotADirectoryError):
        return 0


class ChangeLog:
    def __init__(self, kept: DisplacedFiles, is_final: bool = False) -> None:
        self.kept = kept
        # Its changes are never taken back, so recovery needs to know no more than that originals were kept.
        self.is_final = is_final
        # Each path to which something has come, with the original that it is, or None for what is new.
        self.arrivals: dict[str, str | None] = {}
        # Where each original that has left its place is now.
        self.departures: dict[str, str] = {}
        # The earlier content of each original that was opened for writing, or given other attributes.
        self.copies: dict[str, str] = {}
        # The earlier and the latest mode of each original folder that was given one.
        self.modes: dict[str, tuple[int, int]] = {}
        # Originals that another program has open for writing. Their bytes are never written back.
        self.shared: set[str] = set()
        self._descriptor: int | None = None
        self._names = itertools.count()

    def origin(self, path: str) -> str | None:
        """The original that belongs at this path, or None below something new."""
        top = path if self.arrivals else ""
        while top:
            if top in self.arrivals:
                origin = self.arrivals[top]
                return origin and origin + path[len(top) :]
            top = top.rpartition("/")[0]
        return path

    def place(self, original: str) -> str:
        top = original if self.departures else ""
        while top:
            if top in self.departures:
                return self.departures[top] + original[len(top) :]
            top = top.rpartition("/")[0]
        return original

    def original_at(self, path: str) -> str | None:
        """As `origin`, but None for what someone else has put where an original has left."""
        origin = self.origin(path)
        return origin if origin and self.place(origin) == path else None

    def inherited_origin(self, path: str) -> str | None:
        """The original that this name stood for in its folder, whatever has come there since."""
        folder, _, name = path.rpartition("/")
        origin = self.origin(folder)
        return None if origin is None else f"{origin}/{name}"

    def is_kept(self, path: str) -> bool:
        return self.kept.folder is not None and is_within(path, str(self.kept.folder))

    def new_place(self, path: str) -> str:
        """A free name in the run's folder, by which the user can tell what it was."""
        self._open()
        while os.path.lexists(place := f"{self.kept.folder}/{next(self._names)}-{os.path.basename(path)[-50:]}"):
            pass
        return place

    def _open(self) -> int:
        if self._descriptor is None:
            self._descriptor = os.open(self.kept.make() / LOG_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        return self._descriptor

    @contextlib.contextmanager
    def recording(self, witness: str, inode: int, *entries: Entry) -> Iterator[None]:
        """Make the change inside this. It has to leave another inode than this one at the path `witness`."""
        descriptor = None if self.is_final or not entries else self._open()
        if descriptor is not None:
            line = json.dumps([witness, inode, entries]).encode() + b"\n"
            while line:
                line = line[os.write(descriptor, line) :]
        mark = _FAILED
        try:
            yield
            mark = _DONE
            self._apply(entries)
        finally:
            # On a full disk, the witness has to say.
            with contextlib.suppress(OSError):
                if descriptor is not None:
                    os.write(descriptor, mark)

    def note(self, *entries: Entry) -> None:
        """For what holds whether or not the call that follows succeeds."""
        with self.recording("/", 0, *entries):
            pass

    def _apply(self, entries: tuple[Entry, ...]) -> None:
        for name, *arguments in entries:
            getattr(self, f"_{name}")(*arguments)

    def _made(self, path: str) -> None:
        self.arrivals[path] = None

    def _unmade(self, path: str) -> None:
        self.arrivals.pop(path, None)

    def _copied(self, original: str, copy: str) -> None:
        self.copies[original] = copy

    def _shared(self, original: str) -> None:
        self.shared.add(original)

    def _mode_set(self, original: str, before: int, mode: int) -> None:
        self.modes[original] = self.modes.get(original, (before,))[0], mode

    def _moved(self, source: str, target: str, has_children: bool) -> None:
        original = self.original_at(source)
        self.arrivals.pop(source, None)
        below = f"{source}/"
        for path in [path for path in self.arrivals if path.startswith(below)] if has_children else ():
            self._arrive(target + path[len(source) :], self.arrivals.pop(path))
        self.arrivals.pop(target, None)
        if original != self.inherited_origin(target):
            self._arrive(target, original)
        elif original:
            self.departures.pop(original, None)

    def _arrive(self, path: str, original: str | None) -> None:
        self.arrivals[path] = original
        if original:
            self.departures[original] = path

    def close(self) -> None:
        """From here on, a crash takes nothing back."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
        if self.kept.folder:
            (self.kept.folder / LOG_FILE).unlink(missing_ok=True)

    @classmethod
    def read(cls, kept: DisplacedFiles, file: Path) -> "ChangeLog":
        log, lines = cls(kept), file.read_bytes().splitlines(keepends=True)
        for line, after in itertools.pairwise([*lines, b""]):
            if line not in (_DONE, _FAILED) and after != _FAILED:
                # The last line may be cut short, and then its change was not made.
                with contextlib.suppress(ValueError):
                    witness, inode, entries = json.loads(line)
                    if after == _DONE or inode_at(witness) != inode:
                        log._apply(entries)
        return log
