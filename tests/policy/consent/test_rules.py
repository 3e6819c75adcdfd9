"""The examples beside each phrase and rule, and the soundness of the word lists."""

import pytest

from yologate.policy.consent.clauses import read_clauses
from yologate.policy.consent.grammar import grammar
from yologate.policy.consent.lexicon import entries, lexicon
from yologate.policy.consent.spelling import load

WRITTEN = [*load("grammar")["phrase"], *load("rules")["rule"]]


@pytest.mark.parametrize("at", range(len(WRITTEN)), ids=[written["reason"][:50] for written in WRITTEN])
def test_examples(at):
    built = [*grammar().phrases, *grammar().rules][at]

    def applies(text):
        return any(built in (*clause.parse.phrases, clause.parse.rule) for clause in read_clauses(text))

    assert WRITTEN[at]["match"]
    assert WRITTEN[at]["not_match"]
    assert [text for text in WRITTEN[at]["match"] if not applies(text)] == []
    assert [text for text in WRITTEN[at]["not_match"] if applies(text)] == []


def test_every_class_is_declared():
    declared = {name for table in ("breaks", "marks", "verbs") for name in load("classes")[table]}
    assert {name for _, classes in entries() for name in classes} <= declared


def test_every_entry_is_read_whole_as_its_own_class():
    misread = [
        entry
        for entry, classes in entries()
        if entry == entry.strip("_^$") and [word.classes for word in lexicon().words(f"0 {entry} 0")][1:-1] != [classes]
    ]
    assert misread == []
