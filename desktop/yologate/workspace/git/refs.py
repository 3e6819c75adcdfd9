"""The text formats of refs: packed-refs and reflogs."""

import re
from dataclasses import dataclass

OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_LOG_LINE = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) [^\t\n]* (\d+) [-+]\d+(?:\t(.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class ReflogEntry:
    """One line of a reflog."""

    old: str
    new: str
    time: int
    message: str


def parse_reflog(log: str) -> list[ReflogEntry]:
    return [ReflogEntry(old, new, int(time), message) for old, new, time, message in _LOG_LINE.findall(log)]


def parse_packed_refs(text: str) -> dict[str, str]:
    lines = (line.partition(" ") for line in text.split("\n"))
    return {name: value for value, _, name in lines if OBJECT_ID.fullmatch(value)}
