"""Desktop notifications. A click on one opens something, and never allows anything."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, QSocketNotifier, Signal

from yologate.frontends.qt.icons import TrayState, icon_file
from yologate.platform.desktop_services import connect_notifications
from yologate.text.formatting import one_line

if TYPE_CHECKING:
    from yologate.platform.dbus_notifications import DBusNotifications


class Notification(NamedTuple):
    # A later notification on the same topic replaces this one.
    topic: str
    title: str
    text: str
    state: TrayState
    clicked: Callable[[], None]


class Notifier(QObject):
    """Uses the desktop's notification service if there is one, which needs no tray and can withdraw a notification."""

    # With a Notification that no service could show.
    undelivered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._service: DBusNotifications | None = None
        self._is_closed = False

    def show(self, note: Notification) -> None:
        def failed() -> None:
            self.undelivered.emit(note)

        if self._is_closed:
            return
        note = note._replace(title=one_line(note.title, 120), text=one_line(note.text, 400))
        if self._service is None and (service := connect_notifications()):
            self._service, self._readable = service, QSocketNotifier(service.descriptor, QSocketNotifier.Type.Read)
            self._readable.activated.connect(lambda: self._call(lambda it: it.read()))
        self._call(lambda it: it.show(note.topic, icon_file(note.state), note.title, note.text, note.clicked, failed))
        if self._service is None:
            failed()

    def withdraw(self, topic: str) -> None:
        self._call(lambda it: it.withdraw(topic))

    def close(self) -> None:
        self._is_closed = True
        self._disconnect()

    def _disconnect(self) -> None:
        if self._service:
            self._readable.setEnabled(False)
            self._service.close()
            self._service = None

    def _call(self, call: "Callable[[DBusNotifications], None]") -> None:
        try:
            if self._service:
                call(self._service)
        except OSError:
            self._disconnect()
