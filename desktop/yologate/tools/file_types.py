"""Tells documents from plain text by their first bytes, without loading a parser."""

import re
from pathlib import PurePath

HEAD_BYTES = 1024
ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# Names that promise something other than plain text.
BINARY_SUFFIXES = {".pdf", ".docx", ".xlsx", ".xlsm", ".pptx", ".odt", ".ods", ".odp", ".png", ".jpg", ".jpeg"}

_PICTURE = (
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,64}\0|RIFF.{4}WEBP|II[*+]\0|MM\0[*+]|BM.{4}\0{4}"
    rb"|\0.{3}ftyp(?:hei[cx]|mif1|avif)"
)


def suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def is_pdf(data: bytes, name: str) -> bool:
    # Viewers accept a little rubbish before the header, and some servers put it there.
    return data.startswith(b"%PDF-") or (suffix(name) == ".pdf" and b"%PDF-" in data[:HEAD_BYTES])


def is_picture(data: bytes) -> bool:
    return bool(re.match(_PICTURE, data))


def is_document(data: bytes, name: str = "") -> bool:
    """Whether these first bytes are those of a PDF, an Office file or a picture, be it a damaged one."""
    if data.startswith((ZIP, OLE)) or is_pdf(data, name) or is_picture(data):
        return True
    return suffix(name) in BINARY_SUFFIXES and (not data or b"\0" in data[:HEAD_BYTES])
