"""The user's language. English text is its own key in the one catalogue, `resources/translations`."""

import functools
import os
import re
import sys
from pathlib import Path

import msgspec

from yologate.platform.folders import RESOURCES

LANGUAGES = ("en", "ko", "zh")
# By the low ten bits of a Windows language identifier.
_WINDOWS_LANGUAGES = {0x04: "zh", 0x12: "ko"}

_chosen = "system"


def choose_language(language: str) -> None:
    global _chosen
    _chosen = language
    _system_language.cache_clear()


def current_language() -> str:
    return _system_language() if _chosen == "system" else _chosen


def _interface_languages() -> list[str]:
    """Those of the system's own menus, which Python's `locale` does not give: it knows only the regional format."""
    if sys.platform == "win32":
        import ctypes

        return [_WINDOWS_LANGUAGES.get(ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF, "en")]
    if sys.platform == "darwin":
        import plistlib

        try:
            preferences = (Path.home() / "Library/Preferences/.GlobalPreferences.plist").read_bytes()
            return list(plistlib.loads(preferences).get("AppleLanguages", []))
        except (OSError, ValueError):
            return []
    return []


@functools.cache
def _system_language() -> str:
    """The first that we have of those that the user wants."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG")
    wanted = [*os.environ.get("LANGUAGE", "").split(":"), *([locale] if locale else _interface_languages())]
    codes = (re.split("[-_.@]", name.lower())[0] for name in wanted)
    return next((code for code in codes if code in LANGUAGES), "en")


@functools.cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    return msgspec.json.decode((RESOURCES / "translations" / f"{language}.json").read_bytes(), type=dict[str, str])


def tr(text: str, /, **values: object) -> str:
    """`text` in the user's language, with its `{names}` filled in."""
    translated = catalogue(current_language()).get(text, text)
    return translated.format(**values) if values else translated


def tr_count(count: int, one: str, many: str, /, **values: object) -> str:
    """As `tr`, in the form that fits `{count}`."""
    return tr(one if count == 1 else many, count=f"{count:,}", **values)
