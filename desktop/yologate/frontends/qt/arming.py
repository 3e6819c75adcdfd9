"""Keeps a click or a key that was meant for something else from answering a request."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QFrame, QPushButton

from yologate.frontends.qt.widgets.timers import soon

ARMING_MS = 1000
# After a stall, Qt runs timers before the input that came earlier. This lets that input find Allow still off.
DRAINING_MS = 50


class ArmingFrame(QFrame):
    """No button works until a double click meant for what was here before is over.

    Unless what it allows is routine, a yes also waits until the window has had the focus for ARMING_MS.
    """

    def __init__(self, is_routine: bool) -> None:
        super().__init__()
        self._is_routine, self._is_armed = is_routine, False
        self._settling = soon(self, self._update_buttons, QApplication.doubleClickInterval() + 100)
        self._draining = soon(self, self._arm, DRAINING_MS)
        self._arming = soon(self, self._arm) if is_routine else soon(self, self._draining.start, ARMING_MS)
        self._arming.setTimerType(Qt.TimerType.PreciseTimer)

    def usable_buttons(self, is_armed: bool) -> dict[QPushButton, bool]:
        """Each button, and whether it works once the frame has settled."""
        raise NotImplementedError

    def settle(self) -> None:
        self._settling.start()
        self.disarm()

    def disarm(self) -> None:
        self._is_armed = False
        self._arming.stop()
        self._draining.stop()
        if self.isVisible() and (self._is_routine or self.isActiveWindow()):
            self._arming.start()
        self._update_buttons()

    def _arm(self) -> None:
        self._is_armed = True
        self._update_buttons()

    def _update_buttons(self) -> None:
        is_settled = self.isVisible() and not self._settling.isActive()
        for button, is_usable in self.usable_buttons(self._is_armed).items():
            if not (is_settled and is_usable) and self.window().focusWidget() is button:
                # Left to Qt, the focus would go to a neighbour, and the next key with it.
                self.setFocus()
            button.setEnabled(is_settled and is_usable)

    def event(self, event: QEvent) -> bool:
        match event.type():
            case QEvent.Type.Show:
                self.settle()
            case QEvent.Type.WindowActivate | QEvent.Type.WindowDeactivate if not self._is_routine:
                self.disarm()
        return super().event(event)
