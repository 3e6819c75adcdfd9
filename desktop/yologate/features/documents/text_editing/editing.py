"""Finds an edit's text in a document's parts, and words what became of it."""

import re
from collections.abc import Iterator
from typing import Any

from yologate.features.documents.archives import NOT_XML, open_archive
from yologate.features.documents.jobs import EditText, JobResult
from yologate.features.documents.office_package import OfficePackage
from yologate.features.documents.tables import shortened
from yologate.features.documents.text_editing.splicing import Splicer, changes
from yologate.features.documents.text_editing.text_runs import flow, text_of
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.excerpts import closest_lines, failed_edit
from yologate.tools.text_file import TextReplacement

MAX_PLACES = 5
CONTEXT, MAX_EXCERPT = 40, 240

# A character for a character, so that positions stay.
_ALIKE = str.maketrans("‘’“”\u00a0\u202f\u3000\t\u2011–—", "''\"\"    ---")
# What read_file adds to a document's text.
_LINE_MARK = re.compile(r"(?m)^ *(?:#{1,6} |[-*>] |\d+\. |\[(?:Header|Footer|Comment|Notes|Chart)\] |\[\^\w+\]: )")
_RULE = re.compile(r"(?m)^\|(?: :?-{3,}:? \|)+\n")
_ESCAPE = re.compile(r"\\([^\w\s]|_)")
_LINK = re.compile(r"\[\^\w+\]|(?<!\\)\[([^\[\]]*)\]\([^()\s]*\)")
_EMPHASIS = re.compile(r"(?<!\\)(?:\*+|~~|`)")


def _without_markdown(text: str, has_emphasis: bool) -> str:
    text = _LINK.sub(r"\1", _LINE_MARK.sub("", _RULE.sub("", text))).replace("<br>", "\n")
    return _ESCAPE.sub(r"\1", _EMPHASIS.sub("", text) if has_emphasis else text)


def _forms(edit: TextReplacement) -> Iterator[tuple[str, str, bool]]:
    """The old and new text in each way that they may be meant, and whether look-alike characters count as the same."""
    old, new = (re.sub(r"(?:\r\n?|[\n\u2028\u2029])+", "\n", NOT_XML.sub(" ", it)) for it in (edit.old, edit.new))
    # Of words that are to go everywhere, none may be missed for a space that does not break.
    yield old, new, edit.all and any(map(str.isalnum, old))
    yield old, new, True
    for has_emphasis in (False, True):
        plain_old, plain_new = (_without_markdown(it, has_emphasis) for it in (old, new))
        yield plain_old, plain_new, True
        yield plain_old.strip(), plain_new.strip(), True


def _places(text: str, old: str, is_loose: bool) -> list[int]:
    text, old = (it.translate(_ALIKE) if is_loose else it for it in (text, old))
    return [it.start() for it in re.finditer(re.escape(old), text)] if old else []


def _excerpt(text: str, start: int, length: int) -> str:
    line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", start + length)
    # Backwards, so that it is cut between words at this end too.
    before = shortened(text[line_start:start][::-1], CONTEXT)[::-1]
    return shortened(before + text[start:line_end], min(len(before) + length + CONTEXT, MAX_EXCERPT))


class _Document:
    def __init__(self, job: EditText) -> None:
        self._name = job.name
        self.parts = parts = OfficePackage(open_archive(job.data, job.name))

        def related(owners: list[str], *kinds: str) -> list[str]:
            found = (part for owner in owners for kind in kinds for part in parts.related(owner, kind).values())
            return list(dict.fromkeys(found))

        pages = [parts.main, *related([parts.main], "header", "footer", "footnotes", "endnotes", "slide")]
        masters = related([parts.main], "slideMaster")
        self._content = [*pages, *related(pages, "notesSlide", "chart", "diagramData")]
        comments = [] if masters else related([parts.main], "comments")
        # Changed only if the text is nowhere else.
        self._background = [*comments, *masters, *related(masters, "slideLayout")]
        # SmartArt as it was last drawn.
        self._copies = related(pages, "diagramDrawing")
        self._next_styles = {
            _attribute(it.getparent(), "styleId"): _attribute(it, "val")
            for part in related([parts.main], "styles")
            for it in parts.read(part).iterfind("{*}style/{*}next")
        }

    def _text(self, part: str) -> str:
        return text_of(flow(self.parts.read(part)))

    def _replace(self, part: str, root: Any, old: str, new: str, is_loose: bool) -> list[int]:
        pieces = flow(root)
        if places := _places(text_of(pieces), old, is_loose):
            self.parts.edit(part)
            Splicer(pieces, self._next_styles).apply([it for at in places for it in changes(old, new, at)])
        return places

    def apply(self, edit: TextReplacement) -> list[str]:
        """Gives the places as they now read."""
        if not edit.old.strip():
            advice = "To add text, give the text before it as `old`, and both as `new`."
            raise YologateError(f"{tr('The text to replace is empty.')} {advice}")
        for parts in (self._content, self._background):
            texts = {part: self._text(part) for part in parts}
            for old, new, is_loose in _forms(edit):
                found = [(part, at) for part, text in texts.items() for at in _places(text, old, is_loose)]
                if len(found) > 1 and not edit.all:
                    raise self._too_many([_excerpt(texts[part], at, len(old)) for part, at in found])
                if found:
                    return self._make(list(dict.fromkeys(part for part, _ in found)), old, new, is_loose)
        text = "".join(map(self._text, self._content))
        cause = tr("The text to replace is not in {path}.", path=self._name)
        cause += "\nThe new text is in it already." * bool(edit.new.strip() and edit.new in text)
        advice = "Give a few words of one paragraph as `old`, exactly as the file has them."
        raise YologateError("\n".join(filter(None, [cause, advice, closest_lines(text, edit.old)])))

    def _too_many(self, excerpts: list[str]) -> YologateError:
        cause = tr(
            "The text to replace occurs {count} times in {path}. Give more of it.", count=len(excerpts), path=self._name
        )
        return YologateError("\n".join([f"{cause} To replace each, set all=true.", *excerpts[:MAX_PLACES]]))

    def _make(self, parts: list[str], old: str, new: str, is_loose: bool) -> list[str]:
        told: list[str] = []
        for part in parts:
            root = self.parts.read(part)
            for copy in list(root.iter("{*}Fallback")):
                self._replace(part, copy, old, new, is_loose)
            places = self._replace(part, root, old, new, is_loose)
            text, growth = self._text(part), len(new) - len(old)
            told += (_excerpt(text, at + growth * count, len(new)) for count, at in enumerate(places))
        for part in self._copies:
            self._replace(part, self.parts.read(part), old, new, is_loose)
        return told


def _attribute(node: Any, name: str) -> str:
    return next((str(value) for key, value in node.items() if key.endswith("}" + name)), "")


def edit_text(job: EditText) -> JobResult:
    document = _Document(job)
    told: list[str] = []
    for number, edit in enumerate(job.edits, 1):
        try:
            told += document.apply(edit)
        except YologateError as error:
            raise YologateError(failed_edit(number, len(job.edits), str(error))) from error
    done = f"Edited {job.name} in {len(told)} place{'s' * (len(told) > 1)}. It now reads:"
    lines = [done, *told[:MAX_PLACES], *["…"] * (len(told) > MAX_PLACES)]
    is_same = all(it.old == it.new for it in job.edits)
    return JobResult("\n".join(lines), data=job.data if is_same else document.parts.saved())
