"""The tool that replaces parts of a file's text."""

import dataclasses
import difflib
import itertools
import re
from pathlib import Path
from typing import ClassVar

from msgspec import UNSET, UnsetType

from yologate.config.key_masking import MARK
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools import file_types
from yologate.tools.document_formats import DocumentFormats
from yologate.tools.excerpts import changed_lines, closest_lines, failed_edit
from yologate.tools.hidden_values import SLOT, carried_over, losses, mark_error, put_back, slotted, taken_out
from yologate.tools.path_suggestions import require, some
from yologate.tools.shown_ranges import ShowingError, Shown, Written, digest_of
from yologate.tools.text_file import LINE_END, TextFile, TextReplacement, decode_for_edit, read_bytes, read_start
from yologate.tools.tool import FileChanges, Tool, ToolContext
from yologate.tools.write_file import from_content, put

# An error shows a file up to this many characters whole.
SMALL_FILE = 1500
MAX_PLACES = 8
MAX_LOOSE_TEXT = 4000

_ONE_LINE_END = "(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_QUOTES = {quote: f"[{kind}]" for kind in ("'‘’", '"“”') for quote in kind}


def _loosely(file: TextFile, edit: TextReplacement) -> str | None:
    """The edited text, if `old` is in one place but for trailing spaces and the style of quotes."""
    if not edit.old.strip() or len(edit.old) + len(edit.new) > MAX_LOOSE_TEXT:
        return None
    old, new = (re.sub(r"[ \t]+(?=\n)", "", LINE_END.sub("\n", text)) for text in (edit.old, edit.new))
    ending = ""
    if old != old.rstrip(" \t"):
        old, new, ending = old.rstrip(" \t"), new.rstrip(" \t"), r"(?=[ \t]*(?:[\r\n]|\Z))"
    pieces = [rf"[ \t]*{_ONE_LINE_END}" if it == "\n" else _QUOTES.get(it) or re.escape(it) for it in old]
    if old.startswith("\n"):
        pieces[0] = _ONE_LINE_END
    found = list(itertools.islice(re.finditer("".join(pieces) + ending, file.text), 2))
    if len(found) != 1:
        return None
    # What the edit leaves as it is keeps the file's own quotes and spaces.
    actual = re.findall(rf"(?s)[ \t]*{_ONE_LINE_END}|.", found[0][0])
    parts = (
        "".join(actual[start:end]) if change == "equal" else file.with_its_line_ends(new[new_start:new_end])
        for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes()
    )
    text = file.text[: found[0].start()] + "".join(parts) + file.text[found[0].end() :]
    return text if text != file.text else None


class EditFile(Tool, frozen=True):
    """Replace the exact text `old` with `new`. It must occur once, unless `all`. For several changes, use `edits`.
    Works on Word and PowerPoint too."""

    name: ClassVar = "edit_file"
    path: str
    old: str = ""
    new: str | UnsetType = UNSET
    all: bool = False
    edits: tuple[TextReplacement, ...] = ()

    def propose(self, context: ToolContext) -> FileChanges:
        path = context.resolve(self.path)
        return from_content(context, path, lambda: self._changes(context, path))

    def _edits(self) -> list[TextReplacement]:
        listed = [TextReplacement(it.old, it.new, it.all or self.all) for it in self.edits]
        if listed and not self.old and not self.new:
            return listed
        if self.new is UNSET:
            raise YologateError(tr("Give both `old` and `new`, or `edits`."))
        first = TextReplacement(self.old, self.new, self.all)
        # Some models fill in both with the same change.
        return listed if first in listed else [first, *listed]

    def _changes(self, context: ToolContext, path: Path) -> FileChanges:
        edits = self._edits()
        require(context, path, self.path, "write_file makes a new file.")
        start = read_start(context.view, path, self.path, file_types.HEAD_BYTES)
        given = "\n".join(text for it in edits for text in (it.old, it.new))
        if start.startswith((file_types.ZIP, file_types.OLE)) or file_types.is_pdf(start, self.path):
            if MARK in given:
                raise mark_error()
            return context.app.service(DocumentFormats).edit_text(context, path, self.path, edits)
        data = read_bytes(context.view, path, self.path)
        file = decode_for_edit(data, self.path)
        # The edits are made in the text as the model sees it, so none can spell out or damage a hidden value.
        seen, hidden = taken_out(context, path, file.text, given)
        original = file = dataclasses.replace(file, text=seen)
        values = hidden

        def visible(it: TextFile) -> str:
            is_hidden = context.reading(path) or not context.may_quote
            return "" if is_hidden else context.redactor.redact(LINE_END.sub("\n", it.text).replace(SLOT, MARK))

        for number, edit in enumerate(edits, 1):
            try:
                text, values = self._applied(
                    file, values, TextReplacement(slotted(edit.old), slotted(edit.new), edit.all)
                )
            except YologateError as error:
                raise YologateError(failed_edit(number, len(edits), str(error))) from error
            if text is None:
                cause = failed_edit(number, len(edits), tr("The text to replace is not in {path}.", path=self.path))
                raise _not_found(cause, visible(original), edit, Shown(path, digest_of(data)), context.room)
            file = dataclasses.replace(file, text=text)
        done = "\n".join([f"Edited {self.path}.", *changed_lines(visible(original), visible(file))])
        same_lines = len(LINE_END.findall(original.text)) == len(LINE_END.findall(file.text))
        text = put_back(file.text, values)
        changes = put(context, path, file.encode(text), done, Written(path, None, same_lines))
        return dataclasses.replace(changes, effects=losses(context, path, hidden, text))

    def _applied(self, file: TextFile, values: list[str], edit: TextReplacement) -> tuple[str | None, list[str]]:
        """None if the text is not there. With the values of its slots."""
        if not edit.old and file.text:
            advice = "To add text, give a line beside it as `old`, and both as `new`."
            raise YologateError(f"{tr('The text to replace is empty.')} {advice}")
        old = re.compile(_ONE_LINE_END.join(map(re.escape, LINE_END.split(edit.old))))
        new = file.with_its_line_ends(edit.new)
        text, count = old.subn(lambda _: new, file.text)
        if count > 1 and not edit.all:
            starts = (it.start() for it in itertools.islice(old.finditer(file.text), MAX_PLACES))
            lines = dict.fromkeys(str(len(LINE_END.findall(file.text, 0, at)) + 1) for at in starts)
            cause = tr(
                "The text to replace occurs {count} times in {path}. Give more of it.", count=count, path=self.path
            )
            more = ", …" * (count > MAX_PLACES)
            raise YologateError(f"{cause}\nIt is on line {some(list(lines))}{more}. To replace each, set all=true.")
        if SLOT not in edit.old + new:
            return (text if count else _loosely(file, edit)), values
        return (text if count else None), _values_after(file.text, values, old, new)


def _values_after(text: str, values: list[str], old: re.Pattern[str], new: str) -> list[str]:
    left, done = iter(values), 0
    after: list[str] = []
    for found in old.finditer(text):
        after += itertools.islice(left, text.count(SLOT, done, found.start()))
        inside, done = list(itertools.islice(left, found[0].count(SLOT))), found.end()
        after += inside if len(inside) == 1 == new.count(SLOT) else carried_over(found[0], inside, new)
    return [*after, *left]


def _not_found(cause: str, text: str, edit: TextReplacement, whole: Shown, room: int) -> YologateError:
    """`text` is what the model may see of the file."""
    if not text:
        return YologateError(cause)
    if edit.new.strip() and edit.new in text:
        cause += "\nThe new text is in it already."
    if len(text) <= min(SMALL_FILE, room // 2):
        return ShowingError(f"{cause}\nCopy `old` exactly from the file, which is:\n{text}", [whole])
    closest = closest_lines(text, LINE_END.sub("\n", edit.old))
    return YologateError(f"{cause}\n{closest or 'Read the file, and copy `old` exactly from it.'}")
