"""Changes a flow's text. What an edit leaves as it is keeps its run, and so its look."""

import bisect
import copy
import difflib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lxml import etree

from yologate.features.documents.office_package import add, element
from yologate.features.documents.text_editing.text_runs import TextPiece, inline, is_word, name_of, paragraph_of
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

# Stand in a <t> until all the changes are made.
_PARAGRAPH, _LINE = "\u2029", "\u2028"
_WORD = re.compile(r"(?s)\d+|[^\W\d\u2e80-\U0003ffff]+|.")
_LIST_MARK = re.compile(r" *(?:[-*•]|\d+\.) ")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# A paragraph with nothing but these in it can go.
_PLAIN = {"r", "t", "hyperlink", "proofErr", "lastRenderedPageBreak"}


class TextChange(NamedTuple):
    start: int
    end: int
    text: str


def changes(old: str, new: str, at: int = 0) -> Iterator[TextChange]:
    """Word by word, and within one cell or paragraph if both texts have as many."""
    for border in "|\n":
        if old.count(border) == new.count(border) > 0:
            for old_part, new_part in zip(old.split(border), new.split(border), strict=True):
                yield from changes(old_part, new_part, at)
                at += len(old_part) + 1
            return
    before, after = _WORD.findall(old), _WORD.findall(new)
    while before and after and before[0] == after[0]:
        at += len(before.pop(0))
        after.pop(0)
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    starts = list(itertools.accumulate(map(len, before), initial=at))
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield TextChange(starts[start], starts[end], "".join(after[new_start:new_end]))


def _crosses() -> YologateError:
    cause = tr("An edit cannot add, remove or join cells, rows, slides or text boxes.")
    return YologateError(f"{cause} Change the text of one paragraph or cell at a time.")


def _shell(node: Any) -> Any:
    """A paragraph or run with its look, and no content."""
    new = element(node, name_of(node))
    new.extend(copy.deepcopy(it) for it in node if name_of(it) in ("pPr", "rPr"))
    return new


def _new_text(piece: TextPiece, is_after: bool) -> Any:
    """A <t> beside a character, or in an empty paragraph."""
    node = piece.node
    if piece.kind == "character" and is_word(node):
        (node.addnext if is_after else node.addprevious)(text := element(node, "t"))
        return text
    run = element(node, "r")
    for look in node.xpath(
        "*[local-name()='rPr' or local-name()='endParaRPr'] | *[local-name()='pPr']/*[local-name()='rPr']"
    ):
        add(run, "rPr", **look.attrib).extend(copy.deepcopy(it) for it in look if name_of(it) not in ("ins", "del"))
    if piece.kind == "character":
        (node.addnext if is_after else node.addprevious)(run)
    else:
        node.insert(len(node) - len(node.findall("{*}endParaRPr")), run)
    return add(run, "t")


class Splicer:
    def __init__(self, pieces: Sequence[TextPiece], next_styles: Mapping[str, str]) -> None:
        """`next_styles` has, for a style such as a heading's, that of the paragraph which Enter starts."""
        self._pieces, self._next_styles = pieces, next_styles
        self._starts = list(itertools.accumulate((len(it.text) for it in pieces), initial=0))
        self._texts: dict[Any, None] = {}
        self._removed: list[TextPiece] = []

    def apply(self, found: Sequence[TextChange]) -> None:
        """They are in order, and do not overlap."""
        for change in reversed(found):
            self._change(change)
        paragraphs = dict.fromkeys(paragraph_of(it) for it in (*self._texts, *(it.node for it in self._removed)))
        for text in self._texts:
            _release_controls(text)
        for piece in self._removed:
            if piece.kind == "character":
                piece.node.getparent().remove(piece.node)
        # For a paragraph that is emptied, the later one that goes on where it began.
        successors: dict[Any, Any] = {}
        for piece in (it for it in self._removed if it.kind == "paragraph end"):
            following = successors.get(piece.following, piece.following)
            if not _has_text(piece.node):
                successors[piece.node] = following
            elif _has_text(following):
                _join(piece.node, following)
        for text in self._texts:
            self._expand(text)
        for paragraph in paragraphs:
            _drop_if_empty(paragraph)

    def _change(self, change: TextChange) -> None:
        first = max(bisect.bisect_left(self._starts, change.start) - 1, 0)
        last = bisect.bisect_right(self._starts, change.end)
        near = list(zip(self._pieces[first:last], self._starts[first:last], strict=False))
        covered = [(it, at) for it, at in near if max(at, change.start) < min(at + len(it.text), change.end)]
        if len(covered) > 1 and covered[-1][0] == TextPiece("border", "\n"):
            # The last paragraph of a cell or box goes with its text, and has no end to remove.
            covered.pop()
        if any(it.kind == "border" for it, _ in covered):
            raise _crosses()
        for piece, at in reversed(covered):
            if piece.kind == "text":
                text = piece.node.text
                piece.node.text = text[: max(change.start - at, 0)] + text[min(change.end - at, len(piece.text)) :]
                self._texts[piece.node] = None
            else:
                self._removed.append(piece)
        if change.text:
            # New text looks like what it replaces, or else like what comes before it.
            beside = [(it, at) for it, at in near if at <= change.start <= at + len(it.text)]
            places = [pair for pair in covered + beside if pair[0].kind == "text"]
            places += (pair for pair in covered + beside if pair[0].kind == "character")
            if not places:
                raise _crosses()
            self._insert(places[0][0], max(change.start - places[0][1], 0), change.text)

    def _insert(self, piece: TextPiece, offset: int, text: str) -> None:
        paragraph = paragraph_of(piece.node)
        if "|" in text and "\n" in text and next(paragraph.iterancestors("{*}tc"), None) is not None:
            raise _crosses()
        node, pieces = piece.node, list(inline(paragraph))
        if name_of(node) != "t":
            node, offset = _new_text(piece, offset > 0), 0
        elif "\n" in text and not _is_direct(node) and node is pieces[-1].node and offset == len(node.text or ""):
            # A new paragraph after a link is no part of the link.
            node.text, text = (node.text or "") + text[: text.index("\n")], text[text.index("\n") :]
            self._texts[node] = None
            node, offset = _new_text(TextPiece("text", "", paragraph), True), 0
        has_lines = any(it.kind == "character" and it.text == "\n" for it in pieces)
        text = text.replace("\n", _PARAGRAPH if _is_direct(node) and not has_lines else _LINE)
        node.text = (node.text or "")[:offset] + text + (node.text or "")[offset:]
        self._texts[node] = None

    def _expand(self, node: Any) -> None:
        """Turns the stand-ins into elements."""
        first, *rest = re.split(f"([{_PARAGRAPH}{_LINE}{chr(9) * is_word(node)}])", node.text or "")
        _set_text(node, first)
        for mark, text in zip(rest[::2], rest[1::2], strict=True):
            run = node.getparent()
            if mark != _PARAGRAPH and is_word(node):
                node.addnext(character := element(node, "tab" if mark == "\t" else "br"))
                character.addnext(following := element(node, "t"))
            else:
                run.addnext(new_run := _shell(run))
                new_run.extend([following := element(node, "t"), *node.itersiblings()])
                if mark == _LINE:
                    run.addnext(element(run, "br"))
                elif _is_listed(self._split(new_run)) and (marker := _LIST_MARK.match(text)):
                    text = text[marker.end() :]
            _set_text(node := following, text)

    def _split(self, run: Any) -> Any:
        """Gives the new paragraph, which begins with `run`."""
        paragraph = run.getparent()
        paragraph.addnext(new := _shell(paragraph))
        new.extend([run, *run.itersiblings()])
        # A section ends with the paragraph that has its settings.
        for section in paragraph.findall("{*}pPr/{*}sectPr"):
            section.getparent().remove(section)
        for style in new.findall("{*}pPr/{*}pStyle") if not _has_text(new) and _has_text(paragraph) else ():
            key = f"{{{etree.QName(style).namespace}}}val"
            if (following := self._next_styles.get(style.get(key), style.get(key))) != style.get(key):
                style.set(key, following)
                style.getparent()[:] = [style, *style.getparent().findall("{*}sectPr")]
                run[:] = [it for it in run if name_of(it) != "rPr"]
        return new


def _set_text(node: Any, text: str) -> None:
    node.text = text
    if is_word(node) and text != " ".join(text.split()):
        node.set(_SPACE, "preserve")


def _is_direct(text: Any) -> bool:
    """Whether it is in a plain run, and that in no link, field or control."""
    return name_of(text.getparent()) == "r" and name_of(text.getparent().getparent()) == "p"


def _has_text(paragraph: Any) -> bool:
    return any(it.text for it in inline(paragraph))


def _is_listed(paragraph: Any) -> bool:
    styles = (value for it in paragraph.iterfind("{*}pPr/{*}pStyle") for value in it.attrib.values())
    return not is_word(paragraph) or paragraph.find("{*}pPr/{*}numPr") is not None or any("List" in it for it in styles)


def _release_controls(text: Any) -> None:
    """On opening the file, Word would put a content control's stored value back, or take the text for its prompt."""
    for control in text.iterancestors("{*}sdt"):
        for mark in control.findall("{*}sdtPr/{*}dataBinding") + control.findall("{*}sdtPr/{*}showingPlcHdr"):
            mark.getparent().remove(mark)


def _join(paragraph: Any, following: Any) -> None:
    paragraph[:] = [it for it in paragraph if name_of(it) != "endParaRPr"]
    paragraph.extend([it for it in following if name_of(it) != "pPr"])
    _drop_if_empty(following)


def _drop_if_empty(paragraph: Any) -> None:
    parent = paragraph.getparent()
    if parent is None or _has_text(paragraph) or paragraph.find("{*}pPr/{*}sectPr") is not None:
        return
    content = (it for part in paragraph for it in (part, *part) if not name_of(part).endswith("Pr"))
    neighbours = [name_of(it) for it in (paragraph.getprevious(), paragraph.getnext()) if it is not None]
    # A cell or box needs a paragraph, also after a table in it.
    if "p" in neighbours and all(name_of(it) in _PLAIN or name_of(it).endswith("Pr") for it in content):
        parent.remove(paragraph)
