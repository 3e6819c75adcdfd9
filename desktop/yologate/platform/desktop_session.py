"""The desktop session that Yologate runs in, and how to keep a program away from it."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from yologate.platform.folders import make_private

# By these a program finds the display, the clipboard and the session's bus.
DESKTOP_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS")


def is_wayland() -> bool:
    return bool(os.environ.get("WAYLAND_DISPLAY")) or os.environ.get("XDG_SESSION_TYPE") == "wayland"


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})


def without_desktop(environment: Mapping[str, str], stubs: Path) -> dict[str, str]:
    """On Linux, `stubs` gets an `xdg-open` and an `xdg-email` that do nothing, and goes first on the PATH."""
    kept = {name: value for name, value in environment.items() if name not in DESKTOP_VARIABLES}
    if sys.platform != "linux":
        return kept
    make_private(stubs)
    for name in ("xdg-open", "xdg-email"):
        (stubs / name).write_text("#!/bin/sh\n")
        (stubs / name).chmod(0o700)
    return kept | {"PATH": f"{stubs}:{kept.get('PATH', os.defpath)}"}
