"""Combines the clauses of a message into one grant, revocation, approval or denial."""

import re
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import pairwise

from yologate.policy.consent.clauses import Clause, read_clauses
from yologate.policy.consent.grammar import grammar
from yologate.policy.consent.result import Consent, Label

# More lines than this are taken for a paste, where only the first is surely the owner's.
_TYPED_LINES = 3
# In words. Cutting a longer clause at every word would be slow, so one that speaks of consent stops a grant.
_LONGEST_CLAUSE = 32
_LIMITS = frozenset({"lasting", "today", "for_task"})
_TAG_QUESTION = frozenset({"yes", "question"})
_SAYS_NOTHING = frozenset({"annoyed", "you", "me", "just", "thing", "habit", "yes", "now", "vague", "files"})
_SPACE = re.compile(" +")
_MOST_CUTS = 100


def read_phrases(text: str) -> Consent:
    clauses = read_clauses(text)
    consent = _meaning(text, clauses)
    return Consent(offer="yolo") if consent.label == "grant" and _says_both(text, clauses) else consent


def _says_both(text: str, clauses: list[Clause]) -> bool:
    """Whether some space parts it into a revocation and a grant, each of which would stand alone."""

    def revokes(start: int, end: int) -> bool:
        parts, alone = read_clauses(text[start:end]), grammar().grant["stands_alone"]
        return any(part.means == "revoke" and not alone.isdisjoint(part.row) for part in parts)

    def grants(half: str) -> bool:
        return _meaning(half, read_clauses(half)).label == "grant"

    about_consent = [clause for clause in clauses if not grammar().grant["heads"].isdisjoint(clause.row)]
    cuts = [(it, *space.span()) for it in about_consent for space in _SPACE.finditer(text, it.start, it.end)]
    return len(cuts) > _MOST_CUTS or any(
        (revokes(clause.start, left) and grants(text[right:])) or (revokes(right, clause.end) and grants(text[:left]))
        for clause, left, right in cuts
    )


def _meaning(text: str, clauses: list[Clause]) -> Consent:
    if revoking := [clause for clause in clauses if clause.means == "revoke"]:
        if not _is_cited(clauses, revoking[0]):
            return _decided("revoke", text, clauses, revoking)
        return Consent(offer="safe")
    granting = _granting(clauses)
    if denial := _denial(text, clauses):
        # "No, just do it from now on" is no clear no.
        goes_on = any(clause.classes & grammar().grant["going_on"] for clause in granting)
        return Consent(offer="yolo") if goes_on else denial
    if granting:
        if not _grant_stands(text, clauses, granting):
            return Consent(offer="yolo")
        if hiding := list(filter(_hides_revocation, clauses)):
            return _decided("revoke", text, clauses, hiding)
        return limited(_decided("grant", text, clauses, granting), clauses)
    meanings = {clause.means for clause in clauses}
    if "approve" in meanings and meanings <= {"approve", "action"}:
        return Consent("approve", words=text)
    if meanings & {"offer_yolo", "unasked"}:
        return Consent(offer="yolo")
    return Consent(offer="safe" if "offer_safe" in meanings else "")


def _span(text: str, clauses: list[Clause]) -> str:
    return text[clauses[0].start : clauses[-1].end]


def _decided(label: Label, text: str, clauses: list[Clause], deciding: list[Clause]) -> Consent:
    def has_work(clause: Clause) -> bool:
        if clause in deciding:
            return bool(clause.classes & {"job", "other", "topic", "act", "work"})
        return clause.means not in ("approve", "unasked") and not clause.classes <= _SAYS_NOTHING | _TAG_QUESTION

    return Consent(label, words=_span(text, deciding), task=text if any(map(has_work, clauses)) else "")


def _hides_revocation(clause: Clause) -> bool:
    """Whether a revocation runs on into a grant, or into words that are not understood, with no punctuation."""
    named, row = grammar().grant, clause.row
    heads = [at for at, name in enumerate(row) if name in named["heads"]]
    if heads and clause.means != "grant" and "unasked" not in clause.classes:
        # "You ask every time, so annoying" starts like a revocation.
        complains = clause.classes & named["complaint"]
        parts = (grammar().parse(half) for cut in range(len(row)) for half in (row[:cut], row[cut:]))
        return any(part.means == "revoke" and (not complains or part.classes & {"onward", "first"}) for part in parts)
    for left, right in pairwise(heads):
        is_linked = named["links"].issuperset(row[left + 1 : right])
        for cut in range(left + 1, right + 1):
            halves = {grammar().parse(half).means: half for half in (row[:cut], row[cut:])}
            revokes = "revoke" in halves and not (is_linked and named["own_verb"].isdisjoint(halves["revoke"]))
            if revokes and halves.keys() & {"grant", "unasked", "weary"}:
                return True
    return False


def _is_cited(clauses: list[Clause], clause: Clause) -> bool:
    return any({"said", "third"} <= other.classes for other in clauses if other.start < clause.start)


def _denial(text: str, clauses: list[Clause]) -> Consent | None:
    denying = [clause for clause in clauses if clause.means == "deny"]
    if not denying:
        return None
    # "The build failed, no?" and "is it done? if not, stop" answer nothing.
    before = [clause for clause in clauses if clause.start < denying[0].start]
    if any(clause.classes & {"if", "said"} for clause in before):
        return None
    reasons = [clause for clause in clauses if clause not in denying or clause.classes & {"other", "job", "work"}]
    if not reasons:
        return Consent("deny", words=_span(text, denying))
    reason = text if reasons[0].start <= denying[0].start else text[reasons[0].start :]
    return Consent("deny", words=_span(text, denying[:1]), task=reason)


def _granting(clauses: list[Clause]) -> list[Clause]:
    granting = [clause for clause in clauses if clause.means == "grant"]
    bare = [clause for clause in clauses if clause.means == "unasked"]
    wanted, allowed = grammar().grant["going_on"], grammar().grant["beside_going_on"]
    going_on = [clause for clause in clauses if clause.classes & wanted and clause.classes <= allowed]
    if any(clause.classes & grammar().grant["sweeping"] for clause in going_on):
        bare += [clause for clause in clauses if clause.means == "weary"]
    if bare and going_on:
        return [clause for clause in clauses if clause in granting + bare + going_on]
    return granting


def _grant_stands(text: str, clauses: list[Clause], granting: list[Clause]) -> bool:
    unsafe, first = grammar().grant, granting[0]
    if text.count("\n") >= _TYPED_LINES and "\n" in text[: first.start]:
        return False
    is_pointed = any(clause.classes & unsafe["pointed"] for clause in granting)
    is_lasting = any(clause.classes & {"onward", "always", *_LIMITS} for clause in granting)
    for clause in clauses:
        classes = clause.classes
        if len(clause.row) > _LONGEST_CLAUSE and not unsafe["heads"].isdisjoint(clause.row):
            return False
        if "once" in classes and not is_lasting and clause.means in ("approve", "offer_yolo"):
            return False
        if clause in granting or classes == _TAG_QUESTION:
            continue
        is_before = clause.start < first.start
        if (
            classes & (unsafe["nowhere"] | unsafe["not_before" if is_before else "not_after"])
            or (classes & unsafe["asking"] and not classes & unsafe["complaint"])
            or (not is_pointed and classes & ({"ui", "job"} if is_before else {"ui", "other", "fronted"}))
            or (classes & {"lasting", "today"} and classes & {"job", "work", "ui"})
        ):
            return False
    return all(limit.is_sensible for clause in clauses for limit in clause.limits)


def limited(grant: Consent, clauses: list[Clause]) -> Consent:
    """`grant`, ending at the earliest limit in the clauses."""
    lengths = [limit.seconds for clause in clauses for limit in clause.limits]
    if any("today" in clause.classes for clause in clauses):
        now = datetime.now()
        lengths.append(datetime.combine(now.date() + timedelta(days=1), time()).timestamp() - now.timestamp())
    if grant.seconds:
        lengths.append(grant.seconds)
    for_task = grant.for_task or any("for_task" in clause.classes for clause in clauses)
    return replace(grant, seconds=min(lengths, default=None), for_task=for_task)
