"""The confirmation dialog: one request at a time, the oldest first."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QDialog

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.request_view import RequestView
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.tray_status import TrayStatus, is_in_yolo
from yologate.frontends.qt.widgets.basic import label
from yologate.frontends.qt.widgets.layout import down, lay
from yologate.protocol.commands import Answer
from yologate.protocol.events import Ask
from yologate.text.translation import tr

WIDTH = 660


class RequestDialog(QDialog):
    def __init__(self, ask: Ask, is_yolo: Callable[[], bool] = bool) -> None:
        super().__init__(None, Qt.WindowType.Window | Qt.WindowType.WindowStaysOnTopHint)
        self.setWindowTitle(tr("Yologate needs your answer"))
        self.view = RequestView(ask, "dialog", is_yolo)
        # On Wayland a window may get no frame, and the card's outline is all that sets it off.
        if QApplication.platformName() != "wayland":
            styled(self.view, kind="", tone="")
        self.waiting = label("", "badge", "accent")
        self.view.heading_row.addWidget(self.waiting, alignment=Qt.AlignmentFlag.AlignTop)
        lay(self, down(self.view), 6, 6)
        for call in self.view.calls:
            # Once the layouts have taken in the details.
            call.fold.clicked.connect(lambda: QTimer.singleShot(20, self, self._grow))
        self.setAccessibleDescription(self.view.accessibleName())
        # Keys meant for another window land where they do nothing.
        self.view.setFocus()

    def set_waiting(self, count: int) -> None:
        self.waiting.setText(tr("{count} more waiting", count=count))
        self.waiting.setVisible(count > 0)

    def present(self) -> None:
        if not self.isVisible():
            self.ensurePolished()
            self.resize(min(WIDTH, self.screen().availableSize().width()), 1)
            self._grow()
        self.showNormal()
        self.raise_()
        self.activateWindow()
        QApplication.alert(self)

    def _grow(self) -> None:
        tallest = self.screen().availableSize().height() * 9 // 10
        self.resize(self.width(), max(self.height(), min(self.heightForWidth(self.width()), tallest)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # QDialog would hand Enter to a default button. A held Esc must not refuse the next request too.
        if event.key() == Qt.Key.Key_Escape and not event.isAutoRepeat():
            self.view.answer_no()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.view.answer_no()


class DialogQueue(QObject):
    def __init__(self, bridge: RuntimeBridge, status: TrayStatus) -> None:
        super().__init__()
        self.dialog: RequestDialog | None = None
        self._bridge = bridge
        self._status = status
        # Answered here, but not yet confirmed by the runtime.
        self._sent: set[str] = set()
        status.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self._sent &= self._status.pending.keys()
        asks = {id: ask for id, ask in self._status.pending.items() if not ask.routine and id not in self._sent}
        if self.dialog and asks.get(self.dialog.view.ask.id) != self.dialog.view.ask:
            self.dismiss()
        is_new = self.dialog is None
        if asks:
            self.dialog = self.dialog or self._build(next(iter(asks.values())))
            self.dialog.set_waiting(len(asks) - 1)
            if is_new:
                self.dialog.present()

    def _build(self, ask: Ask) -> RequestDialog:
        dialog = RequestDialog(ask, lambda: is_in_yolo(self._status.conversations, ask.conversation))
        dialog.view.share_ticks(self._bridge)
        # Queued, since the answer ends the dialog that is still handling the click.
        dialog.view.answered.connect(self._send, Qt.ConnectionType.QueuedConnection)
        return dialog

    def _send(self, answer: Answer) -> None:
        def ask_again(message: str) -> None:
            self._sent.discard(answer.id)
            self._follow()
            self._bridge.failed.emit(message)

        self._sent.add(answer.id)
        self._bridge.send(answer, otherwise=ask_again)
        self._follow()

    def dismiss(self) -> None:
        """Takes the dialog away with no answer."""
        if self.dialog:
            self.dialog.hide()
            self.dialog.deleteLater()
            self.dialog = None
