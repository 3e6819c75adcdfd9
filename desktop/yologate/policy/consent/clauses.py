"""Cuts a message into clauses, and parses each."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from yologate.policy.consent.durations import Duration, durations
from yologate.policy.consent.grammar import Classes, ParsedClause, grammar
from yologate.policy.consent.lexicon import Word, lexicon
from yologate.policy.consent.quoting import HIDDEN, own_words
from yologate.policy.consent.spelling import fold

_QUESTION_MARKS = "?¿❓❔⁇⁈⁉"
_SENTENCE_ENDS = ("", ".", "。", "!", "\n")
_CONJUNCTIONS = frozenset({"then", "and", "linked"})
# "How do I fix it and approve everything" is a question to its end.
_SHARED_BY_AND = ("question", "I", "self", "past")
# Chinese and Japanese have no spaces between words, so a space there is a pause, as a dash is anywhere.
_PAUSE = re.compile(r"(?<=[ぁ-ヿ一-鿿]) +(?=[ぁ-ヿ一-鿿])| -+ |--+")
# Said of the whole message, so they belong to the clause beside them.
_SCOPES = frozenset({"onward", "always", "each", "again", "first", "once", "for_task", "today", "lasting", "request"})
_WITH_SCOPES = frozenset({"all", "both", "thing", "you", "now", "vague", "singly", "rest"})


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    # The classes of its words, in order. A run of unknown words counts as one.
    row: tuple[str, ...]
    parse: ParsedClause
    limits: tuple[Duration, ...]

    @property
    def classes(self) -> Classes:
        return self.parse.classes

    @property
    def means(self) -> str:
        return self.parse.means


@dataclass
class _Draft:
    start: int = -1
    end: int = 0
    classes: list[str] = field(default_factory=list)
    # The punctuation or the "and" after it.
    closer: str = ""

    def add(self, start: int, end: int, classes: list[str]) -> None:
        self.start = start if self.start < 0 else self.start
        self.end = end
        self.classes += classes


def read_clauses(text: str) -> list[Clause]:
    folded = own_words(fold(text))
    folded = _PAUSE.sub(lambda pause: ",".ljust(len(pause[0])), folded)
    limits = durations().find(folded)
    clauses = []
    lasting = [limit for limit in limits if durations().role(folded, limit) == "lasting"]
    for draft in _joined(list(_drafts(folded, _words(folded, limits)))):
        inside = tuple(limit for limit in lasting if draft.start <= limit.start < draft.end)
        row = tuple(name for before, name in pairwise(["", *draft.classes]) if not before == name == "other")
        clauses.append(Clause(draft.start, draft.end, row, grammar().parse(row), inside))
    return clauses


def _words(folded: str, limits: list[Duration]) -> list[Word]:
    words = []
    for limit in limits:
        start, end = durations().with_affixes(folded, limit)
        words.append(Word(start, end, (durations().role(folded, limit),)))
        folded = folded[:start] + " " * (end - start) + folded[end:]
    return sorted([*words, *lexicon().words(folded)])


def _drafts(folded: str, words: list[Word]) -> Iterator[_Draft]:
    draft = _Draft()
    for start, end, classes in words:
        character = folded[start]
        if not classes and unicodedata.category(character) in ("Mn", "Cf"):
            continue
        if classes or character.isalnum() or character == HIDDEN:
            draft.add(start, end, [name for name in classes or ("other",) if name not in ("filler", *_CONJUNCTIONS)])
            # A no needs no comma after it.
            if _CONJUNCTIONS.isdisjoint(classes) and not (draft.classes == ["no"] and folded[end : end + 1] == " "):
                continue
        elif character in _QUESTION_MARKS:
            draft.add(start, end, ["question"])
        elif character == ":" and "other" in draft.classes:
            # What follows a label or a name is cited.
            draft.add(start, len(folded), ["said"])
            break
        draft.closer = next(iter(_CONJUNCTIONS.intersection(classes)), character)
        yield draft
        draft = _Draft()
    yield draft


def _is_loose(classes: list[str]) -> bool:
    has_scope = not _SCOPES.isdisjoint(classes)
    return (has_scope and (_SCOPES | _WITH_SCOPES).issuperset(classes)) or classes in (["question"], ["on"], ["off"])


def _joined(drafts: list[_Draft]) -> list[_Draft]:
    """Gives "from now on," to the clause after it, or else to the one before."""
    joined: list[_Draft] = []
    carried = None
    for draft in filter(lambda draft: draft.classes, drafts):
        if "request" in draft.classes:
            draft.classes = [name for name in draft.classes if name != "question"]
        if draft.classes == ["now"]:
            continue
        if carried:
            draft.start, draft.classes = carried.start, carried.classes + draft.classes
        is_loose = _is_loose(draft.classes)
        if is_loose and joined and (draft.closer in _SENTENCE_ENDS or _SCOPES.isdisjoint(draft.classes)):
            joined[-1].add(draft.start, draft.end, draft.classes)
            carried = None
        elif is_loose:
            carried = draft
        else:
            if joined and joined[-1].closer == "and":
                draft.classes[:0] = [name for name in _SHARED_BY_AND if name in joined[-1].classes]
            elif joined and joined[-1].closer == "linked" and "past" in draft.classes:
                joined[-1].classes.append("past")
            joined.append(draft)
            carried = None
    if carried and joined:
        joined[-1].add(carried.start, carried.end, carried.classes)
    return joined or ([carried] if carried else [])
