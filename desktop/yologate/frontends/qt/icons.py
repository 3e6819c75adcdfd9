"""The tray's states, each with a shape and a colour of its own, and the app's icon."""

from pathlib import Path
from typing import Literal

from PySide6.QtGui import QIcon

from yologate.platform.folders import RESOURCES

TrayState = Literal["safe", "yolo", "waiting", "waiting-yolo", "wrong"]


def icon_file(name: TrayState | Literal["app"]) -> Path:
    return RESOURCES / "icons" / f"{name}.svg"


def icon(name: TrayState | Literal["app"]) -> QIcon:
    return QIcon(str(icon_file(name)))
