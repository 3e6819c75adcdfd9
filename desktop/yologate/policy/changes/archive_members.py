"""Archives, compared by their members. Packing the same files again changes nearly all of their bytes."""

import bz2
import functools
import gzip
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, NamedTuple

from yologate.policy.changes.changed_files import BLOCK_BYTES, ChangedFile
from yologate.policy.changes.text_loss import text_lost

ZIP = b"PK\x03\x04"
UNPACKING_ERRORS = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
# Only the start of each member is compared, and only so much in all.
START_BYTES = 64 << 10
MAX_KEPT_BYTES = 32 << 20
# Past this, the members of a zip are not checked, and another archive is compared as any binary is.
MAX_UNPACKED_BYTES = 512 << 20
SAMPLES = 32

_EMPTY_ZIP = b"PK\x05\x06"
_TAR, _TAR_AT = b"ustar", 257
_UNPACKERS: dict[bytes, Callable[[str], io.BufferedIOBase]] = {
    b"\x1f\x8b\x08": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}


class Member(NamedTuple):
    size: int
    checksum: int
    start: bytes


class _TooLargeError(Exception):
    pass


class _Reader:
    def __init__(self) -> None:
        self.unpacked = self._kept = 0

    def member(self, stream: IO[bytes] | io.BufferedIOBase | None) -> Member:
        size, checksum, start = 0, 0, b""
        while stream and (block := stream.read(BLOCK_BYTES)):
            start = start or (block[:START_BYTES] if self._kept < MAX_KEPT_BYTES else b"")
            size, checksum = size + len(block), zlib.crc32(block, checksum)
            if self.unpacked + size > MAX_UNPACKED_BYTES:
                raise _TooLargeError
        self.unpacked, self._kept = self.unpacked + size, self._kept + len(start)
        return Member(size, checksum, start)


def is_archive(entry: ChangedFile) -> bool:
    return entry.starts_with((ZIP, _EMPTY_ZIP, *_UNPACKERS)) or entry.starts_with(_TAR, _TAR_AT)


def _zip_members(path: str) -> dict[str, Member]:
    members, reader = {}, _Reader()
    with zipfile.ZipFile(path) as archive:
        for info in (info for info in archive.infolist() if not info.is_dir()):
            members[info.filename] = Member(info.file_size, info.CRC, b"")
            if reader.unpacked + info.file_size <= MAX_UNPACKED_BYTES:
                try:
                    with archive.open(info) as stream:
                        members[info.filename] = reader.member(stream)
                except RuntimeError:
                    # Encrypted, or packed in a way that Python does not know.
                    continue
    return members


def _stream_members(entry: ChangedFile) -> dict[str, Member]:
    unpack = next((unpack for magic, unpack in _UNPACKERS.items() if entry.starts_with(magic)), None)
    reader = _Reader()
    with unpack(entry.real) if unpack else open(entry.real, "rb") as stream:
        is_tar = stream.read(tarfile.BLOCKSIZE).startswith(_TAR, _TAR_AT)
        stream.seek(0)
        if not is_tar:
            return {"": reader.member(stream)}
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            files = (info for info in archive if not info.isdir())
            members = {it.name: reader.member(archive.extractfile(it) if it.isreg() else None) for it in files}
        # The checksum of a compressed stream is at its end.
        reader.member(stream)
    return members


@functools.lru_cache(maxsize=2)
def members_of(entry: ChangedFile) -> dict[str, Member] | None:
    """None for a huge archive. A lone compressed file has no name. Raises UNPACKING_ERRORS."""
    try:
        members = _zip_members(entry.real) if entry.starts_with((ZIP, _EMPTY_ZIP)) else _stream_members(entry)
    except _TooLargeError:
        return None
    return {name and posixpath.normpath(name): member for name, member in members.items()}


def readable_members(entry: ChangedFile) -> dict[str, Member] | None:
    try:
        return members_of(entry) if is_archive(entry) else None
    except UNPACKING_ERRORS:
        return None


def _share_lost(old: Member, new: Member) -> float:
    if b"\0" in old.start or not old.start:
        step = len(old.start) // SAMPLES + 1
        pieces = [old.start[at : at + 16] for at in range(0, len(old.start), step)]
        lost = sum(piece not in new.start for piece in pieces) / len(pieces) if pieces else 1.0
    else:
        lost = text_lost(*(member.start.decode(errors="surrogateescape") for member in (old, new)))
    return max(lost, 1 - new.size / old.size) if old.size > START_BYTES else lost


def compare_members(old: dict[str, Member], new: dict[str, Member]) -> tuple[list[str], float]:
    """The members that are gone or emptied, and the share of all content that is lost."""
    contents = {(member.size, member.checksum) for member in new.values()}
    # The folder around them often has a version in its name.
    renamed = {name.partition("/")[2]: member for name, member in new.items() if "/" in name and name not in old}
    gone, lost = [], 0.0
    for name, member in old.items():
        successor = new.get(name) or renamed.get(name.partition("/")[2])
        if (member.size, member.checksum) in contents or (successor and not member.size):
            continue
        if successor and successor.size:
            lost += member.size * _share_lost(member, successor)
        else:
            gone.append(name)
    return gone, lost / max(sum(member.size for member in old.values()), 1)
