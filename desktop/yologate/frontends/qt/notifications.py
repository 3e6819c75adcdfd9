"""Desktop notifications. A click on one opens something, and never allows anything."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QSocketNotifier, Signal

from yologate.frontends.qt.icons import TrayState
from yologate.platform.folders import RESOURCES
from yologate.text.formatting import one_line
from yologate.text.translation import tr


class Notification(NamedTuple):
    # A later note on the same topic takes this one's place.
    topic: str
    title: str
    text: str
    state: TrayState
    clicked: Callable[[], None]


class Notifier(QObject):
    """Uses the desktop's notification service on Linux, which needs no tray and can take a notification back."""

    # With a Note that there is no such service for.
    unserved = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._bus: Any = None
        self._wanted: dict[str, Notification] = {}
        # By the serial number of the call, and then by the id that the service gave.
        self._sent: dict[int, Notification] = {}
        self._shown: dict[int, Notification] = {}

    def show(self, note: Notification) -> None:
        import html

        note = note._replace(title=one_line(note.title, 120), text=one_line(note.text, 400))
        self.withdraw(note.topic)
        picture = (RESOURCES / "icons" / f"{note.state}.svg").as_uri()
        # The service reads markup in the text, and none in the title.
        content = (picture, note.title, html.escape(note.text, quote=False), ["default", tr("Open")])
        if serial := self._call("Notify", "susssasa{sv}i", "Yologate", 0, *content, {}, -1):
            self._wanted[note.topic] = self._sent[serial] = note
        else:
            self.unserved.emit(note)

    def withdraw(self, topic: str) -> None:
        self._wanted.pop(topic, None)
        self._close_unwanted()

    def close(self) -> None:
        """Nobody would hear a click any more, so what is still on the screen goes too."""
        self._wanted.clear()
        self._close_unwanted()
        self._disconnect()

    def _close_unwanted(self) -> None:
        for id in [id for id, note in self._shown.items() if self._wanted.get(note.topic) is not note]:
            self._shown.pop(id, None)
            self._call("CloseNotification", "u", id)

    def _call(self, method: str, signature: str, *arguments: object) -> int | None:
        """Does not wait for the reply. None where there is no bus."""
        if sys.platform != "linux":
            return None
        from jeepney import DBusAddress, MatchRule, message_bus, new_method_call
        from jeepney.io.blocking import open_dbus_connection

        name = "org.freedesktop.Notifications"
        service = DBusAddress("/org/freedesktop/Notifications", name, name)
        try:
            if self._bus is None:
                self._bus = open_dbus_connection()
                self._readable = QSocketNotifier(self._bus.sock.fileno(), QSocketNotifier.Type.Read)
                self._readable.activated.connect(self._read)
                self._bus.send(message_bus.AddMatch(MatchRule(type="signal", sender=name, interface=name)))
            serial: int = next(self._bus.outgoing_serial)
            self._bus.send(new_method_call(service, method, signature, arguments), serial)
        except (KeyError, OSError):
            self._disconnect()
            return None
        return serial

    def _disconnect(self) -> None:
        if self._bus:
            self._readable.setEnabled(False)
            self._bus.close()
        self._bus = None
        self._sent.clear()
        self._shown.clear()

    def _read(self) -> None:
        try:
            while self._bus:
                self._hear(self._bus.receive(timeout=0))
        except TimeoutError:
            pass
        except OSError:
            self._disconnect()

    def _hear(self, message: Any) -> None:
        from jeepney import HeaderFields, MessageType

        fields = message.header.fields
        if note := self._sent.pop(fields.get(HeaderFields.reply_serial), None):
            if message.header.message_type == MessageType.method_return:
                self._shown[message.body[0]] = note
                self._close_unwanted()
            elif self._wanted.pop(note.topic, None):
                self.unserved.emit(note)
        elif fields.get(HeaderFields.member) == "ActionInvoked" and (note := self._shown.get(message.body[0])):
            note.clicked()
        elif fields.get(HeaderFields.member) == "NotificationClosed" and (
            note := self._shown.pop(message.body[0], None)
        ):
            del self._wanted[note.topic]
