"""The browser's key in the settings file."""

from yologate.protocol.settings import FeatureSettings


class BrowserSettings(FeatureSettings, frozen=True):
    # The path of Chromium or Chrome; empty to look for it.
    browser: str = ""
