"""One-shot timers, and the time limit for work on the Qt thread."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

# How long one piece of work may keep the Qt thread, before Qt gets to draw and to take input.
SLICE_SECONDS = 0.008


def soon(owner: QObject, action: Callable[[], object], milliseconds: int = 0) -> QTimer:
    """A timer that fires once for each `start`."""
    timer = QTimer(owner, singleShot=True, interval=milliseconds)
    timer.timeout.connect(action)
    return timer
