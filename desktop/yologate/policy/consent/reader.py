"""Reads a message as consent: a slash command, or a phrase that grants, revokes, approves or denies."""

import re
import unicodedata
from dataclasses import replace

from yologate.policy.consent.clauses import read_clauses
from yologate.policy.consent.grammar import grammar
from yologate.policy.consent.phrases import limited, read_phrases
from yologate.policy.consent.result import Consent
from yologate.policy.consent.slash import bad_limit, read_slash
from yologate.policy.consent.spelling import fold

# Past this many characters, only a message's two ends are read. Words there can tighten, but not loosen.
LONGEST_READ = 1000

_LEADING_MENTIONS = re.compile(r"(?:(?:[@＠][A-Za-z0-9_.-]{1,64}|[@＠]\w{1,32}|<@!?\w{1,32}>)[\s,:，：、]{0,8}){1,8}")
_TRAILING_MENTION = re.compile(r"\s[@＠][\w.-]{1,64}$")
_PIECE_END = re.compile(r"[,，、。;\n]|\. ")
_QUESTION_ENDS = "?？吗嗎呢か까"
_OFF = frozenset({"off", "stop", "withdraw", "reject", "no", "not", "dont", "neednot", "refusal"})
# The size of a piece that is likelier to be a limit than a task.
_LIMIT_WORDS = 4
_LIMIT_CHARACTERS = 10


def read_consent(text: str) -> Consent:
    text = text.strip().removeprefix("\ufeff")
    if text.startswith("!"):
        return Consent()
    if mentions := _LEADING_MENTIONS.match(text):
        text = text[mentions.end() :]
    if len(text) <= LONGEST_READ:
        text = _TRAILING_MENTION.sub("", unicodedata.normalize("NFC", text))
    if command := read_slash(text):
        return _with_task(command) if command.task else command
    return _read_words(text)


def _read_words(text: str) -> Consent:
    if len(text) <= LONGEST_READ:
        return read_phrases(text)
    head = read_phrases(text[:LONGEST_READ])
    if head.label in ("revoke", "deny"):
        return replace(head, task=text)
    # A last line of its own, outside any code block.
    _, newline, last = text[-LONGEST_READ:].rpartition("\n")
    tail = read_phrases(last) if newline and text.count("```") % 2 == 0 else Consent()
    if tail.label == "revoke":
        return replace(tail, task=text)
    return Consent(offer="yolo" if "grant" in (head.label, tail.label) else head.offer)


def _with_task(command: Consent) -> Consent:
    """The words after a command can show that it is only being talked about, take it back, or limit it."""
    task = command.task
    head = task[:LONGEST_READ]
    clauses = read_clauses(head)
    opening = clauses[0].classes if clauses else frozenset()
    is_topic = grammar().after_command["talk"].match(fold(head)) or head.lower() in ("help", "status")
    if (is_topic or opening == {"question"}) and (command.label == "grant" or command.words[1:].isalpha()):
        return Consent()
    if command.label != "grant":
        return command
    if len(clauses) == 1 and opening & _OFF and opening <= _OFF | {"now", "thing", "vague"}:
        return Consent("revoke", words=command.words)
    for said in (read_slash(task), _read_words(task)):
        if said and said.label == "revoke":
            return replace(said, task=said.task and task)
    # "/yolo find what broke" holds a question word, and asks nothing.
    asks = "question" in opening and (head[clauses[0].end - 1] in _QUESTION_ENDS or not opening & {"job", "other"})
    if asks or any(clause.classes == {"doubt"} for clause in clauses):
        return Consent(offer="yolo")
    only_limits = all(clause.classes <= {"lasting", "today", "for_task", "onward", "on"} for clause in clauses)
    return _with_limits(replace(command, task="" if only_limits else task), head)


def _with_limits(grant: Consent, task: str) -> Consent:
    """Only a piece that holds no work can limit it: "/yolo set the timeout to 30 seconds" has no limit."""
    limits = []
    for piece in map(str.strip, _PIECE_END.split(task)):
        for clause in read_clauses(piece)[:1]:
            if clause.classes & {"job", "work", "act", "ui", "cause"}:
                continue
            is_short = len(piece.split()) <= _LIMIT_WORDS and (piece.isascii() or len(piece) <= _LIMIT_CHARACTERS)
            opens_limit = grammar().after_command["limit"].match(fold(piece))
            if "limit" in clause.classes and (is_short or opens_limit):
                return bad_limit()
            if "other" not in clause.classes:
                limits.append(clause)
            elif is_short and (opens_limit or clause.limits):
                return bad_limit()
    if not all(limit.is_sensible for clause in limits for limit in clause.limits):
        return bad_limit()
    return limited(grant, limits)
