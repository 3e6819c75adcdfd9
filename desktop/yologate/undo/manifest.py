"""Manifests: the mode, size, time and hash of each file that a step leaves, by which later edits are detected."""

import hashlib
import os
import stat
from pathlib import Path

from yologate.platform.file_system import mode_of
from yologate.undo.files import scan
from yologate.undo.formats import Manifest, ManifestEntry
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.git.index import is_index, staged_content

# For each step. Files beyond these are known by size and time, and cannot be merged.
MAX_HASHED_FILES = 1000
MAX_HASHED_BYTES = 64 << 20
MAX_TEXT_BYTES = 16 << 20
MAX_MERGED_BYTES = 1 << 20


def digest(real: str | Path, status: os.stat_result, name: str) -> bytes:
    """Of the file or link at `real`, which belongs at the path `name`. Empty if it cannot be read."""
    try:
        if stat.S_ISLNK(status.st_mode):
            return hashlib.sha256(os.fsencode(os.readlink(real))).digest()
        if not stat.S_ISREG(status.st_mode):
            return b""
        with open(real, "rb") as file:
            if is_index(name):
                return hashlib.sha256(staged_content(file.read())).digest()
            return hashlib.file_digest(file, "sha256").digest()
    except PermissionError:
        return b""


def same_content(item: ManifestEntry, path: Path, status: os.stat_result) -> bool:
    if stat.S_IFMT(item.mode) != stat.S_IFMT(status.st_mode):
        return False
    if item.digest:
        may_match = item.size == status.st_size or is_index(str(path))
        return may_match and digest(path, status, str(path)) == item.digest
    return not stat.S_ISREG(item.mode) or (item.size, item.mtime_ns) == (status.st_size, status.st_mtime_ns)


def is_unchanged(item: ManifestEntry, path: Path, status: os.stat_result) -> bool:
    """A folder is, whatever its mode and whatever it holds."""
    return (item.mode == mode_of(status) or not stat.S_ISREG(item.mode)) and same_content(item, path, status)


def read_text(path: Path) -> bytes | None:
    """The bytes of a file that can be merged line by line."""
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_MERGED_BYTES or not os.access(path, os.R_OK):
        return None
    data = path.read_bytes()
    return None if b"\0" in data or data.startswith(b"%PDF") else data


class ManifestBuilder:
    """Reads as much of one step's files as is affordable."""

    def __init__(self) -> None:
        self._files, self._bytes, self._text = MAX_HASHED_FILES, MAX_HASHED_BYTES, MAX_TEXT_BYTES

    def manifest(self, real: Path, path: Path) -> Manifest:
        """Of what is now at `real`, and belongs at `path`."""
        manifest = {}
        for name, status in scan(real):
            found = b""
            if stat.S_ISLNK(status.st_mode) or self._can_hash(status) or (name or path.name).endswith("index"):
                found = digest(real / name, status, str(path / name))
            manifest[os.fsencode(name)] = ManifestEntry(mode_of(status), status.st_size, status.st_mtime_ns, found)
        return manifest

    def _can_hash(self, status: os.stat_result) -> bool:
        if not self._files or status.st_size > self._bytes or not stat.S_ISREG(status.st_mode):
            return False
        self._files -= 1
        self._bytes -= status.st_size
        return True

    def text(self, real: Path, path: Path) -> bytes | None:
        text = read_text(real) if self._text > 0 and not is_internal(path) else None
        self._text -= len(text or b"")
        return text
