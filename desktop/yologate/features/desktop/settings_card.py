"""The switch for desktop control, and what switching it on means."""

from PySide6.QtWidgets import QWidget

from yologate.features.desktop.settings import DesktopSettings
from yologate.frontends.qt.widgets.basic import label
from yologate.frontends.qt.widgets.layout import card, down, lay
from yologate.frontends.qt.window.settings.live_card import SettingSwitch
from yologate.frontends.qt.window.state import WindowState
from yologate.text.translation import tr


class DesktopCard(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        switch = SettingSwitch(
            state, "desktop_control", tr("Let the assistant operate other applications"), DesktopSettings
        )
        meaning = (
            tr("Undo cannot take back what it does there, so you allow each application for each task."),
            tr("It can then see that application and type into its fields. What it sees goes to the model."),
            tr("Anything that may send, submit, delete or buy asks first, with a picture, in yolo too."),
            tr("It never reads password fields or operates Yologate. The hotkey stops it at once."),
            tr("On Linux it needs X11, and switches on the desktop's accessibility support."),
        )
        lines = down(*(label(line, "small", "muted") for line in meaning), gap=4)
        lay(self, down(card(label(tr("Desktop control"), "title"), switch, lines)))
