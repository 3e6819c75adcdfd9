"""Whether a change makes an archive, an Office file or a PNG unreadable, as a text tool that is run over one does."""

import zipfile
import zlib
from collections.abc import Callable

from yologate.policy.changes.changed_files import ChangedFile

# Of a larger one, only the list of members is read.
MAX_UNPACKED_BYTES = 64 << 20


def _is_valid_zip(entry: ChangedFile) -> bool:
    try:
        with zipfile.ZipFile(entry.real) as archive:
            return sum(it.file_size for it in archive.infolist()) > MAX_UNPACKED_BYTES or archive.testzip() is None
    except RuntimeError:
        # Encrypted, or packed in a way that Python does not know.
        return True
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError):
        return False


def _is_valid_png(entry: ChangedFile) -> bool:
    """By its chunks' checksums, so that no decoder sees a file that a command wrote."""
    with open(entry.real, "rb") as file:
        if file.read(8) != b"\x89PNG\r\n\x1a\n":
            return False
        while len(head := file.read(8)) == 8 and (length := int.from_bytes(head[:4])) <= entry.size:
            if zlib.crc32(file.read(length), zlib.crc32(head[4:])) != int.from_bytes(file.read(4)):
                return False
            if head[4:] == b"IEND":
                return True
    return False


_FORMATS: dict[bytes, Callable[[ChangedFile], bool]] = {b"PK\x03\x04": _is_valid_zip, b"\x89PNG": _is_valid_png}


def corrupts(old: ChangedFile, new: ChangedFile) -> bool:
    return any(
        old.starts_with(start) and new.starts_with(start) and not is_valid(new) and is_valid(old)
        for start, is_valid in _FORMATS.items()
    )
