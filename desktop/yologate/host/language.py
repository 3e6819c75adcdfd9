"""The user's language. English text is its own key in the one catalogue, `resources/translations`."""

import functools
import locale
import os

import msgspec

from yologate.host.folders import RESOURCES

_chosen = "system"


def choose_language(language: str) -> None:
    global _chosen
    _chosen = language
    _catalogue.cache_clear()


def current_language() -> str:
    if _chosen != "system":
        return _chosen
    names = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    system = (next(filter(None, names), None) or locale.getlocale()[0] or "").lower()
    return "ko" if system.startswith("ko") else "zh" if system.startswith(("zh", "chinese")) else "en"


@functools.cache
def _catalogue() -> dict[str, str]:
    path = RESOURCES / "translations" / f"{current_language()}.json"
    return msgspec.json.decode(path.read_bytes(), type=dict[str, str]) if path.exists() else {}


def tr(text: str, /, **values: object) -> str:
    """`text` in the user's language, with its `{names}` filled in."""
    translated = _catalogue().get(text, text)
    return translated.format(**values) if values else translated


def tr_count(count: int, one: str, many: str, /, **values: object) -> str:
    """As `tr`, in the form that fits `{count}`."""
    return tr(one if count == 1 else many, count=f"{count:,}", **values)
