"""How a message is read as consent."""

import re
import unicodedata
from dataclasses import replace

from yologate.gate.consent.clauses import read_clauses
from yologate.gate.consent.grammar import grammar
from yologate.gate.consent.phrases import limited, read_phrases
from yologate.gate.consent.record import Consent
from yologate.gate.consent.slash import bad_limit, read_slash

__all__ = ["Consent", "read_consent"]

# Past this many characters, only a message's two ends are read. Words there can tighten, but not loosen.
LONGEST_READ = 1000

_LEADING_MENTIONS = re.compile(r"(?:(?:[@＠][A-Za-z0-9_.-]{1,64}|[@＠]\w{1,32}|<@!?\w{1,32}>)[\s,:，：、]{0,8}){1,8}")
_TRAILING_MENTION = re.compile(r"\s[@＠][\w.-]{1,64}$")


def read_consent(text: str) -> Consent:
    text = text.strip().removeprefix("\ufeff")
    if text.startswith("!"):
        return Consent()
    if mentions := _LEADING_MENTIONS.match(text):
        text = text[mentions.end() :]
    if len(text) <= LONGEST_READ:
        text = _TRAILING_MENTION.sub("", unicodedata.normalize("NFC", text))
    if command := read_slash(text):
        return _with_task(command, text) if command.task else command
    return _read_words(text)


def _read_words(text: str) -> Consent:
    if len(text) <= LONGEST_READ:
        return read_phrases(text)
    head = read_phrases(_head(text))
    if head.label in ("revoke", "deny"):
        return replace(head, task=text)
    # A last line of its own, outside any code block.
    _, newline, last = text[-LONGEST_READ:].rpartition("\n")
    tail = read_phrases(last) if newline and text.count("```") % 2 == 0 else Consent()
    if tail.label == "revoke":
        return replace(tail, task=text)
    return Consent(offer="yolo" if "grant" in (head.label, tail.label) else head.offer)


def _head(text: str) -> str:
    return text[:LONGEST_READ]


def _with_task(command: Consent, text: str) -> Consent:
    """The words after a command can show that it is only being talked about, take it back, or limit it."""
    task = command.task
    clauses = read_clauses(_head(task))
    opening = clauses[0].classes if clauses else frozenset()
    is_bare = len(command.words) == len("/yolo")
    if is_bare and grammar().is_talk_of_command(task, opening):
        return Consent()
    if command.label != "grant":
        return command
    said = read_slash(task) or _read_words(task)
    if said.label == "revoke":
        return replace(said, task=said.task and task)
    if (is_bare and "question" in opening) or any(clause.classes <= {"doubt", "no", "refusal"} for clause in clauses):
        return Consent(offer="yolo")
    # A clause of work keeps its own times: "/yolo set the timeout to 30 seconds" has no limit.
    about_mode = [clause for clause in clauses if not clause.classes & {"job", "work", "act", "ui", "cause"}]
    if any("limit" in clause.classes for clause in about_mode if clause is clauses[0] or "other" not in clause.classes):
        return bad_limit()
    limits = [clause for clause in about_mode if "other" not in clause.classes]
    if not all(limit.is_sensible for clause in limits for limit in clause.limits):
        return bad_limit()
    only_limits = all(clause.classes <= {"lasting", "today", "for_task", "onward", "on"} for clause in clauses)
    return limited(replace(command, task="" if only_limits else task), limits)
