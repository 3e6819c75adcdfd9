"""Where credentials stand in a text of which more is to come."""

import re

from yologate.config.credential_search import find_credentials
from yologate.config.credential_values import looks_random
from yologate.config.private_keys import armour_in

LONGEST_SECRET = 8192

_MORE = "4F7A2C9E" * 16
# What may have to follow a value before it is known for one.
_ENDINGS = ("\n", "@tcp(", f".{_MORE}")
_PORT = re.compile(r"://[^\s/@]*:\d{1,5}\W?\Z")
_BASE64_BACKWARDS = re.compile(r"[A-Za-z\d+/]{12,70}(?![A-Za-z\d+/])")


def unfinished_start(text: str) -> int:
    """Where the text ends in what more of it could make a credential, or its length."""
    if text.endswith(("\n", "\r")):
        return len(text)
    tail = text[-LONGEST_SECRET:]
    endings = _ENDINGS[:1] if _PORT.search(tail[-300:]) else _ENDINGS
    # A backslash may be the start of an escaped quote or line end.
    stem = tail.rstrip("\\")
    spans = (span for ending in endings for span in find_credentials(stem + _MORE + ending))
    starts = [start for start, end in spans if start < len(stem) < end]
    starts += [start for start, end in find_credentials(tail) if end >= len(stem)]
    # A line from the middle of a key is known only by its width.
    if (run := _BASE64_BACKWARDS.match(tail[:-72:-1])) and run[0] != run[0].lower() and looks_random(run[0][::-1]):
        starts.append(len(tail) - run.end())
    return len(text) - len(tail) + min(starts, default=len(tail))


def lead_in(text: str) -> str:
    """As much of the text as it takes to recognise credentials in what follows it."""
    earlier, tail = text[:-LONGEST_SECRET], text[-LONGEST_SECRET:]
    last = armour_in(text[: len(earlier) + 60])[-1:] if earlier else []
    return "".join(f"{text[it.start : it.end]}\n" for it in last if it.begins and it.start < len(earlier)) + tail
