"""Starts the tray app, after checking that Qt can run here."""

from collections.abc import Callable

from yologate.platform.display_probe import check_display, check_libraries
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Link


def run(link: Link, go_safe: Callable[[], None], hidden: bool = False, conversation: str = "") -> int:
    """Runs on the main thread until the app quits. `go_safe` is called on the hotkey's thread.

    Unless `hidden`, the window opens at once, on `conversation` if one is given.
    """
    for probe in (check_display, check_libraries):
        if not (check := probe()).ok:
            raise YologateError(f"{check.detail} {check.remedy}")
    # Not before the checks: even importing Qt fails where a library is missing.
    from yologate.frontends.qt.application import run_application

    return run_application(link, go_safe, hidden, conversation)
