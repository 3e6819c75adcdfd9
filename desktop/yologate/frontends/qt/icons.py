"""The app's icon and the tray's icons, one for each state."""

from pathlib import Path
from typing import Literal

from PySide6.QtGui import QIcon

from yologate.platform.folders import RESOURCES

TrayState = Literal["safe", "yolo", "waiting", "waiting-yolo", "parked", "parked-yolo", "wrong"]


def icon_file(name: TrayState | Literal["app"]) -> Path:
    return RESOURCES / "icons" / f"{name}.svg"


def icon(name: TrayState | Literal["app"]) -> QIcon:
    return QIcon(str(icon_file(name)))
