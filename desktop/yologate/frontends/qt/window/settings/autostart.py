"""The switch for starting at log-in. It sends no command, so only this window can set it."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import CheckBox, card, down, label, lay
from yologate.frontends.qt.window.state import WindowState
from yologate.platform.autostart import start_at_log_in, starts_at_log_in
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


class AutostartCard(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._bridge = state.bridge
        self._switch = CheckBox(tr("Start Yologate when I log in"))
        self._switch.clicked.connect(self._save)
        meaning = tr("It waits in the tray. Schedules, chats and guarded agents need it to be running.")
        lay(self, down(card(label(tr("Start-up"), "title"), self._switch, label(meaning, "small", "muted"))))

    def showEvent(self, event: QShowEvent) -> None:
        self._switch.setChecked(starts_at_log_in())

    def _save(self, is_on: bool) -> None:
        try:
            start_at_log_in(is_on)
        except YologateError as error:
            self._bridge.failed.emit(str(error))
        self._switch.setChecked(starts_at_log_in())
