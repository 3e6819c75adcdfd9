"""Changes to files that have not landed, and the file system as it would look if they had.

Every path is absolute, and its parents are resolved.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from yologate.platform.open_files import is_being_written
from yologate.protocol.errors import YologateError

MAX_LINKS = 40
# A larger file is known by its size and time.
MAX_HASHED_BYTES = 8 << 20


class ConflictError(YologateError):
    """Someone else changed a file meanwhile. Nothing was applied."""


class FileInUseError(ConflictError):
    """Another program has a file open for writing, and may keep it so."""


@dataclass(frozen=True, slots=True)
class Put:
    """A staged file, link or whole folder takes the place of whatever is at `path`, whose parent exists."""

    path: Path
    staged: Path


@dataclass(frozen=True, slots=True)
class Remove:
    """A file, link or whole folder goes."""

    path: Path


@dataclass(frozen=True, slots=True)
class Move:
    """What is at `source` takes the place of whatever is at `path`, whose parent exists."""

    path: Path
    source: Path


@dataclass(frozen=True, slots=True)
class Chmod:
    """A folder gets another mode. A file that does is a Put."""

    path: Path
    mode: int


# In one set, a path appears once, and none lies below another's but for a Chmod's or, for a Move, a new folder's.
Change = Put | Remove | Move | Chmod


def _lstat(path: Path | str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return None
        raise


def _is_direct(path: Path) -> bool:
    """Whether the way to it on the disk has no link and no `..`."""
    place = path.anchor
    for name in path.parts[1:]:
        if name == ".." or ((status := _lstat(place := os.path.join(place, name))) and stat.S_ISLNK(status.st_mode)):
            return False
    return True


class FileView:
    """The real file system, or that with changes laid over it. Immutable."""

    def __init__(self, changes: Sequence[Change] = (), below: "FileView | None" = None) -> None:
        self.changes = changes
        self.below = below
        self._at: dict[Path, Put | Remove | Move] = {}
        self._children: dict[Path, list[Path]] = {}
        for change in changes:
            if isinstance(change, Move):
                self._at.setdefault(change.source, Remove(change.source))
            if not isinstance(change, Chmod):
                self._at[change.path] = change
        for path in self._at:
            self._children.setdefault(path.parent, []).append(path)
        # Making each parent as a Path would take most of the time that judging a change does.
        self._by_name = {os.path.normcase(path): change for path, change in self._at.items()}

    def after(self, changes: Sequence[Change]) -> "FileView":
        return FileView(changes, self) if changes else self

    def layers(self) -> list[Sequence[Change]]:
        """The sets of changes in this view, oldest first."""
        return [*self.below.layers(), self.changes] if self.below else []

    def _covering(self, path: Path) -> Put | Remove | Move | None:
        name = os.path.normcase(path)
        while name and name not in self._by_name:
            name = name.rpartition(os.sep)[0]
        return self._by_name.get(name)

    def locate(self, path: Path) -> Path | None:
        """Where the bytes of `path` really are, if it may exist at all."""
        view = self
        while view.below:
            match view._covering(path):
                case Remove():
                    return None
                case Put(top, staged):
                    return staged.joinpath(*path.parts[len(top.parts) :])
                case Move(top, source):
                    path = source / path.relative_to(top)
            view = view.below
        return path

    def lstat(self, path: Path) -> os.stat_result | None:
        real = self.locate(path)
        return None if real is None else _lstat(real)

    def exists(self, path: Path) -> bool:
        return self.lstat(path) is not None

    def is_folder(self, path: Path) -> bool:
        status = self.lstat(path)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def is_file(self, path: Path) -> bool:
        status = self.lstat(path)
        return status is not None and stat.S_ISREG(status.st_mode)

    def real(self, path: Path) -> Path:
        """As `locate`, for a path that has to exist."""
        real = self.locate(path)
        if real is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        return real

    def names(self, folder: Path) -> set[str]:
        if self.below is None:
            return set(os.listdir(folder))
        match self._covering(folder):
            case None:
                names = self.below.names(folder)
            case Move(top, source):
                names = self.below.names(source / folder.relative_to(top))
            case _:
                names = set(os.listdir(self.real(folder)))
        for child in self._children.get(folder, ()):
            (names.discard if isinstance(self._at[child], Remove) else names.add)(child.name)
        return names

    def read(self, path: Path, limit: int = -1) -> bytes:
        """The bytes of a regular file. Anything else, even a link, counts as empty."""
        if not self.is_file(path):
            return b""
        with open(self.real(path), "rb") as file:
            return file.read(limit)

    def text(self, path: Path) -> str:
        return os.fsdecode(self.read(path))

    def scan(self, top: Path) -> Iterator[tuple[str, str, os.stat_result]]:
        """`top` and all below it, in order of name, never following a link. Each with where it really is."""
        waiting = [str(top)]
        while waiting:
            path = waiting.pop()
            real = self.locate(Path(path)) if self.below else path
            if real and (status := _lstat(real)):
                yield path, str(real), status
                if stat.S_ISDIR(status.st_mode):
                    folder = os.path.join(path, "")
                    waiting += [folder + name for name in sorted(self.names(Path(path)), reverse=True)]

    def walk(self, top: Path) -> Iterator[tuple[Path, os.stat_result]]:
        return ((Path(path), status) for path, _, status in self.scan(top))

    def resolve(self, path: Path, follow: bool = True) -> Path:
        """An absolute path with links and `..` resolved as the kernel would. `follow=False` keeps a last link."""
        if self.below is None and path.anchor and _is_direct(path):
            return path
        resolved, waiting, links = Path(path.anchor), list(reversed(path.parts[1:])), 0
        while waiting:
            name = waiting.pop()
            resolved = resolved.parent if name == ".." else resolved / name
            status = self.lstat(resolved)
            if status and stat.S_ISLNK(status.st_mode) and (follow or waiting):
                if (links := links + 1) > MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
                target = self.real(resolved).readlink()
                resolved = Path(target.anchor) if target.anchor else resolved.parent
                waiting.extend(reversed(target.parts[1:] if target.anchor else target.parts))
        return resolved

    def fingerprint(self, path: Path) -> str:
        """Differs once what is at `path` has changed, and is the same before and after this view lands.

        A log that a program is writing counts as the same while it grows, or no yes could ever be in time for it.
        """
        digest = hashlib.blake2b(digest_size=12)
        top = str(path)
        for place, real, status in self.scan(path):
            digest.update(os.fsencode(place[len(top) :]) + b"\0%d\0" % stat.S_IFMT(status.st_mode))
            if stat.S_ISLNK(status.st_mode):
                digest.update(os.fsencode(os.readlink(real)))
            elif stat.S_ISREG(status.st_mode) and is_being_written(real, status):
                digest.update(b"open %d" % status.st_ino)
            elif stat.S_ISREG(status.st_mode):
                whole = place == top and status.st_size <= MAX_HASHED_BYTES and os.access(real, os.R_OK)
                digest.update(Path(real).read_bytes() if whole else b"%d %d" % (status.st_size, status.st_mtime_ns))
        return digest.hexdigest()


@dataclass(frozen=True)
class ChangeSet:
    changes: Sequence[Change]
    # What the changes were made on.
    before: FileView
    # The fingerprint that each replaced, removed or moved path had then. It lands only while they all still do.
    expected: dict[Path, str]

    @classmethod
    def of(cls, changes: Sequence[Change], before: FileView) -> "ChangeSet":
        paths = [change.path for change in changes if not isinstance(change, Chmod)]
        paths += [change.source for change in changes if isinstance(change, Move)]
        return cls(changes, before, {path: before.fingerprint(path) for path in paths})

    @property
    def after(self) -> FileView:
        return self.before.after(self.changes)

    def tops(self) -> list[Path]:
        """The topmost paths that it changes. A move has two."""
        return [path for it in self.changes for path in ((it.path, it.source) if isinstance(it, Move) else (it.path,))]
