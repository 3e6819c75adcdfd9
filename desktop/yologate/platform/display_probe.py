"""Checks for a display and Qt's system libraries, without Qt, which aborts the process where one is missing."""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path

from yologate.platform.desktop_session import is_wayland
from yologate.protocol.records import Check
from yologate.text.translation import tr

# What Qt needs of the system on Linux, and the Debian or Ubuntu package that holds it.
_COMMON_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
LIBRARIES = {
    "xcb": _COMMON_LIBRARIES
    | {
        "libX11-xcb.so.1": "libx11-xcb1",
        "libxcb-cursor.so.0": "libxcb-cursor0",
        "libxcb-icccm.so.4": "libxcb-icccm4",
        "libxcb-image.so.0": "libxcb-image0",
        "libxcb-keysyms.so.1": "libxcb-keysyms1",
        "libxcb-randr.so.0": "libxcb-randr0",
        "libxcb-render-util.so.0": "libxcb-render-util0",
        "libxcb-shape.so.0": "libxcb-shape0",
        "libxcb-xkb.so.1": "libxcb-xkb1",
        "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    },
    "wayland": _COMMON_LIBRARIES
    | {"libwayland-client.so.0": "libwayland-client0", "libwayland-cursor.so.0": "libwayland-cursor0"},
}


def qt_platform() -> str:
    """The plug-in that Qt would try first."""
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return chosen.split(";")[0].split(":")[0]
    if sys.platform in ("win32", "darwin"):
        return "windows" if sys.platform == "win32" else "cocoa"
    return "wayland" if is_wayland() and _wayland_socket().exists() else "xcb"


def _wayland_socket() -> Path:
    return Path(os.environ.get("XDG_RUNTIME_DIR", "/"), os.environ.get("WAYLAND_DISPLAY") or "wayland-0")


def _load_error(library: str) -> str:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        # A bundle wraps the error in one that names no library.
        return str(error.__cause__ or error)
    return ""


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not failed


def check_display() -> Check:
    name, platform = tr("Display"), qt_platform()
    remedy = tr("Start Yologate from a desktop session. With no display, use “yologate chat” or “yologate serve”.")
    place = str(_wayland_socket()) if platform == "wayland" else os.environ.get("DISPLAY", "")
    if platform not in LIBRARIES:
        return Check(name, True, platform)
    if not place:
        return Check(name, False, tr("There is no display."), remedy)
    # A missing libxcb is for check_libraries to report.
    if os.path.exists(place) if platform == "wayland" else _load_error("libxcb.so.1") or _x_server_answers():
        return Check(name, True, f"{'Wayland' if platform == 'wayland' else 'X11'} {place}")
    return Check(name, False, tr("The display {display} does not answer.", display=place), remedy)


def check_libraries() -> Check:
    name, platform = tr("Qt libraries"), qt_platform()
    package = importlib.util.find_spec("PySide6")
    if package is None or package.origin is None:
        return Check(name, False, tr("PySide6 is not installed."), tr("Install Yologate again."))
    plugins = Path(package.origin).parent / "Qt" / "plugins" / "platforms"
    # Later Qt versions have one Wayland plug-in, where earlier ones have two.
    plugin = max(plugins.glob(f"libq{platform}*.so"), default=None) if platform in LIBRARIES else None
    error = _load_error(str(plugin)) if plugin else ""
    if not error:
        return Check(name, True, tr("All are installed."))
    packages = " ".join(package for library, package in LIBRARIES[platform].items() if _load_error(library))
    remedy = (
        tr("On Debian or Ubuntu, run: sudo apt install {packages}", packages=packages)
        if packages
        else tr("Install the package that holds that library.")
    )
    return Check(name, False, tr("Qt cannot start: {cause}.", cause=error), remedy)
