"""Finds the lines of private keys in PEM's armour, also where one end is cut off or each line has a prefix."""

import bisect
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# Between two lines of a key there may be a file's name, a line number or a header.
MAX_GAP = 300
MAX_KEY = 64_000
MAX_ELEMENT = 8000
FULL_LINE = 32

_ARMOUR = re.compile(r"----[- ](BEGIN|END) ([A-Z\d ]{3,40})-----?")
_PUBLIC_ELEMENT = re.compile(r"<[\w:]{0,40}(?:Certificate|SignatureValue|Modulus)>")
_LINE = re.compile(
    r"(?<![A-Za-z\d/\\])(?P<full>[A-Za-z\d/](?:[A-Za-z\d+/]|\\/){31,}+=*)(?![\w.-]{0,99}:)"
    r"|(?:\n(?:[^\s:]{1,200}:(?:\d+:)?|\S{1,200}-\d{1,9}-|[ \t]{0,9}\d{1,9}[\t :|-])?"
    r"[ \t+<>#\"'-]{0,40}+|(?<=[\w+/]{32}) )"
    r"(?P<short>[\w+/=][\w+/=-]{1,80}+)(?=[\"',+ \t\\$]{0,9}(?:\r*\n|\Z))"
)


class Armour(NamedTuple):
    start: int
    end: int
    begins: bool
    is_private: bool


def armour_in(text: str) -> list[Armour]:
    return [Armour(*it.span(), it[1] == "BEGIN", "PRIVATE" in it[2]) for it in _ARMOUR.finditer(text)]


def is_public(text: str, armour: Sequence[Armour], at: int) -> bool:
    """Whether what is before or after this place says that the base64 there is no private key."""
    after = bisect.bisect(armour, (at,))
    around = [it for it in armour[max(0, after - 1) : after + 1] if it.begins == (it.start < at)]
    tag = text.rfind("<", max(0, at - MAX_ELEMENT), at)
    return any(not it.is_private for it in around) or (tag >= 0 and bool(_PUBLIC_ELEMENT.match(text, tag)))


def _next_to(text: str, at: int, lines: list[re.Match[str]], is_closed: bool) -> Iterator[tuple[int, int]]:
    """Those of the lines, which lead away from the armour at `at`, that follow on from it."""
    full = [len(it[it.lastindex or 0]) >= FULL_LINE for it in lines]
    for number, line in enumerate(lines):
        start, end = line.span(line.lastindex or 0)
        gap, word = text[at:start] if at <= start else text[end:at], text[start:end]
        if len(gap) > MAX_GAP:
            return
        # A short line is a key's last, or else any word that happens to follow.
        is_last = any(full[max(0, number - 1) : number + 2]) and (is_closed or at > start or len(word) % 4 == 0)
        is_short = gap.count("\n") <= 1 + ('"' in gap) and (is_last or (is_closed and len(word) >= 8))
        if is_short or (full[number] and (is_closed or word != word.lower())):
            yield start, end
            at = end if at <= start else start


def key_lines(text: str, armour: Sequence[Armour]) -> Iterator[tuple[int, int]]:
    for before, after in zip([None, *armour], [*armour, None], strict=True):
        start, end = before.end if before else 0, after.start if after else len(text)
        is_ended = bool(after and after.is_private and not after.begins)
        if before and before.is_private and before.begins:
            yield from _next_to(text, start, list(_LINE.finditer(text, start, min(end, start + MAX_KEY))), is_ended)
        if is_ended:
            yield from _next_to(text, end, list(_LINE.finditer(text, max(start, end - MAX_KEY), end))[::-1], False)
