"""A part's text as one string, each piece of which is tied to the element that it comes from."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from lxml import etree

_LANGUAGES = ("wordprocessingml", "drawingml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# What Track Changes has taken away.
_GONE = {"del", "moveFrom"}


class TextPiece(NamedTuple):
    # A `text` is a <t>, or a paragraph that has none. A `border` is what stands between cells or text boxes.
    kind: Literal["text", "character", "paragraph end", "border"]
    text: str
    node: Any = None
    # At a paragraph's end, the next one.
    following: Any = None


def name_of(node: Any) -> str:
    return str(node.tag).rpartition("}")[2]


def is_word(node: Any) -> bool:
    return "wordprocessingml" in node.tag


def paragraph_of(node: Any) -> Any:
    return node if name_of(node) == "p" else next(node.iterancestors("{*}p"))


def _is(node: Any, name: str) -> bool:
    return name_of(node) == name and any(it in (etree.QName(node).namespace or "") for it in _LANGUAGES)


def inline(node: Any) -> Iterator[TextPiece]:
    """The pieces of a paragraph, without those of the text boxes in it."""
    for child in node:
        name = name_of(child)
        if _is(child, "t"):
            yield TextPiece("text", child.text or "", child)
        elif name in _CHARACTERS:
            is_page_break = any(value in ("page", "column") for value in child.attrib.values())
            yield from [] if is_page_break else [TextPiece("character", _CHARACTERS[name], child)]
        elif name not in {"p", "rt", "Fallback", *_GONE} and not name.endswith("Pr"):
            yield from inline(child)


def _row(row: Any, boxes: list[Any]) -> list[TextPiece]:
    """As read_file shows it."""
    pieces = [TextPiece("border", "| ")]
    for cell in row.iter("{*}tc"):
        if next(cell.iterancestors("{*}tr")) is row:
            empty = [TextPiece("text", "", it) for it in cell.iter("{*}p")][:1]
            pieces += [*(_blocks(cell, boxes) or empty), TextPiece("border", " | ")]
    return [*pieces[:-1], TextPiece("border", " |")]


def _blocks(node: Any, boxes: list[Any]) -> list[TextPiece]:
    """Empty paragraphs are left out, as they are when the file is read."""
    pieces: list[TextPiece] = []
    previous = None
    for child in node:
        if name_of(child) in {"Fallback", *_GONE}:
            continue
        if is_paragraph := _is(child, "p"):
            inner = (it for it in child.iter("{*}txbxContent") if paragraph_of(it) is child)
            boxes += (it for it in inner if not _is_under(it, child, {"Fallback", *_GONE}))
            found = list(inline(child))
        else:
            found = _row(child, boxes) if _is(child, "tr") else _blocks(child, boxes)
        if any(it.text for it in found):
            if pieces:
                joins = is_paragraph and previous is not None
                pieces.append(TextPiece("paragraph end", "\n", previous, child) if joins else TextPiece("border", "\n"))
            pieces += found
            previous = child if is_paragraph else None
    return pieces


def _is_under(node: Any, top: Any, names: set[str]) -> bool:
    while (node := node.getparent()) is not top:
        if name_of(node) in names:
            return True
    return False


def flow(root: Any) -> list[TextPiece]:
    """Text boxes come after the rest. A copy that is kept for older programs, a <Fallback>, has its own flow."""
    pieces: list[TextPiece] = []
    stories = [root]
    # It grows as text boxes are found.
    for story in stories:
        if found := _blocks(story, stories):
            pieces += [*found, TextPiece("border", "\n")]
    return pieces


def text_of(pieces: list[TextPiece]) -> str:
    return "".join(it.text for it in pieces)
