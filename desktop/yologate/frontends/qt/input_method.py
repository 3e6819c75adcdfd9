"""Connects Qt to the input method (IBus or Fcitx) that a Linux desktop runs."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QLibraryInfo

from yologate.platform.display_probe import qt_platform


def _wanted_variables() -> dict[str, str]:
    """Qt's wheel speaks neither Fcitx's protocol nor XIM. It does speak IBus's, which Fcitx 5 serves as a portal."""
    named = os.environ.get("QT_IM_MODULES") or os.environ.get("QT_IM_MODULE") or "xim"
    modules = [name for name in named.split(";") if name != "wayland" or qt_platform() == "wayland"]
    if modules[:1] == ["xim"] and qt_platform() == "xcb":
        modules = re.findall(r"@im=(\w+)", os.environ.get("XMODIFIERS", ""))
    module = next(iter(modules), "")
    plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforminputcontexts")
    if module.startswith("fcitx") and not any(plugins.glob("*fcitx*")):
        return {"QT_IM_MODULE": "ibus", "QT_IM_MODULES": "ibus", "IBUS_USE_PORTAL": "1"}
    return {"QT_IM_MODULE": module} if module.startswith(("ibus", "fcitx")) else {}


@contextlib.contextmanager
def reachable_input_method() -> Iterator[None]:
    """Make the QApplication in this. The variables are put back, since the programs that we start inherit them."""
    wanted = _wanted_variables()
    before = {name: os.environ[name] for name in wanted.keys() & os.environ.keys()}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name in wanted:
            del os.environ[name]
        os.environ.update(before)
