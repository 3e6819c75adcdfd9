"""Picks this system's backend. Each needs libraries that only its own system has."""

import sys

from yologate.features.desktop.screen import DesktopBackend


def backend() -> DesktopBackend:
    if sys.platform == "win32":
        from yologate.features.desktop.backends.windows import BACKEND
    elif sys.platform == "darwin":
        from yologate.features.desktop.backends.macos import BACKEND
    else:
        from yologate.features.desktop.backends.x11.screen import BACKEND
    return BACKEND
