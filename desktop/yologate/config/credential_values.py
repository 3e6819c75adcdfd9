"""Tells a credential from code, a placeholder or an ordinary word, by its name and its value."""

import functools
import re
import tomllib
from typing import Any, Literal

from yologate.platform.folders import RESOURCES

NameKind = Literal["none", "password", "token", "key"]
# How a value stands in its text, from the most to the least certain to be a literal. See rule-files.md.
Form = Literal["issued", "key line", "setting", "quoted", "line", "inline"]

# Of a longer value, the start tells enough.
JUDGED_LENGTH = 200

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = re.compile(r"[A-Za-z\d]{8,}")
_HEX = re.compile(r"(?=.*\d)(?=.*[a-f])[\da-f]{12,}")
_VOWEL = re.compile("[aeiouyAEIOUY]")
_TOKEN = re.compile(r"[\w+/.~:%|-]+=*", re.ASCII)
_WORDS = re.compile(r"[A-Za-z_.:/-]+")
_DOTTED = re.compile(r"(?:[A-Za-z_-]+\d{0,3}[.:/]+)+[A-Za-z_-]+\d{0,3}")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_EXPRESSION = re.compile(
    r"[&*!(\[{@:+-]*[\w$]*+(?>(?:(?:[?!]?\.|->|::)[\w$#]+)*)[!?]?"
    r"(?P<call>[(\[<{][\w.,()\[\]<>=*:+/{}$&|-]*+)?[,;:)}\]]*"
)
# The quote before it closed a text, and this is the code after it.
_AFTER_A_TEXT = re.compile(r"[\s,;:)\]}]|[+.%].*[\s(+.]")
_SENTENCE = re.compile(r"^[^a-z]|[.:?!]$|\b(?:pass\w*|secret|token|key|the|an?|is|to|of|or|not|for|in|de)\b")


@functools.cache
def credential_rules() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "rules" / "credentials.toml").read_text(encoding="utf-8"))


@functools.cache
def _patterns(table: str, name: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern.replace("\\\n", "")) for pattern in credential_rules()[table][name]]


def _is_listed(name: str, value: str) -> bool:
    return any(pattern.fullmatch(value) for pattern in _patterns("values", name))


def _words(text: str) -> list[str]:
    return [piece.lower() for piece in _PIECE.findall(text) if not piece.isdigit()]


@functools.lru_cache(maxsize=4096)
def name_kind(name: str) -> NameKind | None:
    """None for a name that says nothing, as opposed to one that is known to hold something else."""
    if name in credential_rules()["names"]["except"]:
        return None
    snake = "_".join(_PIECE.findall(name[-JUDGED_LENGTH:])).lower().replace("s_3", "s3").rstrip("_0123456789")
    kinds: tuple[NameKind, ...] = ("none", "password", "token", "key")
    return next((kind for kind in kinds if any(it.search(snake) for it in _patterns("names", kind))), None)


def looks_random(value: str, length: int = 8) -> bool:
    """Whether it has a run of that many letters and digits, in pieces too short to be words and numbers."""
    for run in _RUN.findall(value[:JUDGED_LENGTH]):
        pieces = len(_PIECE.findall(run))
        is_long = _HEX.fullmatch(run) or (len(run) >= 20 and sum(map(str.isdigit, run)) >= 4)
        is_jumbled = len(run) < 3 * pieces or (len(run) >= 12 and 5 * len(_VOWEL.findall(run)) < len(run))
        if len(run) >= length and (is_long or (pieces >= 4 and is_jumbled)):
            return True
    return False


def _is_code(value: str) -> bool:
    found = _EXPRESSION.fullmatch(value)
    if not found or value.replace("_", "").rstrip("!").isalnum():
        return False
    return bool(found["call"]) or not looks_random(value, 16)


def _is_a_name(value: str, name: str) -> bool:
    """Such as the variable in `token = token2`, or the constant in `RESET_PASSWORD = "resetPassword"`."""
    words, named = _words(value), _words(name)
    if _IDENTIFIER.fullmatch(value) and len(words) > 1 and words[-1] in named and not value[-1].isdigit():
        return True
    return bool(words) and set(words) <= set(named) and sum(map(str.isdigit, value)) < 2


def _is_chosen(value: str, kind: NameKind, form: Form) -> bool:
    """For what does not look random: whether someone may have chosen it as a credential."""
    is_phrase, has_digit = value.count("-") >= 2, any(map(str.isdigit, value))
    if kind == "key":
        return (
            form == "setting" and len(value) >= 12 and bool(re.fullmatch(r"[\w-]+", value)) and (has_digit or is_phrase)
        )
    if " " in value:
        is_long = kind == "password" and value.count(" ") >= 2 and value.isascii()
        return (form == "setting" or is_long) and not _SENTENCE.search(value)
    if form == "setting":
        return len(value) >= (4 if kind == "password" else 6)
    if len(value) < (6 if kind == "password" else 8) or _DOTTED.fullmatch(value) or not value.isascii():
        return False
    if _WORDS.fullmatch(value):
        is_word = value.isalpha() and (value.islower() or (form == "quoted" and not value.istitle()))
        if kind == "password" and form != "inline":
            return "-" in value.strip("-") or (is_word and len(value) >= 8)
        return is_phrase or (form != "inline" and value.isalpha() and value.islower() and len(value) >= 20)
    if form != "quoted" and _IDENTIFIER.fullmatch(value) and "_" in value and not re.search(r"\d{3}$", value):
        return False
    return kind == "password" or (has_digit and bool(_TOKEN.fullmatch(value)))


def is_credential(value: str, name: str, form: Form) -> bool:
    value = value[:JUDGED_LENGTH]
    if form == "key line":
        return value not in (value.lower(), value.upper()) and looks_random(value)
    kind = "token" if form == "issued" else name_kind(name)
    if kind is None or kind == "none" or len(value) < 4:
        return False
    if form == "quoted" and _AFTER_A_TEXT.match(value) and not _TOKEN.fullmatch(value):
        return False
    if (form not in ("issued", "quoted") and _is_code(value)) or _is_listed("none", value):
        return False
    is_random = " " not in value and looks_random(value, 12 if kind == "key" and value.isalnum() else 8)
    if is_random and (form in ("issued", "setting") or looks_random(value, 20) or not _is_a_name(value, name)):
        return True
    if _is_listed("placeholder", value):
        return False
    if form == "issued":
        return bool(re.search(r"\d.*\d|[A-Za-z\d]{16}|[A-Z]{4}", value))
    return (form == "setting" or not _is_a_name(value, name)) and _is_chosen(value, kind, form)
