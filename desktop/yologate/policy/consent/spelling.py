"""Normalises text and word lists to one spelling, whatever the width, case or Chinese script."""

import functools
import itertools
import re
import tomllib
import unicodedata
from typing import Any

from yologate.platform.folders import RESOURCES

_CHOICE = re.compile(r"\{([^{}]*)\}")


def load(name: str) -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "consent" / f"{name}.toml").read_text(encoding="utf-8"))


@functools.cache
def _variants() -> dict[str, str]:
    return dict(pair for pairs in load("variants").values() for pair in pairs.split())


@functools.lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character).lower()
    if len(plain) != 1:
        return character
    return plain if plain.isascii() else _variants().get(plain, plain)


def fold(text: str) -> str:
    """Keeps every character in its place, so that a span of the result is a span of `text`."""
    return text.lower() if text.isascii() else "".join(map(_fold_character, text))


def listed(words: str) -> list[str]:
    """The folded entries of a list such as `yes, turn{|ing} on`, with each choice in braces spelt out."""
    found: list[str] = []
    for entry in re.split(r"[,\n]", fold(words)):
        if "{" in entry:
            parts = [part.split("|") for part in _CHOICE.split(entry.strip())]
            found += map("".join, itertools.product(*parts))
        elif entry := entry.strip():
            found.append(entry)
    return found


def any_of(words: list[str]) -> str:
    """A pattern for the longest of them."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
