"""Whether a change makes a file unreadable. Only its structure is checked, so no decoder sees what a command wrote."""

import codecs
import contextlib
import json
import mmap
import os
import re
import tomllib
import zlib
from collections.abc import Callable
from xml.parsers import expat

from yologate.policy.changes.archive_members import UNPACKING_ERRORS, is_archive, members_of
from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.content_loss import lines_of, text_of
from yologate.policy.changes.office_text import document_markup

# A slip in this many lines of structured text is part of editing it: the next step can mend it.
FEW_LINES = 5

_REPLACEMENT = "\ufffd".encode()
_WHITESPACE = b" \t\r\n"
_PDF_TABLE = re.compile(rb"\s*(?:xref|\d+\s+\d+\s+obj)")
_PDF_ENTRY = re.compile(rb"\s*(?:(\d{10}) \d{5} ([nf])|\d+ \d+)")
_PDF_OBJECT = re.compile(rb"\s*\d+\s+\d+\s+obj")


def _is_png(data: mmap.mmap) -> bool:
    at = 8
    while (end := at + 8 + int.from_bytes(data[at : at + 4])) + 4 <= len(data):
        if zlib.crc32(data[at + 4 : end]) != int.from_bytes(data[end : end + 4]):
            return False
        if data[at + 4 : at + 8] == b"IEND":
            return data[:8] == b"\x89PNG\r\n\x1a\n"
        at = end + 4
    return False


def _is_jpeg(data: mmap.mmap) -> bool:
    """Segments lead to the first scan, and an end mark follows."""
    at = 2
    while len(head := data[at : at + 4]) == 4 and head[0] == 0xFF:
        if head[1] == 0xDA:
            return data.find(b"\xff\xd9", at) >= 0
        at += 1 if head[1] == 0xFF else 2 + int.from_bytes(head[2:])
    return False


def _is_pdf(data: mmap.mmap) -> bool:
    """Its last lines point at a table, which points at each object."""
    starts = re.findall(rb"startxref\s+(\d{1,12})\s+%%EOF", data[-2048:])
    if not starts or not (found := _PDF_TABLE.match(data, int(starts[-1]))):
        return False
    while found := _PDF_ENTRY.match(data, found.end()):
        if found[2] == b"n" and int(found[1]) and not _PDF_OBJECT.match(data, int(found[1])):
            return False
    return True


def _is_boxes(data: mmap.mmap) -> bool:
    """MP4, HEIC and their like are boxes, each of which starts with its size."""
    at = 0
    while at + 8 <= len(data) and (size := int.from_bytes(data[at : at + 4])):
        at += max(int.from_bytes(data[at + 8 : at + 16]) if size == 1 else size, 8)
    return at == len(data) or data[at : at + 4] == bytes(4)


def _any(_: mmap.mmap) -> bool:
    return True


# By signature, and where that stands.
_FORMATS: dict[tuple[bytes | tuple[bytes, ...], int], Callable[[mmap.mmap], bool]] = {
    (b"\x89PNG", 0): _is_png,
    (b"\xff\xd8\xff", 0): _is_jpeg,
    (b"%PDF-", 0): _is_pdf,
    (b"ftyp", 4): _is_boxes,
    (b"RIFF", 0): lambda data: len(data) - 8 - int.from_bytes(data[4:8], "little") in (0, 1),
    ((b"wOFF", b"wOF2"), 0): lambda data: len(data) == int.from_bytes(data[8:12]),
    (b"PAR1", 0): lambda data: data[-4:] == b"PAR1",
    ((b"GIF87a", b"GIF89a"), 0): lambda data: data[-2:] == b"\0;",
    ((b"\x7fELF", b"\0asm", b"\xd0\xcf\x11\xe0", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd", b"Rar!\x1a"), 0): _any,
    ((b"OggS\0", b"fLaC", b"II*\0", b"MM\0*", b"\x89HDF", b"\x93NUMPY", b"8BPS\0", b"\x1a\x45\xdf\xa3"), 0): _any,
}


def _parse_xml(text: str) -> None:
    expat.ParserCreate().Parse(text, True)


_PARSERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys((".json", ".ipynb", ".geojson"), json.loads),
    **dict.fromkeys((".xml", ".svg", ".plist"), _parse_xml),
    ".toml": tomllib.loads,
}


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except (ValueError, expat.ExpatError, RecursionError):
        return False
    return True


def _is_valid(entry: ChangedFile) -> bool | None:
    """None for a format that is not known."""
    if is_archive(entry):
        with contextlib.suppress(*UNPACKING_ERRORS):
            members_of(entry)
            return True
        return False
    for signature, is_valid in _FORMATS.items():
        if entry.starts_with(*signature):
            with open(entry.real, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return is_valid(data)
    return None


def _is_binary(entry: ChangedFile) -> bool:
    return b"\0" in next(entry.blocks(), b"") and not entry.starts_with((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _is_mangled(old: ChangedFile, new: ChangedFile) -> bool:
    """A binary of any kind, once it is cut short or has been through a tool that took it for text."""
    before, after = (next(entry.blocks(), b"") for entry in (old, new))
    if new.size < old.size and before.startswith(after):
        return True
    if after.count(_REPLACEMENT) > before.count(_REPLACEMENT) + FEW_LINES:
        return True
    one, other = (block.translate(None, _WHITESPACE) for block in (before, after))
    compared = min(len(one), len(other)) if old.size > len(before) else None
    return one[:compared] == other[:compared] and not after.startswith(before)


def _breaks_text(old: ChangedFile, new: ChangedFile, by_command: bool) -> bool:
    old_text, new_text = text_of(old) or "", text_of(new)
    if new_text is None:
        return _is_binary(new) and not next(new.blocks()).startswith(old.read())
    if not (parse := _PARSERS.get(os.path.splitext(old.name)[1].lower())):
        return False
    # What is cut off may be the end of a list, and nobody mends a notebook by hand.
    is_cut = len(old_text) - len(new_text) > 2 * FEW_LINES and old_text.startswith(new_text.rstrip())
    is_spread = by_command and (lines_of(old) - lines_of(new)).total() > FEW_LINES
    is_suspect = is_cut or is_spread or old.name.lower().endswith(".ipynb")
    return is_suspect and not _parses(parse, new_text) and _parses(parse, old_text)


def _breaks_markup(old: ChangedFile, new: ChangedFile) -> bool:
    before, after = document_markup(old) or {}, document_markup(new) or {}
    changed = (name for name in before.keys() & after.keys() if before[name] != after[name])
    return any(not _parses(_parse_xml, after[name]) and _parses(_parse_xml, before[name]) for name in changed)


def corrupts(old: ChangedFile, new: ChangedFile, by_command: bool) -> bool:
    if not (old.is_file and new.is_file and old.size and new.size):
        return False
    is_binary = text_of(old) is None and _is_binary(old)
    if _is_valid(old) and (is_binary or old.starts_with((b"PK", b"%PDF"))):
        return not _is_valid(new) or _breaks_markup(old, new) or (is_binary and _is_mangled(old, new))
    return _is_mangled(old, new) if is_binary else bool(text_of(old)) and _breaks_text(old, new, by_command)
