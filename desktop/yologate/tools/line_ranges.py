"""Gives as many whole lines of a text as fit one result, and says how to go on."""

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.shown_ranges import END, WHOLE, Span

# Kept free for the remarks around the lines.
MARGIN = 200
# A line that no result can hold is read in pages of this many characters, several at a time.
PAGE_CHARACTERS = 100


def take_lines(text: str, name: str, room: int, first: int, count: int, page: int) -> tuple[str, Span, bool]:
    """With the part of the text that it is, and whether it is less than was asked for. A `count` of 0 is all."""
    if first == 1 and not count and len(text) <= room:
        return text, WHOLE, False
    lines = text.removesuffix("\n").split("\n")
    if first > len(lines):
        raise YologateError(
            tr("{path} has no line {line}: its last is {count}.", path=name, line=first, count=len(lines))
        )
    room = max(room - MARGIN, PAGE_CHARACTERS)
    asked = lines[first - 1 :][: count or None]
    heading, start = "", (first, 1)
    if len(line := asked[0]) >= room:
        pages = -(-len(line) // PAGE_CHARACTERS)
        page = min(page, pages)
        after = page + room // PAGE_CHARACTERS
        chosen, start = [line[(page - 1) * PAGE_CHARACTERS : (after - 1) * PAGE_CHARACTERS]], (first, page)
        heading = f"[Part of line {first} of {len(lines)}, which has {len(line):,} characters]"
        if after <= pages:
            more = f"[There is more: go on with first_line={first}, page={after}]"
            return "\n".join([heading, *chosen, more]), Span(start, (first, after)), True
    else:
        chosen = []
        for line in asked:
            if (room := room - len(line) - 1) < 0:
                break
            chosen.append(line)
    following, is_cut = first + len(chosen), len(chosen) < len(asked)
    shown = [heading or f"[{len(chosen)} of {len(lines)} lines, from line {first}]", *chosen]
    if is_cut:
        shown.append(f"[There is more: go on with first_line={following}]")
    return "\n".join(shown), Span(start, END if following > len(lines) else (following, 1)), is_cut
