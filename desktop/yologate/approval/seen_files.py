"""What each model of a conversation has seen of each file, so that a whole write loses nothing that it never saw."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from yologate.store.conversation_facts import ConversationFacts
from yologate.text.translation import tr
from yologate.tools.shown_ranges import WHOLE, Form, Shown, Span, Written
from yologate.workspace.changes import FileView


class SeenFile(msgspec.Struct, frozen=True):
    digest: str
    # In order, and none touching another.
    spans: tuple[Span, ...]
    form: Form = "text"
    # False while the model knows the file only from having written it.
    was_read: bool = True

    def covers(self, span: Span) -> bool:
        return any(it.start <= span.start and span.end <= it.end for it in self.spans)


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return tuple(joined)


def _digest(view: FileView, path: Path) -> str:
    """Empty where there is no file."""
    with contextlib.suppress(OSError):
        if view.is_file(path):
            with view.real(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


class SeenFiles:
    """Serves one batch. `reader` is empty for the conversation's own model."""

    def __init__(self, facts: ConversationFacts, reader: str = "") -> None:
        self._facts, self._prefix = facts, json.dumps(reader)
        # From before this batch's reads, which the model had yet to see when it made the batch's writes.
        self._earlier: dict[Path, SeenFile | None] = {}

    def _key(self, path: Path) -> str:
        return self._prefix + json.dumps(str(path))

    def _get(self, path: Path) -> SeenFile | None:
        found = self._facts.starting_with("seen", self._key(path))
        return msgspec.json.decode(found[0], type=SeenFile) if found else None

    def _set(self, path: Path, seen: SeenFile) -> None:
        self._facts.put("seen", self._key(path), msgspec.json.encode(seen).decode())

    def _all(self) -> list[tuple[Path, SeenFile]]:
        rows = [(row, *json.JSONDecoder().raw_decode(row)) for row in self._facts.starting_with("seen", self._prefix)]
        return [(Path(path), msgspec.json.decode(row[end:], type=SeenFile)) for row, path, end in rows]

    def note_shown(self, shown: Shown) -> None:
        seen = self._get(shown.path)
        self._earlier.setdefault(shown.path, seen)
        is_same = seen is not None and seen.digest == shown.digest and (seen.form == shown.form or seen.covers(WHOLE))
        spans = seen.spans if seen and is_same else ()
        self._set(shown.path, SeenFile(shown.digest, _joined([*spans, shown.span]), shown.form))

    def objection(self, written: Written, name: str) -> tuple[str, bool] | None:
        """Why the file on the disk may not be replaced, and whether the model has ever read it."""
        path = written.path
        known = [it for it in (self._get(path), self._earlier.get(path)) if it]
        if written.replaces is None or not known or not (digest := _digest(FileView(), path)):
            return None
        for seen in known:
            if seen.digest != digest:
                why = tr("{path} has changed since it was last read, so it was not written.", path=name)
                return f"{why}\nRead it again first, and keep what is new in it.", seen.was_read
            if not seen.covers(written.replaces):
                why = tr("{path} was read only in part, so it was not written: the rest would be lost.", path=name)
                return f"{why}\nRead all of it first, or change just a part, as edit_file does.", seen.was_read
        return None

    def digests(self, written: Written, after: FileView) -> tuple[str, str]:
        """For `note_written`, taken before the change lands."""
        return _digest(FileView(), written.path), _digest(after, written.path)

    def note_written(self, written: Written, before: str, digest: str) -> None:
        path, seen = written.path, self._get(written.path)
        if written.replaces == WHOLE or not before:
            self._earlier.pop(path, None)
            self._set(path, SeenFile(digest, (WHOLE,), was_read=bool(before and seen and seen.was_read)))
            return

        def carried(seen: SeenFile) -> SeenFile:
            # Lines that someone else added are no better known for an edit beside them.
            if seen.digest != before:
                return seen
            return replace(
                seen, digest=digest, spans=seen.spans if written.keeps_positions or seen.covers(WHOLE) else ()
            )

        if seen:
            self._set(path, carried(seen))
        if earlier := self._earlier.get(path):
            self._earlier[path] = carried(earlier)

    def note_moves(self, moves: dict[Path, Path]) -> None:
        """By source. The old places keep their records, since an undo can bring the files back."""
        for path, seen in self._all() if moves else ():
            if source := next((it for it in (path, *path.parents) if it in moves), None):
                self._set(moves[source] / path.relative_to(source), seen)

    def note_compaction(self) -> None:
        """From here on, what was read earlier counts as read only in part."""
        for path, seen in self._all():
            if seen.was_read and seen.spans:
                self._set(path, replace(seen, spans=()))
