"""The way in to the tray app."""

from collections.abc import Callable

from yologate.protocol.errors import YologateError
from yologate.protocol.link import Link
from yologate.ui.screen import check_display, check_libraries


def require_screen() -> None:
    """Raises a YologateError, which says what to do, where Qt could not start."""
    for look in (check_display, check_libraries):
        if not (check := look()).ok:
            raise YologateError(f"{check.detail} {check.remedy}")


def run(link: Link, go_safe: Callable[[], None], hidden: bool = False, conversation: str = "") -> int:
    """Runs on the main thread until the app quits. `go_safe` is called on the hotkey's thread.

    Unless `hidden`, the window opens at once, on `conversation` if one is given.
    """
    require_screen()
    # Even importing Qt fails where a library is missing.
    from yologate.ui.application import run_application

    return run_application(link, go_safe, hidden, conversation)
