"""A change set, file by file. Paths are strings here, since a set can hold a hundred thousand."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from yologate.workspace.changes import Change, ChangeSet, Chmod, FileView, Move, Put

BLOCK_BYTES = 1 << 20
# A read sets aside all that it asks for, so a small file is asked for little more than it has.
_SPARE_BYTES = 4096
# Enough for any format's signature: that of tar comes last.
_START_BYTES = 264


@dataclass(eq=False)
class ChangedFile:
    """A file, link or folder on one side of a change."""

    path: str
    # Where its bytes are.
    real: str
    status: os.stat_result
    # The path of the change that it is part of.
    top: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def size(self) -> int:
        return self.status.st_size

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.status.st_mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    def blocks(self) -> Iterator[bytes]:
        if self.is_link:
            yield os.fsencode(os.readlink(self.real))
        elif self.is_file:
            with open(self.real, "rb") as file:
                while block := file.read(min(BLOCK_BYTES, self.size + _SPARE_BYTES)):
                    yield block

    def read(self) -> bytes:
        return b"".join(self.blocks())

    @cached_property
    def _start(self) -> bytes:
        if not self.is_file:
            return b""
        with open(self.real, "rb", buffering=0) as file:
            return file.read(_START_BYTES)

    def starts_with(self, magic: bytes | tuple[bytes, ...], at: int = 0) -> bool:
        return self._start.startswith(magic, at)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.blake2b(digest_size=16, person=b"file" if self.is_file else b"other")
        for block in self.blocks():
            digest.update(block)
        return digest.hexdigest()

    @property
    def time_stamp(self) -> str:
        """Stands in for the digest where reading the file is not worth it."""
        return "folder" if self.is_folder else f"{self.size} {self.status.st_mtime_ns}"

    def same_content(self, other: "ChangedFile") -> bool:
        return self.real == other.real or (self.size == other.size and self.digest == other.digest)


def entry_at(view: FileView, path: str | Path) -> ChangedFile | None:
    status = view.lstat(Path(path))
    return status and ChangedFile(str(path), str(view.real(Path(path))), status, str(path))


def walk(view: FileView, top: Path, at: Path | None = None) -> Iterator[ChangedFile]:
    """`top` and all below it, named as if it were `at`."""
    name, start = str(at or top), len(str(top))
    return (ChangedFile(name + path[start:], real, status, name) for path, real, status in view.scan(top))


def _only_changes_case(change: Change, view: FileView) -> bool:
    """Where names ignore case, such a rename seems to land on the very file that it moves."""
    if not isinstance(change, Move) or str(change.path).casefold() != str(change.source).casefold():
        return False
    source, target = view.lstat(change.source), view.lstat(change.path)
    return bool(source and target and os.path.samestat(source, target))


@dataclass
class ChangedFiles:
    """The files and folders at the changed paths, before and after. Each check takes out what it has dealt with."""

    old: dict[str, ChangedFile] = field(default_factory=dict)
    new: dict[str, ChangedFile] = field(default_factory=dict)
    old_folders: dict[str, ChangedFile] = field(default_factory=dict)
    new_folders: dict[str, ChangedFile] = field(default_factory=dict)

    @classmethod
    def of(cls, changes: ChangeSet) -> "ChangedFiles":
        changed = cls()
        for change in changes.changes:
            if isinstance(change, Chmod):
                continue
            if not _only_changes_case(change, changes.before):
                changed._add(walk(changes.before, change.path), changed.old, changed.old_folders)
            if isinstance(change, Put):
                changed._add(walk(FileView(), change.staged, change.path), changed.new, changed.new_folders)
            elif isinstance(change, Move):
                changed._add(walk(changes.before, change.source), changed.old, changed.old_folders)
                changed._add(walk(changes.before, change.source, change.path), changed.new, changed.new_folders)
        return changed

    @staticmethod
    def _add(entries: Iterator[ChangedFile], files: dict[str, ChangedFile], folders: dict[str, ChangedFile]) -> None:
        for entry in entries:
            (folders if entry.is_folder else files)[entry.path] = entry

    @property
    def groups(self) -> tuple[dict[str, ChangedFile], ...]:
        return self.old, self.new, self.old_folders, self.new_folders

    def copy(self) -> "ChangedFiles":
        return ChangedFiles(*map(dict, self.groups))

    def paths(self) -> set[str]:
        return set().union(*self.groups)

    def take(self, paths: set[str]) -> "ChangedFiles":
        """Takes these paths out, as a set of their own."""
        return ChangedFiles(*({path: group.pop(path) for path in paths if path in group} for group in self.groups))

    def gone(self) -> list[ChangedFile]:
        return [self.old[path] for path in sorted(self.old.keys() - self.new.keys())]

    def gone_folders(self) -> list[ChangedFile]:
        return [self.old_folders[path] for path in sorted(self.old_folders.keys() - self.new_folders.keys())]

    def added(self) -> list[ChangedFile]:
        return [self.new[path] for path in sorted(self.new.keys() - self.old.keys())]

    def replaced(self) -> list[tuple[ChangedFile, ChangedFile]]:
        return [(self.old[path], self.new[path]) for path in sorted(self.old.keys() & self.new.keys())]

    def alters(self, path: str) -> bool:
        """Whether the file or link at this path comes, goes, or gets other content or another mode."""
        old, new = self.old.get(path), self.new.get(path)
        if old and new:
            return old.status.st_mode != new.status.st_mode or not old.same_content(new)
        return bool(old or new)
