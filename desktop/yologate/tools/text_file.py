"""A text file, with what is needed to write it back the way that it was saved."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from yologate.protocol.errors import YologateError
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.workspace.changes import FileView

MAX_TEXT_BYTES = 32_000_000
BOM = "\ufeff"
LINE_END = re.compile(r"\r\n|\r|\n")


class EncodingError(YologateError):
    pass


@dataclass(frozen=True)
class TextFile:
    # Without its byte order mark.
    text: str
    encoding: str = "utf-8"
    mark: str = ""

    def with_its_line_ends(self, text: str) -> str:
        pairs = self.text.count("\r\n")
        counts = {"\n": self.text.count("\n") - pairs, "\r\n": pairs, "\r": self.text.count("\r") - pairs}
        return LINE_END.sub(max(counts, key=counts.__getitem__), text) if any(counts.values()) else text

    def encode(self, text: str) -> bytes:
        try:
            return (self.mark + text.removeprefix(self.mark)).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise EncodingError(
                tr(
                    "The file is saved as {encoding}, which cannot hold “{text}”.",
                    encoding=self.encoding,
                    text=error.object[error.start : error.end],
                )
            ) from error


# One edit of a text, as the model gives it.
class TextReplacement(Struct, frozen=True):
    old: str
    new: str
    all: bool = False


def _guess_encoding(data: bytes) -> str:
    """Named so that the byte order and its mark are left to us."""
    import chardet

    encoding = (chardet.detect(data)["encoding"] or "").lower().removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if data.startswith(b"\xff\xfe") else "-be")
    return encoding


def decode(data: bytes) -> TextFile | None:
    """None for what is not text."""
    # A guess is kept away from what is certainly UTF-8.
    is_utf8 = b"\0" not in data and data.decode(errors="ignore").encode() == data
    encoding = "utf-8" if is_utf8 else _guess_encoding(data)
    if not encoding:
        return None
    text = data.decode(encoding, errors="replace")
    return TextFile(text.removeprefix(BOM), encoding, BOM if text.startswith(BOM) else "")


def decode_for_edit(data: bytes, shown: str) -> TextFile:
    """Only what can be written back byte for byte."""
    file = decode(data)
    if file is None or file.encode(file.text) != data:
        raise not_editable(shown)
    return file


def not_editable(shown: str) -> YologateError:
    return YologateError(tr("{path} is not text in one encoding, so an edit could damage it.", path=shown))


def _open(view: FileView, path: Path, shown: str) -> BinaryIO:
    if not view.exists(path):
        raise YologateError(tr("{path} does not exist.", path=shown))
    if not view.is_file(path):
        advice = " It is a folder: name a file in it." * view.is_folder(path)
        raise YologateError(tr("{path} is not a regular file.", path=shown) + advice)
    return view.real(path).open("rb")


def read_start(view: FileView, path: Path, shown: str, count: int) -> bytes:
    with _open(view, path, shown) as file:
        return file.read(count)


def read_bytes(view: FileView, path: Path, shown: str, limit: int = MAX_TEXT_BYTES) -> bytes:
    with _open(view, path, shown) as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read(size + 1) if size <= limit else None
        # It is growing, or is one of the kernel's, which give no size.
        if data and len(data) > size:
            data += file.read(limit - size)
    if data is None or len(data) > limit:
        raise YologateError(tr("{path} is larger than {limit}. Use the shell.", path=shown, limit=size_text(limit)))
    return data
