"""How much of one file is missing from another, whatever their format and size."""

import codecs
import functools
import re
from collections import Counter
from collections.abc import Iterator

from yologate.policy.changes.archive_members import ZIP
from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.office_text import office_text
from yologate.policy.changes.text_loss import HALF, is_small_edit, line_counts, lines_lost, text_lost, weight

# A larger file is measured by samples, as a binary one is.
MAX_TEXT_BYTES = 2 << 20
SAMPLES = 96
SAMPLE_BYTES = 48
WINDOWS = 8
WINDOW_BYTES = 8 << 10

_WHITESPACE = b" \t\r\n\f\v"
_UNDECODED = re.compile("[\udc80-\udcff]")
_LEGACY_ENCODINGS = ("cp1252", "gb18030", "cp949", "cp932", "big5", "euc_jp", "cp1251")


# Several checks look at the same two files, one after the other.
@functools.lru_cache(maxsize=4)
def text_of(entry: ChangedFile) -> str | None:
    """None for what is binary, huge or not a file. Bytes that are not UTF-8 stay as lone surrogates."""
    if entry.starts_with(ZIP):
        return office_text(entry)
    if not entry.is_file or entry.size > MAX_TEXT_BYTES:
        return None
    data = entry.read()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-32" if data.startswith(codecs.BOM_UTF32_LE) else "utf-16", errors="replace")
    return None if b"\0" in data else data.decode("utf-8-sig", errors="surrogateescape")


@functools.lru_cache(maxsize=4)
def lines_of(entry: ChangedFile) -> Counter[str]:
    return line_counts(text_of(entry) or "")


def content_size(entry: ChangedFile) -> int:
    """Of a text, without its whitespace."""
    return entry.size if text_of(entry) is None else weight(lines_of(entry))


def loses_most(old: ChangedFile, new: ChangedFile, whole_lines: bool = False) -> bool:
    """`whole_lines` is for two files of different descent, where a like line is not the same line."""
    old_text, new_text = text_of(old), text_of(new)
    if old_text is None or new_text is None:
        return _sampled_loss(old, new) > HALF
    # Whole lines never show less loss than words do, and are far quicker to compare.
    if lines_lost(lines_of(old), lines_of(new)) <= HALF or is_small_edit(old_text, new_text):
        return False
    return whole_lines or all(text_lost(*pair, enough=HALF) > HALF for pair in _decodings(old_text, new_text))


def _decodings(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The two texts, and then as they would read if one had been converted from or to a legacy encoding."""
    yield old, new
    old_is_legacy = bool(_UNDECODED.search(old))
    if old_is_legacy != bool(_UNDECODED.search(new)):
        data = (old if old_is_legacy else new).encode(errors="surrogateescape")
        for encoding in _LEGACY_ENCODINGS:
            decoded = data.decode(encoding, errors="replace")
            yield (decoded, new) if old_is_legacy else (old, decoded)


def _samples(entry: ChangedFile) -> dict[int, bytes]:
    """Short pieces from all over a file, by offset. In text, each lies within one line, so sorting keeps it."""
    samples = {}
    with open(entry.real, "rb") as file:
        for offset in range(0, entry.size, max(entry.size // SAMPLES, 4)):
            file.seek(offset)
            piece = file.read(min(SAMPLE_BYTES, max(entry.size // 16, 4)))
            if entry.size > MAX_TEXT_BYTES and b"\0" not in piece:
                line = max(piece.split(b"\n"), key=len)
                offset, piece = offset + piece.index(line), line
            # Padding is to a binary what whitespace is to text.
            if piece.strip(b"\0" + _WHITESPACE):
                samples[offset] = piece
    return samples


def _sampled_loss(old: ChangedFile, new: ChangedFile) -> float:
    if not (old.is_file and new.is_file):
        return float(old.size > 0)
    samples = _samples(old)
    if not samples:
        # Whatever content there is lies between the samples.
        return float(any(block.strip(b"\0" + _WHITESPACE) for block in old.blocks()) and not old.same_content(new))
    missing = []
    with open(new.real, "rb") as file:
        for offset, piece in samples.items():
            file.seek(offset)
            if file.read(len(piece)) != piece:
                missing.append(piece.translate(None, _WHITESPACE))
    if not missing:
        return 0.0
    tail, new_size = b"", 0
    for block in new.blocks():
        squeezed = block.translate(None, _WHITESPACE)
        new_size += len(squeezed)
        window = tail + squeezed
        missing = [piece for piece in missing if piece not in window]
        tail = window[-SAMPLE_BYTES:]
    # A repetitive file that was cut short still holds every sample.
    old_size = sum(len(block.translate(None, _WHITESPACE)) for block in old.blocks())
    lost = len(missing) / len(samples)
    if lost > HALF and max(old.size, new.size) > MAX_TEXT_BYTES:
        lost = min(lost, _loss_in_windows(old, new))
    return max(lost, 1 - new_size / old_size)


def _window(entry: ChangedFile, middle: float, size: int) -> bytes:
    with open(entry.real, "rb") as file:
        file.seek(max(int(entry.size * middle) - size // 2, 0))
        return file.read(size)


def _loss_in_windows(old: ChangedFile, new: ChangedFile) -> float:
    """For a big text with a change in every line, which no sample survives: compares like places in full."""
    middles = [(number + 0.5) / WINDOWS for number in range(WINDOWS)]
    pairs = [(_window(old, middle, WINDOW_BYTES), _window(new, middle, 8 * WINDOW_BYTES)) for middle in middles]
    if any(b"\0" in data for pair in pairs for data in pair):
        return 1.0
    return sum(text_lost(*(data.decode(errors="surrogateescape") for data in pair)) for pair in pairs) / WINDOWS
