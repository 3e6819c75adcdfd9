"""The phrases and rules of `resources/consent`: from a clause's classes of words to what it means."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from yologate.policy.consent.spelling import any_of, listed, load

Classes = frozenset[str]

_CLASS = re.compile(r"[A-Za-z_]+")
_FIRST_SYMBOL = 0x100


@dataclass(frozen=True)
class Phrase:
    shape: re.Pattern[str]
    verbs: str
    marks: Classes


@dataclass(frozen=True)
class GrammarRule:
    means: str
    has: tuple[Classes, ...]
    lacks: Classes
    only: Classes | None

    def fits(self, classes: Classes) -> bool:
        return (
            all(group & classes for group in self.has)
            and not self.lacks & classes
            and (self.only is None or classes <= self.only)
        )


@dataclass(frozen=True)
class ParsedClause:
    classes: Classes
    phrases: tuple[Phrase, ...]
    rule: GrammarRule | None

    @property
    def means(self) -> str:
        return self.rule.means if self.rule else ""


class Grammar:
    def __init__(self) -> None:
        classes, rules = load("classes"), load("rules")
        self.marks = frozenset(classes["marks"])
        # A row of verbs is a string with one character for each.
        self._symbols = {name: chr(_FIRST_SYMBOL + at) for at, name in enumerate(classes["verbs"])}
        self._names = {symbol: name for name, symbol in self._symbols.items()}
        self._sets = {name: [name] for name in (*self.marks, *self._symbols)}
        self._sets |= {name: members.split() for name, members in rules["sets"].items()}
        self.phrases = [self._phrase(phrase["shape"], phrase["makes"].split()) for phrase in load("grammar")["phrase"]]
        self.rules = [self._rule(rule) for rule in rules["rule"]]
        self.grant = {name: self._classes(names) for name, names in rules["grant"].items()}
        # How the words after a slash command may begin.
        self.after_command = {
            name: re.compile(rf"(?:{any_of(listed(words))})(?![a-z가-힣])") for name, words in rules["command"].items()
        }

    def parse(self, classes: Iterable[str]) -> ParsedClause:
        row, marks, applied = "", set(), []
        for name in classes:
            if name in self.marks:
                marks.add(name)
            elif name != "other" or not row.endswith(self._symbols[name]):
                row += self._symbols[name]
        for phrase in self.phrases:
            if phrase.shape.search(row):
                row = phrase.shape.sub(phrase.verbs, row)
                marks |= phrase.marks
                applied.append(phrase)
        found = frozenset(marks.union(map(self._names.__getitem__, row)))
        return ParsedClause(found, tuple(applied), next((rule for rule in self.rules if rule.fits(found)), None))

    def _row(self, text: str) -> str:
        return "".join(_CLASS.sub(lambda name: self._symbols[name[0]], text).split())

    def _phrase(self, shape: str, makes: list[str]) -> Phrase:
        verbs = " ".join(name for name in makes if name not in self.marks)
        return Phrase(re.compile(self._row(shape)), self._row(verbs), self.marks.intersection(makes))

    def _classes(self, names: str) -> Classes:
        return frozenset(member for name in _CLASS.findall(names) for member in self._sets[name])

    def _rule(self, rule: dict[str, Any]) -> GrammarRule:
        has = tuple(map(self._classes, rule["has"]))
        only = self._classes(rule["also"]).union(*has) if "also" in rule else None
        return GrammarRule(rule["means"], has, self._classes(rule.get("lacks", "")), only)


grammar = functools.cache(Grammar)
