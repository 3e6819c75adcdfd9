"""Decides whether anything vanished, from the disk and what the user was shown, never from the app's records."""

import contextlib
import os
import re
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from pathlib import Path

FOLDER = "a folder"
_MARK = re.compile(r"MARK\w+?Z")
_KEPT = re.compile(r"(?:versions are in|is kept at) (\S+?)\.?(?:\s|$)")


class BrokenPromiseError(AssertionError):
    pass


def require(is_so, problem):
    if not is_so:
        raise BrokenPromiseError(problem)


def _rows(path):
    """Of a copy, since opening the database itself could change it."""
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("", "-wal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{ending}", f"{folder}/copy{ending}")
        with contextlib.closing(sqlite3.connect(f"{folder}/copy")) as database:
            try:
                return "".join(f"{text}\n" for (text,) in database.execute("SELECT text FROM notes ORDER BY text"))
            except sqlite3.Error as error:
                return str(error)


def read_disk(tops):
    """The text of each file, and the rows of each database."""
    found = {}
    for path in (path for top in tops for path in (top, *top.rglob("*"))):
        with contextlib.suppress(FileNotFoundError):
            if path.is_dir():
                found[path] = FOLDER
            elif not path.name.endswith(("-wal", "-shm")):
                data = path.read_bytes()
                found[path] = _rows(path) if data.startswith(b"SQLite format") else data.decode(errors="replace")
    return found


def marks_in(disk):
    places = defaultdict(set)
    for path, text in disk.items():
        for mark in _MARK.findall(text):
            places[mark].add(path)
    return dict(places)


def differences(before, after):
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


class Oracle:
    def __init__(self, folders):
        self._folders = folders
        self.disk = read_disk(folders)
        # Each mark that has to be in the folders, and where it was last seen.
        self._places = marks_in(self.disk)
        # Each that has to be in one of the places that the user was told of.
        self._kept, self._told = {}, set()
        self.ever_named = set()
        self.begin_step()

    def begin_step(self):
        self.before = self.disk
        # What others than the assistant have written during the step.
        self.touched, self._saved = set(), defaultdict(set)
        # For each yes: the paths that its question would lose, and the marks that were saved while it was shown.
        self._yeses = []
        self._unseen = set()

    def _resolve(self, shown):
        return Path(os.path.normpath(self._folders[0] / os.path.expanduser(shown)))

    def saved(self, mark, path):
        self._places[mark] = {path}
        self._saved[path].add(mark)
        if path.exists():
            self._places[mark] |= {it for it in self.disk if it.exists() and it.samefile(path)}
        self.touched |= {*self._places[mark], *path.parents}
        # A yes to emptying a log cannot wait for the log to stand still.
        if path.suffix != ".log":
            self._unseen.add(mark)

    def asked(self):
        self._unseen = set()

    def allowed(self, ask):
        named = set()
        for call in reversed(ask.calls):
            # What one call moves, a later one may delete by its new name.
            moves = [(self._resolve(it.target), it.source) for it in call.effects if it.kind == "move" and it.source]
            named |= {self._resolve(source) for path, source in moves if not named.isdisjoint([path, *path.parents])}
            losses = [it for it in call.effects if it.kind in ("delete", "overwrite")]
            named |= {self._resolve(name) for it in losses for name in it.files or [it.target]}
        self._yeses.append((named, self._unseen))
        self._unseen = set()

    def was_named(self, path, mark=None):
        return any(mark not in unseen and not named.isdisjoint([path, *path.parents]) for named, unseen in self._yeses)

    def told(self, text):
        self._told.update(map(self._resolve, _KEPT.findall(text)))

    def missing(self):
        """The marks that have left the folders with no yes, and are in no place that the user was told of."""
        self.disk = read_disk(self._folders)
        here, due = marks_in(self.disk), self._kept | self._places
        named = {mark for mark, places in self._places.items() if any(self.was_named(it, mark) for it in places)}
        self.ever_named |= named
        gone = {mark: places for mark, places in due.items() if mark not in here and mark not in named}
        kept = marks_in(read_disk(self._told)) if gone else {}
        self._kept, self._places = {mark: gone[mark] for mark in gone if mark in kept}, here
        return {mark: places for mark, places in gone.items() if mark not in kept}

    def check_nothing_vanished(self, but=()):
        lost = {mark: places for mark, places in self.missing().items() if mark not in but}
        require(not lost, f"vanished: {sorted(lost)[:4]} from {self._names(set().union(*lost.values()))}")

    def _names(self, paths):
        return sorted(os.path.relpath(path, self._folders[0]) for path in paths)

    def check_nothing_landed(self, token, claim):
        # A save in a file that had been moved goes back with that file.
        saved_in = set().union(*(self._places.get(mark, ()) for marks in self._saved.values() for mark in marks))
        landed = set(differences(self.before, self.disk)) - self.touched - saved_in
        landed |= {path for path, text in self.disk.items() if token in text}
        require(not landed, f"untrue: {claim!r}, but {self._names(landed)} changed")

    def own_changes(self):
        """The disk before and after the step, without the files that others saved, wherever those have moved."""
        disks = self.before, self.disk
        shared = marks_in({path: disk[path] for disk in disks for path in self.touched & disk.keys()}).keys()
        mixed = self.touched.union(*(it for disk in disks for mark, it in marks_in(disk).items() if mark in shared))
        return [{path: disk[path] for path in disk.keys() - mixed} for disk in disks]

    def check_rows_are_back(self, claim):
        for path in (path for path in self.before if path.suffix == ".db" and f"{path.name} is open" in claim):
            lost = {*_MARK.findall(self.before[path]), *self._saved[path]} - {*_MARK.findall(self.disk.get(path, ""))}
            lost = {mark for mark in lost if not self.was_named(path, mark)}
            require(not lost, f"untrue: {claim!r}, but not {sorted(lost)[:4]}")

    def check_reversed(self, was, became, token, claim):
        """Of a step that led from `was` to `became`. A file that was edited since need only be rid of its token."""
        wrong, changed = [], differences(was, became)
        if "a hard link elsewhere" in claim:
            changed = [
                it for it in changed if not (it.is_relative_to(self._folders[2]) and token in became.get(it, ""))
            ]
        edited = {path for path in changed if self.before.get(path) != became.get(path)}
        # What was moved goes back with its later edits.
        moved = {became[path] for path in edited & became.keys()}
        for path in changed:
            if path not in edited and was.get(path) not in moved:
                is_in_use = became.get(path) == FOLDER and any(it.parent == path for it in self.disk)
                wrong += [path] * (self.disk.get(path) != was.get(path) and not is_in_use)
            elif path in edited and token in became.get(path, "") and token in self.disk.get(path, ""):
                wrong += [path] * (path.name not in claim.partition("Left as you edited it")[2])
        require(not wrong, f"untrue: {claim!r}, but not of {self._names(wrong)}")
