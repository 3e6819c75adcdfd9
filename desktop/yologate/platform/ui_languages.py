"""The languages that the user has chosen for the operating system."""

import ctypes
import plistlib
import sys
from pathlib import Path

# By the low ten bits of a Windows language identifier.
_WINDOWS_LANGUAGES = {0x04: "zh", 0x12: "ko"}


def ui_languages() -> list[str]:
    """Those of the system's own menus, which Python's `locale` does not give: it knows only the regional format."""
    if sys.platform == "win32":
        return [_WINDOWS_LANGUAGES.get(ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF, "en")]
    if sys.platform == "darwin":
        try:
            preferences = (Path.home() / "Library/Preferences/.GlobalPreferences.plist").read_bytes()
            return list(plistlib.loads(preferences).get("AppleLanguages", []))
        except (OSError, ValueError):
            return []
    return []
