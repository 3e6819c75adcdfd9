"""Tells compressed or encrypted content, in which a search cannot find a decoy, by how random its bytes look."""

import base64
import itertools
import re
from pathlib import Path

from yologate.workspace.encoded_secrets import UNPACKING_ERRORS, unpacked

_SAMPLE_BYTES = 1 << 20
_SAMPLED_BLOCKS = 64
_WINDOW, _SHORTEST = 128, 32
# Of the different values that as many random bytes would have. Text and machine code stay well below it.
_RANDOM_SHARE = 0.78
_BASE64_LINE = re.compile(rb"^[A-Za-z0-9+/]{60,}", re.MULTILINE)


def _is_text(data: bytes) -> bool:
    """The last character may have been cut."""
    return "\ufffd" not in data.decode(errors="replace")[:-1]


def _looks_random(data: bytes) -> bool:
    if _is_text(data):
        # Unlike a list of hashes in hexadecimal, base64 has both cases.
        encoded = b"".join(line for line in _BASE64_LINE.findall(data) if not (line.islower() or line.isupper()))
        data = base64.b64decode(encoded[: len(encoded) // 4 * 4])
    size = min(len(data), _WINDOW)
    enough = _RANDOM_SHARE * 256 * (1 - (255 / 256) ** size)
    starts = range(0, len(data) - size + 1, _WINDOW // 2)
    return size >= _SHORTEST and any(len(set(data[start : start + size])) >= enough for start in starts)


def is_unsearchable(file: Path) -> bool:
    """An archive that can be unpacked is judged by what it holds."""
    with file.open("rb") as stream:
        start = stream.read(_SAMPLE_BYTES)
    count = 0
    try:
        for count, block in enumerate(itertools.islice(unpacked(file), _SAMPLED_BLOCKS), 1):  # noqa: B007
            if _looks_random(block):
                return True
    except RuntimeError:
        # A member is encrypted, or packed by a method that Python lacks.
        return True
    except UNPACKING_ERRORS:
        count = 0
    return count in (0, _SAMPLED_BLOCKS) and _looks_random(start)
