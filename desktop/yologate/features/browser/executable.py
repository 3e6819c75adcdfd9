"""Finds the Chromium or Chrome that the user has installed."""

import os
import shutil

from yologate.config.settings_file import load_settings
from yologate.features.browser.settings import BrowserSettings
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_ON_PATH = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome", "microsoft-edge")
_USUAL_PLACES = (
    "/opt/google/chrome/chrome",
    "/snap/bin/chromium",
    *(
        f"{folder}/Applications/{name}.app/Contents/MacOS/{name}"
        for name in ("Google Chrome", "Chromium", "Microsoft Edge")
        for folder in ("", "~")
    ),
    *(
        f"%{folder}%\\{program}"
        for program in (
            r"Google\Chrome\Application\chrome.exe",
            r"Chromium\Application\chrome.exe",
            r"Microsoft\Edge\Application\msedge.exe",
        )
        for folder in ("ProgramFiles", "ProgramFiles(x86)", "LocalAppData")
    ),
)


def find_browser() -> str:
    chosen = load_settings().of(BrowserSettings).browser.strip()
    for name in [chosen] if chosen else [*_ON_PATH, *_USUAL_PLACES]:
        if (found := shutil.which(os.path.expanduser(os.path.expandvars(name)))) and os.path.isabs(found):
            return found
    if chosen:
        raise YologateError(tr("The browser in the settings, {path}, is not a program.", path=chosen))
    raise YologateError(tr("Neither Chromium nor Chrome was found. Install one, or give its path in the settings."))
