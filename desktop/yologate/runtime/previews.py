"""The start of the files that a task is likely about. A small model guesses at what it has not been shown."""

import contextlib
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from yologate.protocol.errors import YologateError
from yologate.tools.documents import kinds
from yologate.tools.documents.child import run_job
from yologate.tools.documents.jobs import Read
from yologate.tools.text import LINE_END, decode, read_bytes
from yologate.workspace.changes import View
from yologate.workspace.paths import is_secret
from yologate.workspace.redaction import Redactor

# In characters: of all together, of a file that the task names, and of any other.
ROOM = 3000
NAMED_ROOM = 1800
OTHER_ROOM = 500
MAX_FILES = 6
MAX_FILE_BYTES = 1_000_000


class Preview(NamedTuple):
    path: Path
    text: str
    is_whole: bool
    is_named: bool


def _words(text: str) -> set[str]:
    """Korean and Chinese are taken by pairs of characters, since their words are not set apart."""
    text = text.lower()
    return {*re.findall(r"[a-z0-9]{4,}", text), *re.findall(r"(?=([\u3400-\u9fff\uac00-\ud7af]{2}))", text)}


def _is_named(path: Path, task: str) -> bool:
    names = [path.name, path.stem] if len(path.stem.encode()) >= 4 else [path.name]
    return any(re.search(rf"(?<![a-z0-9]){re.escape(name.lower())}(?![a-z0-9])", task.lower()) for name in names)


def _text_of(path: Path, is_named: bool, stopped: threading.Event) -> tuple[str, bool] | None:
    """With whether that is all. A document takes a process to read, so only one that is named is."""
    with contextlib.suppress(YologateError, OSError):
        data = read_bytes(View(), path, path.name, MAX_FILE_BYTES)
        if not kinds.is_document(data[: kinds.HEAD_BYTES], path.name):
            return (file := decode(data)) and (LINE_END.sub("\n", file.text), True)
        if is_named and not kinds.is_picture(data):
            answer = run_job(Read(path.name, data, 2 * NAMED_ROOM), stopped)
            return answer.text, not answer.is_partial
    return None


def previews(files: Sequence[Path], task: str, redactor: Redactor, stopped: threading.Event) -> list[Preview]:
    """For a worker thread. Those that the task names come first, and then those that share its rarer words."""
    files = [path for path in files if not is_secret(path)]
    named = [path for path in files if _is_named(path, task)][:MAX_FILES]
    texts = {path: found for path in files if (found := _text_of(path, path in named, stopped))}
    wanted = _words(task)
    shared = {path: wanted & _words(f"{path.parent.name} {path.name} {it[0][:20_000]}") for path, it in texts.items()}

    def rank(path: Path) -> tuple[bool, float, int]:
        rarity = sum(1 / sum(word in words for words in shared.values()) for word in shared[path])
        return path not in named, -rarity, len(texts[path][0])

    chosen, left = [], ROOM
    for path in sorted(texts, key=rank)[:MAX_FILES]:
        text, is_whole = redactor.redact(texts[path][0]), texts[path][1]
        room = min(left, NAMED_ROOM if path in named else OTHER_ROOM)
        if len(text) > room:
            text, is_whole = text[:room].rpartition("\n")[0], False
        if text.strip():
            chosen.append(Preview(path, text, is_whole, path in named))
            left -= len(text)
    return chosen
