from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QCheckBox

from yologate.host.settings import load_settings
from yologate.ui.window.cards.desktop import DesktopCard
from yologate.ui.window.session import Session


def test_the_switch_is_off_at_first_and_is_saved(newcomer, qtbot):
    card = DesktopCard(Session(newcomer.bridge, newcomer.window))
    qtbot.addWidget(card)
    card.show()
    switch = card.findChild(QCheckBox)
    assert not switch.isChecked()
    for wanted in (True, False):
        qtbot.mouseClick(switch, Qt.MouseButton.LeftButton, pos=QPoint(8, switch.height() // 2))
        newcomer.until(lambda wanted=wanted: load_settings().desktop_control == wanted == switch.isChecked())
