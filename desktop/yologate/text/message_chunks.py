"""Cuts a message into chunks that are each quick to draw, so that its length never matters."""

import re
from collections.abc import Iterator

from msgspec import Struct

MOST_CHARACTERS = 2000
MAX_LINES = 30

_OPENING = re.compile(r"^( *(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?=[^`\n]*$)|~{3,})([^\n]*)\n?", re.MULTILINE)
_LINES = re.compile(rf"(?:[^\n]*\n){{{MAX_LINES}}}")
_BLANK_LINES = re.compile(r"(?>(?: {0,200}\r?\n)*)")
_PARAGRAPH_END = re.compile(r"(?s:.*)\n\r?\n(?=\S)")
_TABLE_HEAD = re.compile(r"^[^\n|]*\|[^\n]*\n(?=[^\n]*-)[ |:\-]+\r?\n", re.MULTILINE)
_TABLE_ROW = re.compile(r"[^\n|]*\|")


class Fence(Struct, frozen=True, gc=False):
    marker: str
    indent: int
    language: str
    # Where its code starts.
    start: int


class ChunkPosition(Struct, frozen=True, gc=False):
    """Where a chunk starts, with all that is needed to go on cutting from there."""

    at: int = 0
    fence: Fence | None = None
    # The heading of the table that was cut here.
    table: str = ""
    # How far the code block just before was indented, as in a list.
    indent: int = 0


class MessageChunk(Struct, frozen=True, gc=False):
    place: ChunkPosition
    text: str
    # Its code block goes on in the next chunk.
    continues: bool = False


def _chunk_limit(text: str, start: int) -> int:
    """The furthest that a chunk may go: to a line's end if it can, else to a word's."""
    limit = start + MOST_CHARACTERS
    if lines := _LINES.match(text, start, limit):
        return lines.end()
    if len(text) <= limit:
        return len(text)
    return text.rfind("\n", start, limit) + 1 or text.rfind(" ", start, limit) + 1 or limit


def _closing(fence: Fence) -> re.Pattern[str]:
    return re.compile(rf"^ {{0,{fence.indent + 3}}}{fence.marker}{fence.marker[0]}*[ \t\r]*$\n?", re.MULTILINE)


def _unindent(code: str, indent: int) -> str:
    return re.sub(rf"(?m)^ {{1,{indent}}}", "", code) if indent else code


def whole_code(text: str, fence: Fence) -> str:
    closing = _closing(fence).search(text, fence.start)
    return _unindent(text[fence.start : closing.start() if closing else None], fence.indent).rstrip("\r\n")


def is_one_chunk(text: str) -> bool:
    return _chunk_limit(text, 0) == len(text)


def _code(text: str, place: ChunkPosition, fence: Fence) -> tuple[MessageChunk, ChunkPosition]:
    end = _chunk_limit(text, place.at)
    # Looking a little further keeps a closing line from being a chunk of its own.
    closing = _closing(fence).search(text, place.at, _chunk_limit(text, end))
    if closing and closing.start() <= end:
        end, after = closing.start(), ChunkPosition(closing.end(), indent=fence.indent)
    else:
        after = ChunkPosition(end, fence)
    code = _unindent(text[place.at : end], fence.indent).removesuffix("\n").removesuffix("\r")
    return MessageChunk(place, code, continues=after.fence is not None and end < len(text)), after


def _prose(text: str, place: ChunkPosition) -> tuple[MessageChunk, ChunkPosition]:
    blank = _BLANK_LINES.match(text, place.at)
    start = blank.end() if blank else place.at
    end = _chunk_limit(text, start)
    if opening := _OPENING.search(text, start, end):
        language = opening[3].strip().partition(" ")[0]
        end, after = (
            opening.start(),
            ChunkPosition(opening.end(), Fence(opening[2], len(opening[1]), language, opening.end())),
        )
    elif end < len(text) and (paragraphs := _PARAGRAPH_END.match(text, start, end + 1)):
        end, after = paragraphs.end(), ChunkPosition(paragraphs.end())
    else:
        head = _TABLE_HEAD.search((place.table + text[start:end]).rpartition("\n\n")[2])
        fits = head and len(head[0]) < MOST_CHARACTERS // 2 and _TABLE_ROW.match(text, end, end + MOST_CHARACTERS)
        after = ChunkPosition(end, table=head[0] if head and fits else "")
    prose = text[start:end]
    if place.indent and (rest_of_item := re.match(rf"(?:(?: {{{place.indent}}}.*|\r?)(?:\n|$))*", prose)):
        prose = _unindent(rest_of_item[0], place.indent) + prose[rest_of_item.end() :]
    return MessageChunk(place, place.table + prose), after


def markdown_pieces(text: str, place: ChunkPosition) -> Iterator[MessageChunk]:
    """The prose and the code from `place` on. As the text grows, only its last two chunks can change."""
    while place.at < len(text):
        chunk, place = _code(text, place, place.fence) if place.fence else _prose(text, place)
        if chunk.place.fence or chunk.text.strip():
            yield chunk
