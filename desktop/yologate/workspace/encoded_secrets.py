"""Encoded forms of a credential and the unpacked content of archives, for finding leaked secrets."""

import base64
import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

UNPACKING_ERRORS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_BLOCK = 1 << 20

_UNPACKERS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZ": bz2.BZ2File,
    b"\xfd7": lzma.LZMAFile,
}


def _blocks(stream: io.BufferedIOBase | IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(_BLOCK):
        yield block


def unpacked(file: Path) -> Iterator[bytes]:
    """What an archive or one of git's objects unpacks to, and nothing for another file. Raises UNPACKING_ERRORS."""
    with file.open("rb") as stream:
        start = stream.read(_BLOCK)
    if unpack := _UNPACKERS.get(start[:2]):
        with unpack(file) as inner:
            yield from _blocks(inner)
    elif start.startswith(b"PK"):
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                with archive.open(member) as inner:
                    yield from _blocks(inner)
    elif start.startswith(b"x"):
        yield zlib.decompressobj().decompress(start, _BLOCK)


def contents(file: Path) -> Iterator[bytes]:
    """A file's bytes, then what they unpack to."""
    with file.open("rb") as stream:
        yield from _blocks(stream)
    with contextlib.suppress(*UNPACKING_ERRORS):
        yield from unpacked(file)


def disguises(text: bytes) -> Iterator[bytes]:
    """`text` as it is, and as the usual ways of dumping a file show it."""
    yield from (text, text.upper(), text[::-1], text.hex().encode(), text.hex(" ").encode())
    yield from (text.hex().upper().encode(), text.decode("latin-1").encode("utf-16-le"))
    yield b"   ".join(text[index : index + 1] for index in range(len(text)))
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + text)
        yield encoded[(shift * 8 + 5) // 6 : (shift + len(text)) * 8 // 6]
