"""The start of the files that a task is likely about. A small model guesses at what it has not been shown."""

import contextlib
import itertools
import os
import re
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from yologate.config.key_masking import MARK
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Excerpt
from yologate.tools import file_types
from yologate.tools.document_formats import DocumentFormats
from yologate.tools.shown_ranges import digest_of
from yologate.tools.text_file import LINE_END, decode, read_bytes
from yologate.workspace.changes import FileView
from yologate.workspace.redaction import Redactor
from yologate.workspace.sensitive_paths import is_secret

# In characters: of all together, of a file that the task names, and of any other.
ROOM = 3000
NAMED_ROOM = 1800
OTHER_ROOM = 500
# Of one that does not fit, which is enough to show its form.
PART_ROOM = 300
EXCERPT_ROOM = 2500
DOCUMENT_ROOM = 50_000
MAX_FILES = 6
MAX_FILE_BYTES = 1_000_000


class FilePreview(NamedTuple):
    path: Path
    digest: str
    text: str
    is_whole: bool
    is_named: bool


def _words(text: str) -> set[str]:
    """Korean and Chinese are taken by pairs of characters, since their words are not set apart."""
    text = text.lower()
    return {*re.findall(r"[a-z0-9]{4,}", text), *re.findall(r"(?=([\u3400-\u9fff\uac00-\ud7af]{2}))", text)}


def _is_named(path: Path, task: str) -> bool:
    names = [path.name, path.stem, re.sub("[-_]", " ", path.stem)] if len(os.fsencode(path.stem)) >= 4 else [path.name]
    return any(re.search(rf"(?<![a-z0-9]){re.escape(name.lower())}(?![a-z0-9])", task.lower()) for name in names)


def _read(path: Path, is_named: bool, formats: DocumentFormats, stopped: threading.Event) -> FilePreview | None:
    """A document takes a process to read, so only one that is named is."""
    with contextlib.suppress(YologateError, OSError):
        data = read_bytes(FileView(), path, path.name, MAX_FILE_BYTES)
        if not file_types.is_document(data[: file_types.HEAD_BYTES], path.name):
            file = decode(data)
            return FilePreview(path, digest_of(data), LINE_END.sub("\n", file.text), True, is_named) if file else None
        if is_named and not file_types.is_picture(data):
            read = formats.read(path.name, data, stopped, DOCUMENT_ROOM).outcome
            return FilePreview(path, digest_of(data), read.text, not read.trimmed, is_named)
    return None


def previews(
    files: Sequence[Path], task: str, redactor: Redactor, formats: DocumentFormats, stopped: threading.Event
) -> list[FilePreview]:
    """For a worker thread. Those that the task names come first, and then those that share its rarer words."""
    files = [path for path in files if not is_secret(path)]
    named = [path for path in files if _is_named(path, task)][:MAX_FILES]
    found = list(filter(None, (_read(path, path in named, formats, stopped) for path in files)))
    wanted = _words(task)
    shared = {it.path: wanted & _words(f"{it.path.parent.name} {it.path.name} {it.text[:20_000]}") for it in found}

    def rank(it: FilePreview) -> tuple[bool, float, int]:
        rarity = sum(1 / sum(word in words for words in shared.values()) for word in shared[it.path])
        return not it.is_named, -rarity, len(it.text)

    chosen, left = [], ROOM
    for it in sorted(found, key=rank)[:MAX_FILES]:
        text, room = redactor.redact(it.text), min(left, NAMED_ROOM if it.is_named else OTHER_ROOM)
        room = room if len(text) <= room else min(room, PART_ROOM)
        if (shown := text if len(text) <= room else text[:room].rpartition("\n")[0]).strip():
            chosen.append(it._replace(text=shown, is_whole=it.is_whole and shown == text))
            left -= len(shown)
    return chosen


def excerpt(
    path: Path, task: str, redactor: Redactor, formats: DocumentFormats, stopped: threading.Event
) -> Excerpt | None:
    """For a worker thread. All of a short file; of a long one, its start and what is around the task's rarer words."""
    if is_secret(path) or not (found := _read(path, True, formats, stopped)):
        return None
    if len(text := redactor.redact(found.text)) <= EXCERPT_ROOM and found.is_whole:
        return Excerpt(text, MARK not in text, formats.columns(text))
    lines, wanted = [line[:PART_ROOM] for line in text.split("\n")], _words(task)
    shared = [wanted & _words(line) for line in lines]
    counts = Counter(word for words in shared for word in words)
    best = sorted(range(len(lines)), key=lambda at: -sum(1 / counts[word] for word in shared[at]))
    around = (near for at in best if shared[at] for near in range(max(0, at - 2), min(len(lines), at + 6)))
    ordered = list(dict.fromkeys([*range(min(4, len(lines))), *around]))
    totals = itertools.accumulate(len(lines[at]) + 1 for at in ordered)
    kept = {at for at, total in zip(ordered, totals, strict=True) if total <= EXCERPT_ROOM}
    shown = (lines[at] if at in kept else "[…]" for at in range(len(lines)) if at in kept or at - 1 in kept)
    return Excerpt("\n".join(shown), False, formats.columns(text))
