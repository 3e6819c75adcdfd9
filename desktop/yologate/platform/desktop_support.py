"""Whether this computer can show a window, and take an entry in its applications menu."""

import os
import sys

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})


def require_applications_menu() -> None:
    if sys.platform in ("win32", "darwin"):
        raise YologateError(tr("This is for Linux desktops. On macOS and Windows, the bundle has its own entry."))
