"""Unified diffs of bounded size and cost."""

import difflib
import re

from yologate.text.sequences import common_start
from yologate.text.translation import tr

CONTEXT = 3
# difflib's time grows with the square of this.
MAX_COMPARED_LINES = 2000
MAX_LINES = 400
MAX_CHARACTERS = 40_000

_HUNK_START = re.compile(r"(?<=[-+])\d+")


def unified_diff(old_text: str, new_text: str, old_name: str, new_name: str) -> str:
    old, new = old_text.splitlines(), new_text.splitlines()
    skipped = max(common_start(old, new) - CONTEXT, 0)
    old, new = old[skipped:], new[skipped:]
    ending = max(common_start(old[::-1], new[::-1]) - 2 * CONTEXT, 0)
    old, new = old[: len(old) - ending], new[: len(new) - ending]
    compared = old[:MAX_COMPARED_LINES], new[:MAX_COMPARED_LINES]
    lines = [
        _HUNK_START.sub(lambda start: str(int(start[0]) + skipped), line) if line.startswith("@@") else line
        for line in difflib.unified_diff(*compared, old_name, new_name, n=CONTEXT, lineterm="")
    ]
    text = "".join(line + "\n" for line in lines[:MAX_LINES])
    if len(lines) > MAX_LINES or len(text) > MAX_CHARACTERS or compared != (old, new):
        text = text[:MAX_CHARACTERS].rstrip("\n") + "\n" + tr("… The rest of this change is not shown.") + "\n"
    return text.encode(errors="surrogateescape").decode(errors="replace")
