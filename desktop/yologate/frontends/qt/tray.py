"""The tray icon. It draws the runtime's state, and a click on it never changes that."""

import time

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QSystemTrayIcon

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.icons import TrayState, icon
from yologate.frontends.qt.notifications import Notification
from yologate.frontends.qt.tray_menu import TrayMenu, conversation_text, mode_text
from yologate.frontends.qt.tray_status import TrayStatus
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.views.review_display import parked_count
from yologate.platform.desktop_services import TRAY_CLICK_OPENS_MENU
from yologate.text.formatting import one_line
from yologate.text.translation import tr_count

# At log-in the panel may start after us. These are the delays between searches for it.
RETRY_DELAYS_MS = (250, 750, 1000, 2000, 3000, 3000)
TOOLTIP_CONVERSATIONS = 4
# Building the menu costs more than a whole turn, so changes that come close together are drawn once.
MENU_MS = 30


class Tray(QObject):
    clicked = Signal()
    # No tray turned up.
    not_found = Signal()

    def __init__(self, bridge: RuntimeBridge, status: TrayStatus) -> None:
        super().__init__()
        self.menu = TrayMenu(bridge, status)
        self.icon: QSystemTrayIcon | None = None
        self.state: TrayState = "wrong"
        self._status = status
        self._hotkey = ""
        self._problems: list[str] = []
        self._note: Notification | None = None
        self._retry_delays = iter(RETRY_DELAYS_MS)
        self._retry_timer = soon(self, self._find_tray)
        self._next_minute = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._next_minute.timeout.connect(self._draw)
        self._menu_timer = soon(self, self._draw_menu, MENU_MS)
        status.changed.connect(self._draw)
        status.changed.connect(lambda: self.icon or self.is_available())
        self.menu.aboutToShow.connect(self._draw_menu)
        self._draw_menu()
        self._find_tray()

    def is_available(self) -> bool:
        """Whether there is a tray now. If so, the icon is in it as soon as the mode is known."""
        if not QSystemTrayIcon.isSystemTrayAvailable():
            return False
        # Qt picks its kind of tray when the icon is made, so it is not made before there is one.
        if self.icon is None and self._status.is_loaded:
            self.icon = QSystemTrayIcon(icon(self.state), self)
            self.icon.setContextMenu(self.menu)
            self.icon.activated.connect(self._activated)
            self.icon.messageClicked.connect(lambda: self._note and self._note.clicked())
            self._draw()
            self.icon.show()
        return True

    def describe(self, hotkey: str, problems: list[str]) -> None:
        self._hotkey, self._problems = hotkey, problems
        self._draw()

    def show_note(self, note: Notification) -> None:
        self._note = note
        if self.icon:
            self.icon.showMessage(note.title, note.text, icon(note.state))

    def close(self) -> None:
        self._retry_timer.stop()
        self._menu_timer.stop()
        self._next_minute.stop()
        self.menu.hide()
        if self.icon:
            self.icon.hide()

    def _find_tray(self) -> None:
        if self.is_available():
            return
        if pause := next(self._retry_delays, None):
            self._retry_timer.start(pause)
        else:
            self.not_found.emit()

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger and not TRAY_CLICK_OPENS_MENU:
            self.clicked.emit()

    def _draw(self) -> None:
        state = self._state()
        if self.icon:
            if state != self.state:
                self.icon.setIcon(icon(state))
            self.icon.setToolTip(self._tooltip())
        self.state = state
        if not self._menu_timer.isActive():
            self._menu_timer.start()
        left = [it.yolo_until - time.time() for it in self._status.in_yolo() if it.yolo_until]
        if ticks := [seconds % 60 for seconds in left if seconds > 60]:
            self._next_minute.start(int(min(ticks) * 1000) + 50)
        else:
            self._next_minute.stop()

    def _draw_menu(self) -> None:
        self.menu.draw(self._hotkey, self._problems)

    def _state(self) -> TrayState:
        """A lesser problem never hides yolo."""
        status = self._status
        if status.problem or not status.is_loaded:
            return "wrong"
        if status.pending:
            return "waiting-yolo" if status.in_yolo() else "waiting"
        if status.in_yolo():
            return "parked-yolo" if status.parked else "yolo"
        return "wrong" if self._problems else "parked" if status.parked else "safe"

    def _tooltip(self) -> str:
        lines = ["Yologate", mode_text(self._status)]
        if count := len(self._status.pending):
            lines.append(tr_count(count, "{count} request is waiting for you", "{count} requests are waiting for you"))
        lines += [f"• {conversation_text(it)}" for it in self._status.in_yolo()[:TOOLTIP_CONVERSATIONS]]
        if self._status.parked:
            lines.append(parked_count(self._status.parked))
        lines += [one_line(problem, 80) for problem in self._problems]
        # Some panels read markup here and others would show an escape, so none is left to read.
        return "\n".join(lines).translate(str.maketrans("<>", "‹›"))
