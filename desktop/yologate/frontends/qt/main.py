"""The way in to the tray app."""

import builtins
from collections.abc import Callable

from yologate.platform.display_probe import check_display, check_libraries
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Link


def require_screen() -> None:
    """Raises a YologateError, which says what to do, where Qt could not start."""
    for look in (check_display, check_libraries):
        if not (check := look()).ok:
            raise YologateError(f"{check.detail} {check.remedy}")


def load_qt() -> None:
    require_screen()
    plain_import = builtins.__import__
    # Even importing Qt fails where a library is missing.
    import PySide6.QtWidgets  # noqa: F401

    # For a feature that we do not use, PySide would read and keep the source of every module that is imported later.
    builtins.__import__ = plain_import


def run(link: Link, go_safe: Callable[[], None], hidden: bool = False, conversation: str = "") -> int:
    """Runs on the main thread until the app quits. `go_safe` is called on the hotkey's thread.

    Unless `hidden`, the window opens at once, on `conversation` if one is given.
    """
    load_qt()
    from yologate.frontends.qt.application import run_application

    return run_application(link, go_safe, hidden, conversation)
