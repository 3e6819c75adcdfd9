from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QCheckBox

from yologate.config.settings_file import load_settings
from yologate.features.desktop.settings import DesktopSettings
from yologate.features.desktop.settings_card import DesktopCard
from yologate.frontends.qt.window.state import WindowState


def test_the_switch_is_off_at_first_and_is_saved(newcomer, qtbot):
    card = DesktopCard(WindowState(newcomer.bridge, newcomer.window))
    qtbot.addWidget(card)
    card.show()
    switch = card.findChild(QCheckBox)
    assert not switch.isChecked()
    for wanted in (True, False):
        qtbot.mouseClick(switch, Qt.MouseButton.LeftButton, pos=QPoint(8, switch.height() // 2))
        newcomer.until(
            lambda wanted=wanted: load_settings().of(DesktopSettings).desktop_control == wanted == switch.isChecked()
        )
