"""The user's language. English text is its own key in the one catalogue, `resources/translations`."""

import functools
import importlib.resources
import os
import re
from collections.abc import Callable

import msgspec

LANGUAGES = ("en", "ko", "zh")

_chosen = "system"
_find_system_languages: Callable[[], list[str]] = list


def set_system_language_source(find: Callable[[], list[str]]) -> None:
    """`find` gives the system's languages, the most wanted first, for where no locale variable is set."""
    global _find_system_languages
    _find_system_languages = find
    _system_language.cache_clear()


def choose_language(language: str) -> None:
    global _chosen
    _chosen = language
    _system_language.cache_clear()


def current_language() -> str:
    return _system_language() if _chosen == "system" else _chosen


@functools.cache
def _system_language() -> str:
    """The first of the user's languages that has a catalogue."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG")
    wanted = [*os.environ.get("LANGUAGE", "").split(":"), *([locale] if locale else _find_system_languages())]
    codes = (re.split("[-_.@]", name.lower())[0] for name in wanted)
    return next((code for code in codes if code in LANGUAGES), "en")


@functools.cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    file = importlib.resources.files("yologate.resources") / "translations" / f"{language}.json"
    return msgspec.json.decode(file.read_bytes(), type=dict[str, str])


def tr(text: str, /, **values: object) -> str:
    """`text` in the user's language, with its `{names}` filled in."""
    translated = catalogue(current_language()).get(text, text)
    return translated.format(**values) if values else translated


def tr_count(count: int, one: str, many: str, /, **values: object) -> str:
    """As `tr`, in the form that fits `{count}`."""
    return tr(one if count == 1 else many, count=f"{count:,}", **values)
