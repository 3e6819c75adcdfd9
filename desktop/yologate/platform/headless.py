"""The environment for a program that must not reach the desktop."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from yologate.platform.desktop_session import DESKTOP_VARIABLES
from yologate.platform.folders import make_private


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
