"""The tray app: joins the tray, the hotkey, the dialog, notifications and the window."""

import contextlib
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSocketNotifier, QTimer, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from yologate.config.settings_file import load_settings
from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.gc_freeze import shorten_collections
from yologate.frontends.qt.icons import TrayState, icon
from yologate.frontends.qt.input_method import reachable_input_method
from yologate.frontends.qt.notifications import Notification, Notifier
from yologate.frontends.qt.quit_dialog import QuitDialog
from yologate.frontends.qt.request_dialog import DialogQueue, RequestDialog
from yologate.frontends.qt.theme import apply_theme
from yologate.frontends.qt.translator import translate_qt
from yologate.frontends.qt.tray import Tray
from yologate.frontends.qt.tray_status import RECOUNT_MS, TrayStatus
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.web.commands import OpenWeb
from yologate.platform.hotkey.hotkey import Hotkey, hotkey_workaround
from yologate.platform.hotkey.listener import HotkeyState
from yologate.protocol.commands import AllSafe, Quit
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Closing, Configured, Event, Parked, Raise, WentSafe
from yologate.protocol.link import Link
from yologate.protocol.settings import Settings
from yologate.text.translation import choose_language, current_language, tr, tr_count

if TYPE_CHECKING:
    from yologate.frontends.qt.window.main_window import MainWindow

# How long Quit waits for a runtime that does not answer.
QUIT_MS = 3000
# How long the menu's "All back to safe" waits for the runtime, before it does without it as the hotkey does.
ALL_SAFE_MS = 250


class TrayApp(QObject):
    finished = Signal()
    _went_safe_directly = Signal()

    def __init__(self, app: QApplication, link: Link, go_safe: Callable[[], None]) -> None:
        super().__init__()
        self.window: MainWindow | None = None
        self.quit_dialog: QuitDialog | None = None
        self._app = app
        self._hotkey_text: str | None = None
        self._hotkey_state = HotkeyState()
        self._language = ""
        self._settings_problem = ""
        self._problems: list[str] = []
        # The routine requests that were pending when last we looked.
        self._seen: set[str] = set()
        self._had_parked, self._last_parked = False, ""
        # Several that are parked at once make one notification.
        self._parking = soon(self, self._tell_of_parking, RECOUNT_MS)
        self._go_safe = go_safe
        self._all_safe_timeout = soon(self, lambda: threading.Thread(target=self._go_safe_directly).start())
        self._hotkey = Hotkey(self._go_safe_directly, lambda it: self._bridge.post(lambda: self._hotkey_changed(it)))
        self._notifier = Notifier()
        self._bridge = RuntimeBridge(link)
        self._status = TrayStatus(self._bridge)
        try:
            self._configure(load_settings())
        except YologateError as error:
            self._settings_problem = str(error)
            self._configure(Settings())
        self.tray = Tray(self._bridge, self._status)
        self._dialogs = DialogQueue(self._bridge, self._status)

        self._bridge.happened.connect(self._on_event)
        self._bridge.failed.connect(self._failed)
        self._status.changed.connect(self._status_changed)
        self._notifier.undelivered.connect(self.tray.show_note)
        self.tray.clicked.connect(self._open_most_urgent)
        self.tray.not_found.connect(lambda: None if self.window else self.open())
        self._went_safe_directly.connect(self._status.check)
        self.tray.menu.aboutToShow.connect(self._status.check)
        self.tray.menu.all_safe_wanted.connect(self._all_safe)
        self.tray.menu.open_wanted.connect(self.open)
        self.tray.menu.request_wanted.connect(self._open_request)
        self.tray.menu.review_wanted.connect(self.open_review)
        self.tray.menu.web_wanted.connect(lambda: self._bridge.send(OpenWeb(), QDesktopServices.openUrl))
        self.tray.menu.quit_wanted.connect(self.quit)

    @property
    def dialog(self) -> RequestDialog | None:
        return self._dialogs.dialog

    def open(self, conversation: str = "") -> None:
        self._made_window().present(conversation)

    def open_review(self) -> None:
        self._notifier.withdraw("parked")
        self._made_window().present_review()

    def _made_window(self) -> "MainWindow":
        if self.window is None:
            # On first use, since a tray that starts at log-in may never need the window.
            from yologate.frontends.qt.window.main_window import MainWindow

            self.window = MainWindow(self._bridge)
            self.window.set_problems(self._problems)
            self.window.installEventFilter(self)
        return self.window

    def quit(self) -> None:
        self._dismiss_quit_dialog()
        if not self._status.background:
            self._quit_now()
            return
        self.quit_dialog = dialog = QuitDialog(self._status.background)
        dialog.accepted.connect(self._quit_now)
        # With no tray, it was the window's closing that asked.
        dialog.rejected.connect(lambda: None if self.tray.is_available() else self.open())
        dialog.show()
        dialog.activateWindow()

    def _dismiss_quit_dialog(self) -> None:
        if self.quit_dialog:
            self.quit_dialog.hide()
            self.quit_dialog.deleteLater()
            self.quit_dialog = None

    def _quit_now(self) -> None:
        self._bridge.send(Quit(), lambda _: self.finished.emit(), lambda _: self.finished.emit())
        QTimer.singleShot(QUIT_MS, self, self.finished.emit)

    def close(self) -> None:
        self._all_safe_timeout.stop()
        self._parking.stop()
        self._bridge.close()
        self._hotkey.release()
        self._notifier.close()
        self._dialogs.dismiss()
        self._dismiss_quit_dialog()
        self.tray.close()
        if self.window:
            self.window.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """With no tray, a closed window would leave the app running unseen and unreachable."""
        if event.type() != QEvent.Type.Close or self.window is None or self.tray.is_available():
            return False
        if not self._status.is_working():
            self.quit()
            return False
        event.ignore()
        self.window.showMinimized()
        self._notify("window", tr("Yologate is still working"), tr("Its window is minimised, not closed."), "safe")
        return True

    def _all_safe(self) -> None:
        self._all_safe_timeout.start(ALL_SAFE_MS)
        self._bridge.send(AllSafe("tray"), lambda _: self._all_safe_timeout.stop())

    def _go_safe_directly(self) -> None:
        """Off the Qt thread, and without the runtime."""
        try:
            self._go_safe()
        finally:
            self._went_safe_directly.emit()

    def _configure(self, settings: Settings) -> None:
        choose_language(settings.language)
        is_stale = bool(self._hotkey_state.cause) and self._language != current_language()
        self._language = current_language()
        # Saving the settings is also the way to try again for keys that were taken.
        if settings.hotkey != self._hotkey_text or self._hotkey_state.is_held or is_stale:
            self._hotkey_text = settings.hotkey
            self._hotkey.take(settings.hotkey)
        translate_qt(self._app)
        apply_theme(self._app, settings.theme)

    def _on_event(self, event: Event) -> None:
        match event:
            case Configured():
                self._settings_problem = ""
                self._configure(event.settings)
                self._show_problems()
            case WentSafe():
                changed = tr_count(event.changed, "{count} conversation left yolo.", "{count} conversations left yolo.")
                text = changed if event.changed else tr("No conversation was in yolo.")
                self._notify("safe", tr("All back in safe mode"), text, "safe")
            case Parked():
                self._last_parked = event.headline
                self._parking.start()
            case Raise():
                self.open(event.conversation)
            case Closing():
                self.finished.emit()

    def _tell_of_parking(self) -> None:
        if not (self.window and self.window.page == "review" and self.window.isActiveWindow()):
            title = tr("Parked: {headline}", headline=self._last_parked)
            text = tr("The task goes on without it. Click to review all that waits for you.")
            self._notifier.show(Notification("parked", title, text, "parked", self.open_review))

    def _status_changed(self) -> None:
        routine = {id: ask for id, ask in self._status.pending.items() if ask.routine}
        for id in self._seen - routine.keys():
            self._notifier.withdraw(id)
        for id, ask in routine.items():
            if id not in self._seen and not (self.window and self.window.is_showing(ask.conversation)):
                text = tr("“{title}” is waiting for your answer.", title=ask.title or ask.conversation)
                self._notify(id, ask.headline, text, "waiting", ask.conversation)
        if self._had_parked and not self._status.parked:
            self._notifier.withdraw("parked")
        self._seen, self._had_parked = set(routine), bool(self._status.parked)
        self._show_problems()

    def _hotkey_changed(self, state: HotkeyState) -> None:
        if not state.cause:
            self._notifier.withdraw("hotkey")
        elif state != self._hotkey_state:
            self._notify("hotkey", tr("The hotkey does not work"), f"{state.cause} {hotkey_workaround()}", "wrong")
        self._hotkey_state = state
        self._show_problems()

    def _show_problems(self) -> None:
        cause = self._hotkey_state.cause
        hotkey = cause and tr("The hotkey does not work. {cause} {remedy}", cause=cause, remedy=hotkey_workaround())
        sources = self._status.problem, self._settings_problem, hotkey, *self._status.troubles.values()
        problems = list(filter(None, sources))
        self.tray.describe(self._hotkey_state.keys, problems)
        if self.window and problems != self._problems:
            self.window.set_problems(problems)
        self._problems = problems

    def _failed(self, message: str) -> None:
        # The window shows it too, but may be behind another.
        if not (self.window and self.window.isActiveWindow()):
            self._notify("failure", tr("That did not work"), message, "wrong")

    def _notify(self, topic: str, title: str, text: str, state: TrayState, conversation: str = "") -> None:
        self._notifier.show(Notification(topic, title, text, state, lambda: self.open(conversation)))

    def _open_request(self, ask: Ask) -> None:
        if self.dialog and not ask.routine:
            self.dialog.present()
        else:
            self.open(ask.conversation)

    def _open_most_urgent(self) -> None:
        if self._status.pending:
            self._open_request(min(self._status.pending.values(), key=lambda ask: ask.routine))
        elif self._status.parked:
            self.open_review()
        else:
            self.open()


@contextlib.contextmanager
def _ending_on_signals(app: QApplication) -> Iterator[None]:
    """Python runs a signal's handler only between its own statements, so the signal has to wake Qt's loop."""
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        waker = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        waker.activated.connect(lambda: reader.recv(64))
        descriptor = signal.set_wakeup_fd(writer.fileno())
        handlers = {
            number: signal.signal(number, lambda *_: QTimer.singleShot(0, app.exit))
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            signal.set_wakeup_fd(descriptor)
            waker.setEnabled(False)


def run_application(link: Link, go_safe: Callable[[], None], hidden: bool, conversation: str) -> int:
    shorten_collections()
    with reachable_input_method():
        app = QApplication(["yologate"])
    app.setApplicationName("Yologate")
    app.setDesktopFileName("yologate")
    app.setWindowIcon(icon("app"))
    app.setQuitOnLastWindowClosed(False)
    with _ending_on_signals(app), contextlib.closing(TrayApp(app, link, go_safe)) as tray_app:
        # Unlike quit(), exit() does not close the dialog, which would refuse a request that can be answered elsewhere.
        tray_app.finished.connect(app.exit)
        if not hidden:
            # Once the icon is up.
            QTimer.singleShot(0, tray_app, lambda: tray_app.open(conversation))
        return app.exec()
