"""Copies of secret files with fake values. They keep the file's format, so that programs still parse it."""

import itertools
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_SECRET_BYTES = 1 << 20
MARK_LENGTH = 7

CREDENTIAL_NAME = (
    rb"(?i:token|secret|passw|passphrase|pwd|credential|api[_-]?key|[_.-]key\b|^key\b|_auth|private"
    rb"|(?<![a-z])(?:pass|passcode|pw|pin|salt)(?![a-z]))"
)
_LETTERS = "bgjkmqvwxyz"
_SETTING = re.compile(rb"""(\s*(?:export\s+)?["']?([A-Za-z_][\w.-]{0,63})["']?\s*[=:][ \t]*["']?)(.*?)(["']?,?\s*)""")
_PLAIN_VALUE = re.compile(rb"\d{0,5}|[a-z]{1,12}|True|False|[A-Z]{1,7}|127\.0\.0\.1|0\.0\.0\.0|[\[{]")
# Where something is on this computer, in plain words: ./data, sqlite:///app.db, http://localhost:3000/api.
_LOCAL_PLACE = re.compile(
    rb"(?:[a-z][a-z\d+]*://(?:localhost|127\.0\.0\.1)?(?::\d+)?|file:\.|\.{0,2}(?=/)|~|[a-z_]{1,12}(?=/))"
    rb"(?:/(?:[a-z]{1,12}(?:[._-][a-z]{1,12}){0,2})?\d?|/:memory:|/\.\.?){0,8}"
)
# An address in plain words, with no user and no query: https://api.example.com/v1. A webhook's is its key.
_PLAIN_ADDRESS = re.compile(rb"[a-z][a-z\d+]*://[a-z\d.-]{1,60}(?::\d+)?(?:/(?:[a-z_-]{0,20}\d{0,2}))*")
_STRUCTURE = re.compile(rb"\s*(\[[\w .-]+\]|-----[A-Z0-9 ]+-----|[\[\]{},]*)\s*")
_WORD = re.compile(rb"(?:machine\s+\S+|(?:login|password|account|default)(?!\S))|([^\s\"'{}\[\],]+)")
_WORD_IN_COMMENT = re.compile(rb"#+|[A-Za-z]{1,12}[.,:]?(?!\S)|(\S+)")
_ENCODED_LINE = re.compile(rb"[A-Za-z0-9+/]{16,}={0,2}\s*")


def _replace_values(content: bytes, swap: Callable[[bytes, bool], bytes]) -> bytes:
    """`swap` is given each value that may be secret, and whether it is known to be."""

    def replace_line(line: bytes) -> bytes:
        if _STRUCTURE.fullmatch(line):
            return line
        if not _ENCODED_LINE.fullmatch(line) and len(line) < 8192 and (setting := _SETTING.fullmatch(line)):
            before, name, value, after = setting.groups()
            named = bool(re.search(CREDENTIAL_NAME, name))
            is_harmless = any(it.fullmatch(value) for it in (_PLAIN_VALUE, _LOCAL_PLACE, _PLAIN_ADDRESS))
            plain = len(value) < 2 or (is_harmless and not named and b"hook" not in line.lower())
            return line if plain else before + swap(value, named) + after
        words = _WORD_IN_COMMENT if line.lstrip().startswith(b"#") else _WORD
        sure = bool(_ENCODED_LINE.fullmatch(line))
        return words.sub(lambda word: swap(word[1], sure) if word[1] and word[1] != b":" else word[0], line)

    return b"".join(map(replace_line, content.splitlines(keepends=True)))


def known_values(content: bytes, shortest: int = 12) -> list[bytes]:
    """The credentials in a secret that are long enough to be recognised elsewhere."""
    values: list[bytes] = []

    def collect(value: bytes, sure: bool) -> bytes:
        if sure and len(value) >= shortest:
            values.append(value)
        return value

    _replace_values(content, collect)
    return values


class Decoys:
    """Those of one run. Every value in them starts with the same random mark."""

    def __init__(self) -> None:
        self.mark = "".join(secrets.choice(_LETTERS) for _ in range(MARK_LENGTH)).encode()
        self.contents: dict[Path, bytes] = {}
        self._values: dict[bytes, tuple[Path, bytes]] = {}
        self._numbers = itertools.count()

    def _token(self, path: Path, value: bytes) -> bytes:
        head = b"%s%dn" % (self.mark, next(self._numbers))
        # Repeats let a part of a value be known too.
        token = head + (self.mark * (len(value) // MARK_LENGTH))[: max(0, len(value) - len(head))]
        self._values[head] = (path, value)
        return token

    def make(self, path: Path, content: bytes) -> bytes:
        if b"\0" in content or path.parts[1] == "etc":
            decoy = self._token(path, content)
        else:
            decoy = _replace_values(content, lambda value, _: self._token(path, value))
        self.contents[path] = decoy
        return decoy

    def _heads(self, data: bytes) -> Iterator[tuple[int, int, Path, bytes]]:
        for found in re.finditer(self.mark + rb"\d+n", data):
            if known := self._values.get(found[0]):
                yield found.start(), found.end(), *known

    def sources(self, data: bytes) -> set[Path]:
        """The secrets whose fake values are in `data`, as they were written."""
        return {path for _, _, path, _ in self._heads(data)}

    def restore(self, data: bytes) -> bytes:
        """With the real values in place of each whole fake one."""
        parts, done = [], 0
        for start, end, _, value in self._heads(data):
            filler = (self.mark * (len(value) // MARK_LENGTH))[: max(0, len(value) - (end - start))]
            if start >= done and data.startswith(filler, end):
                parts += [data[done:start], value]
                done = end + len(filler)
        return b"".join([*parts, data[done:]])
