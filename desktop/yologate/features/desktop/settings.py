"""Desktop control's key in the settings file."""

from yologate.protocol.settings import FeatureSettings


class DesktopSettings(FeatureSettings, frozen=True):
    desktop_control: bool = False
