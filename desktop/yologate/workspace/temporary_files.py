"""What a workspace's conversations have put in the system's temporary folders. Changing or removing that is routine.

These are the real folders, so that the shell, the file tools and a guarded agent all see the same files. Each name
directly in one is ours if it is still free, or if we made it and nobody has saved a file there, or in it, since.
"""

import contextlib
import functools
import itertools
import os
import secrets
import stat
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from yologate.platform.folders import data_folder, make_private
from yologate.workspace.workspace import Workspace

# For a program that was allowed to write a file to do so.
_EXPECTED_NS = 60_000_000_000
_PREFIX = "yologate-tmp-"
_FILE = "temporary-names"
# How much of a folder is searched for someone else's save.
MAX_SEARCHED = 500
_lock = threading.Lock()
# Those of the commands that are running in place.
_in_use: set["TemporaryFiles"] = set()


def _file_times(folder: bytes) -> Iterator[int]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in (b".git", b"node_modules")]
        for name in files:
            with contextlib.suppress(OSError):
                yield os.lstat(os.path.join(parent, name)).st_mtime_ns


class _Claim(msgspec.Struct, array_like=True):
    path: bytes
    # 0 for any.
    inode: int
    latest_mtime_ns: int

    def holds(self) -> bool:
        try:
            status = os.lstat(self.path)
        except OSError:
            return not self.inode and self.latest_mtime_ns > time.time_ns()
        if self.inode not in (0, status.st_ino):
            return False
        top = Path(os.fsdecode(self.path))
        if top.name.startswith(_PREFIX) or any(top in files.written for files in _in_use.copy()):
            return True
        times = _file_times(self.path) if self.inode and stat.S_ISDIR(status.st_mode) else [status.st_mtime_ns]
        return all(saved <= self.latest_mtime_ns for saved in itertools.islice(times, MAX_SEARCHED))


@functools.cache
def temporary_folders() -> tuple[Path, ...]:
    usual = [Path(os.path.realpath(name)) for name in ("/tmp", "/var/tmp", "/dev/shm") if os.path.isdir(name)]
    return tuple(dict.fromkeys(usual)) or (Path(os.path.realpath(tempfile.gettempdir())),)


def _claims(file: Path) -> list[_Claim]:
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return [it for it in msgspec.msgpack.decode(file.read_bytes(), type=list[_Claim]) if it.holds()]
    return []


def _top_of(path: Path) -> Path | None:
    folder = next((it for it in temporary_folders() if path.parts[:-1][: len(it.parts)] == it.parts), None)
    return folder and folder / path.parts[len(folder.parts)]


def is_free(path: Path) -> bool:
    """Whether any conversation could make it without a question."""
    return (top := _top_of(path)) is not None and not os.path.lexists(top)


def claimed_anywhere() -> set[Path]:
    """The names of every workspace together."""
    files = (data_folder() / "workspaces").glob(f"*/{_FILE}")
    return {Path(os.fsdecode(claim.path)) for file in files for claim in _claims(file)}


class TemporaryFiles:
    """As they were when it was made, and with what it has claimed since."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._file = workspace, workspace.state / _FILE
        self._own = {Path(os.fsdecode(claim.path)) for claim in _claims(self._file)}
        self._own.update(*(it.written.copy() for it in _in_use.copy() if it._file == self._file))
        self.written: set[Path] = set()
        # Someone else's names. One does not become free because a command in place removes it.
        self._taken: set[Path] = set()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """While a command runs in place, a save at a name that it has written to is taken for its own."""
        _in_use.add(self)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                self.claim(self.written.copy())
            _in_use.discard(self)

    def top_of(self, path: Path) -> Path | None:
        """The name in a temporary folder that this resolved path is, or lies below."""
        return None if self._workspace.contains(path) or self._workspace.is_ours(path) else _top_of(path)

    def holds(self, path: Path) -> bool:
        top = self.top_of(path)
        if top is not None and top not in self._own and os.path.lexists(top):
            self._taken.add(top)
        return top is not None and (top in self._own or top not in self._taken)

    def note(self, path: Path) -> None:
        """For one that it `holds`, and that is about to be made or written to. It has yet to be claimed."""
        if top := self.top_of(path):
            self._own.add(top)
            self.written.add(top)

    def claim(self, paths: Iterable[Path], is_expected: bool = False) -> None:
        """For paths that it `holds`: after each change to them or, if `is_expected`, just before another program's."""
        if not (tops := set(filter(None, map(self.top_of, paths)))):
            return
        self._own |= tops
        with _lock:
            claims = {claim.path: claim for claim in _claims(self._file)}
            for top in map(os.fsencode, tops):
                if is_expected and not os.path.isdir(top):
                    claims[top] = _Claim(top, 0, time.time_ns() + _EXPECTED_NS)
                elif os.path.lexists(top):
                    is_folder = stat.S_ISDIR((status := os.lstat(top)).st_mode)
                    latest = time.time_ns() + _EXPECTED_NS * is_expected if is_folder else status.st_mtime_ns
                    claims[top] = _Claim(top, status.st_ino, latest)
            make_private(self._workspace.state)
            (draft := self._file.with_suffix(".new")).write_bytes(msgspec.msgpack.encode(list(claims.values())))
            draft.replace(self._file)

    def folder(self) -> Path:
        """A command's TMPDIR. Programs keep folders of fixed names there, which the user's own runs may have made."""
        for top in sorted(self._own):
            if top.name.startswith(_PREFIX) and top.is_dir() and not top.is_symlink():
                return top
        (top := temporary_folders()[0] / f"{_PREFIX}{secrets.token_hex(4)}").mkdir(0o700)
        self.claim([top])
        return top

    def remove_folder_if_empty(self) -> None:
        for top in self._own:
            with contextlib.suppress(OSError):
                if top.name.startswith(_PREFIX):
                    top.rmdir()
