"""The word lists of every language, merged, and a longest-match tokeniser over them."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from yologate.policy.consent.spelling import listed, load

LANGUAGES = ("english", "chinese", "korean", "japanese")
# In units. No entry is longer.
LONGEST_ENTRY = 14

# A unit is a Latin word or any other single character.
_UNIT = re.compile(r"[a-z0-9]+(?:'[a-z]+)*|[^ \t-]")
_LATIN_WORD = re.compile(r"[a-z]{2,}")
_EDGES = "_^$"
_REPEATS = re.compile(r"(.)\1+")
# A shorter word that lacks a letter is too often another word.
_SHORTEST_WITH_GAP = 6


class Word(NamedTuple):
    start: int
    end: int
    # Empty if it is not listed.
    classes: tuple[str, ...]


def entries() -> Iterator[tuple[str, tuple[str, ...]]]:
    for language in LANGUAGES:
        for name, words in load(language).items():
            classes = tuple(name.split())
            yield from ((entry, classes) for entry in listed(words))


class Lexicon:
    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
        for found in entries():
            # An entry that demands an edge is tried before its plain twin.
            same = self._entries.setdefault(found[0].replace(" ", "").strip(_EDGES), [])
            same.insert(0 if found[0] != found[0].strip(_EDGES) else len(same), found)
        self._openings = {key[:2] for key in self._entries}
        self._latin = set(_LATIN_WORD.findall(" ".join(entry for same in self._entries.values() for entry, _ in same)))
        self._lacking_a_letter = {
            word[:at] + word[at + 1 :]: word
            for word in sorted(self._latin)
            if len(word) >= _SHORTEST_WITH_GAP
            for at in range(1, len(word) - (not word.endswith("ing")))
        }

    def words(self, folded: str) -> Iterator[Word]:
        found = list(_UNIT.finditer(folded))
        units = [self._respelt(unit[0]) for unit in found]
        at = 0
        while at < len(units):
            count, classes = self._longest(folded, found, units, at)
            yield Word(found[at].start(), found[at + count - 1].end(), classes)
            at += count

    def _longest(self, text: str, found: list[re.Match[str]], units: list[str], at: int) -> tuple[int, tuple[str, ...]]:
        most = LONGEST_ENTRY if "".join(units[at : at + 2])[:2] in self._openings else 1
        for end in range(min(at + most, len(units)), at, -1):
            for entry, classes in self._entries.get("".join(units[at:end]), ()):
                if _fits(entry, text, found[at:end], units[at:end]):
                    return end - at, classes
        return 1, ()

    def _respelt(self, unit: str) -> str:
        """Mends a held key, two swapped letters or a dropped one."""
        unit = unit.replace("'", "")
        if len(unit) < 3 or unit in self._latin or unit in self._entries or len(unit) > 20:
            return unit
        swaps = (unit[:at] + unit[at + 1] + unit[at] + unit[at + 2 :] for at in range(len(unit) - 1))
        held = (_REPEATS.sub(r"\1", unit), _REPEATS.sub(r"\1\1", unit), unit.rstrip(unit[-1]) + unit[-1])
        mended = next((word for word in (*held, *swaps) if word in self._latin or word in self._entries), None)
        return mended or self._lacking_a_letter.get(unit, unit)


def _fits(entry: str, text: str, found: list[re.Match[str]], units: list[str]) -> bool:
    """Whether the text has spaces only where the entry has, and the edges that the entry demands."""
    start, end = found[0].start(), found[-1].end()
    if (entry[0] == "_" and text[start - 1 : start].isalpha()) or (entry[-1] == "_" and text[end : end + 1].isalpha()):
        return False
    if entry[0] == "^" and text[max(0, start - 3) : start].rstrip()[-1:].isalnum():
        return False
    if entry[-1] == "$" and text[end : end + 3].lstrip()[:1].isalnum():
        return False
    rest = entry.strip(_EDGES)
    for at, unit in enumerate(units):
        if at and found[at].start() > found[at - 1].end() and rest[0] != " ":
            return False
        for _ in unit:
            rest = rest.lstrip()[1:]
    return True


lexicon = functools.cache(Lexicon)
