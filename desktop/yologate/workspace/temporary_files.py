"""What a workspace's conversations have put in the system's temporary folders. Changing or removing that is routine.

These are the real folders, so that the shell, the file tools and a guarded agent all see the same files. Each name
directly in one is ours if it is still free, or if we made it and nobody has saved another file there since.
"""

import contextlib
import functools
import os
import secrets
import stat
import tempfile
import threading
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec

from yologate.platform.folders import data_folder, make_private
from yologate.workspace.workspace import Workspace

# For a program that was allowed to write a file to do so.
_EXPECTED_NS = 60_000_000_000
_PREFIX = "yologate-tmp-"
_FILE = "temporary-names"
_lock = threading.Lock()


class _Claim(msgspec.Struct, array_like=True):
    path: bytes
    # 0 for any.
    inode: int
    latest_mtime_ns: int

    def holds(self) -> bool:
        try:
            status = os.lstat(self.path)
        except OSError:
            return self.latest_mtime_ns > time.time_ns()
        if self.inode and stat.S_ISDIR(status.st_mode):
            return self.inode == status.st_ino
        return self.inode in (0, status.st_ino) and status.st_mtime_ns <= self.latest_mtime_ns


@functools.cache
def temporary_folders() -> tuple[Path, ...]:
    usual = [Path(os.path.realpath(name)) for name in ("/tmp", "/var/tmp") if os.path.isdir(name)]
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

    def top_of(self, path: Path) -> Path | None:
        """The name in a temporary folder that this resolved path is, or lies below."""
        return None if self._workspace.contains(path) or self._workspace.is_ours(path) else _top_of(path)

    def holds(self, path: Path) -> bool:
        top = self.top_of(path)
        return top is not None and (top in self._own or not os.path.lexists(top))

    def note(self, path: Path) -> None:
        """For one that it `holds`, and that is about to be made. It has yet to be claimed."""
        self._own.update(filter(None, [self.top_of(path)]))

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
                    claims[top] = _Claim(top, (status := os.lstat(top)).st_ino, status.st_mtime_ns)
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
