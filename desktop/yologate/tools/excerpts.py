"""Excerpts for an edit's result: the lines that changed, or those closest to a text that was not found."""

import difflib
import re
from collections.abc import Iterable

from yologate.text.sequences import common_start
from yologate.text.translation import tr

MAX_CHANGED_LINES = 8
MAX_LINE = 200
MAX_CLOSEST_LINES = 20
MAX_CLOSEST_TEXT = 1500
# difflib's time grows with the square of the first.
MAX_DIFFED_LINES = 2000
MAX_COMPARED_LINES = 20_000

_HUNK = re.compile(r"@@ \S+ \+(\d+)(,0)?")


def lines_now(diff: Iterable[str], skipped: int = 0) -> list[str]:
    """The new lines of a unified diff with their numbers, and the places where lines only went."""
    told: list[str] = []
    number, removed = None, 0
    for line in [*diff, " "]:
        if line.startswith("-"):
            removed += number is not None
            continue
        if removed and not line.startswith("+"):
            told.append(f"[{removed} removed before line {number}]")
        removed = 0
        if hunk := _HUNK.match(line):
            number = skipped + int(hunk[1]) + bool(hunk[2])
        elif number is not None:
            if line.startswith("+"):
                told.append(f"{number}: {line[1 : MAX_LINE + 1]}{'…' * (len(line) > MAX_LINE + 1)}")
            number += 1
    return told


def changed_lines(old_text: str, new_text: str) -> list[str]:
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (old_text, new_text))
    same = common_start(old, new)
    compared = slice(same, same + MAX_DIFFED_LINES)
    ending = common_start(old[same:][::-1], new[same:][::-1])
    old, new = old[: len(old) - ending], new[: len(new) - ending]
    told = lines_now(difflib.unified_diff(old[compared], new[compared], n=0, lineterm=""), same)
    if max(len(old), len(new)) > compared.stop:
        # Where the two were cut off is no change.
        return [*told[: min(MAX_CHANGED_LINES, len(told) - 1)], "[and more]"]
    more = len(told) - MAX_CHANGED_LINES
    return told[:MAX_CHANGED_LINES] + [f"[and {more} more]"] * (more > 0)


def failed_edit(number: int, count: int, cause: str) -> str:
    if count == 1:
        return cause
    return tr("Edit {number} of {count} failed, so none was made.", number=number, count=count) + f" {cause}"


def _bare(line: str) -> str:
    return "".join(line.split()).casefold()


def closest_lines(text: str, wanted: str) -> str:
    """The lines that are most like `wanted`, with no numbers beside them so that they can be copied. Empty for none."""
    lines, sought = text.split("\n"), wanted.strip("\n").split("\n")[:MAX_CLOSEST_LINES]
    bare, bare_sought = list(map(_bare, lines)), list(map(_bare, sought))
    anchor = max(bare_sought, key=len)
    places = [at for at, line in enumerate(bare) if anchor and anchor in line]
    if not places:
        starts = [line[:MAX_LINE] for line in bare[:MAX_COMPARED_LINES]]
        alike = difflib.get_close_matches(anchor[:MAX_LINE], set(starts) - {""}, cutoff=0.5)
        places = [at for it in alike for at, line in enumerate(starts) if line == it]
    if not places:
        return ""
    tops = (max(0, at - bare_sought.index(anchor)) for at in places)
    top = max(tops, key=lambda at: len({*bare[at : at + len(sought)]} & {*bare_sought}))
    first = top if top == 0 or len(lines[top - 1]) > MAX_LINE else top - 1
    chosen = lines[first : top + len(sought) + 1]
    excerpt = "\n".join(chosen)
    cut = "…" * (len(excerpt) > MAX_CLOSEST_TEXT)
    return f"The closest lines, from line {first + 1}, are:\n{excerpt[:MAX_CLOSEST_TEXT]}{cut}"
