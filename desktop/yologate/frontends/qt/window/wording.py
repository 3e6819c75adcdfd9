"""Titles, times and status labels that the window's pages share."""

from datetime import date, datetime

from PySide6.QtCore import QDateTime, QLocale

from yologate.policy.wording import status_word
from yologate.protocol.records import Conversation, Status
from yologate.text.translation import current_language, tr

VIA = "window"


def title_of(conversation: Conversation) -> str:
    return conversation.title or tr("New conversation")


def use_model_caption(as_default: bool) -> str:
    return tr("Use this model") if as_default else tr("Add this model")


def when(time: float) -> str:
    """The time of day, and the date unless it is today."""
    locale = QLocale.system()
    if not locale.name().startswith(current_language()):
        locale = QLocale("en_GB" if current_language() == "en" else current_language())
    moment = QDateTime.fromSecsSinceEpoch(int(time))
    if datetime.fromtimestamp(time).date() == date.today():
        return locale.toString(moment.time(), QLocale.FormatType.ShortFormat)
    return locale.toString(moment, QLocale.FormatType.ShortFormat)


def status_appearance(status: Status | None) -> tuple[str, str, str]:
    """The icon, tone and word for how a call ended. None is one that has not."""
    icon, tone = {
        None: ("busy", "accent"),
        "ok": ("tick", "safe"),
        "failed": ("warning", "danger"),
        "denied": ("no", "yolo"),
        "refused": ("no", "danger"),
        "skipped": ("skip", "muted"),
    }[status]
    return icon, tone, status_word(status)
