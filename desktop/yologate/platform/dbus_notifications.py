"""A client of org.freedesktop.Notifications, the notification service of Linux desktops."""

import contextlib
import html
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from jeepney import DBusAddress, HeaderFields, MatchRule, MessageType, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection

from yologate.text.translation import tr

_NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)


class _Entry(NamedTuple):
    topic: str
    clicked: Callable[[], object]
    failed: Callable[[], object]


class DBusNotifications:
    """Never waits for the service: call `read` when `descriptor` is readable. Raises OSError once the bus is gone."""

    def __init__(self) -> None:
        self._bus = open_dbus_connection()
        self._bus.send(message_bus.AddMatch(MatchRule(type="signal", sender=_NAME, interface=_NAME)))
        self.descriptor: int = self._bus.sock.fileno()
        self._wanted: dict[str, _Entry] = {}
        # By the serial number of the call, and then by the id that the service gave.
        self._sent: dict[int, _Entry] = {}
        self._shown: dict[int, _Entry] = {}

    def show(
        self, topic: str, icon: Path, title: str, text: str, clicked: Callable[[], object], failed: Callable[[], object]
    ) -> None:
        self.withdraw(topic)
        # The service reads markup in the text, and none in the title.
        content = (icon.as_uri(), title, html.escape(text, quote=False), ["default", tr("Open")])
        serial = next(self._bus.outgoing_serial)
        self._bus.send(new_method_call(_SERVICE, "Notify", "susssasa{sv}i", ("Yologate", 0, *content, {}, -1)), serial)
        self._wanted[topic] = self._sent[serial] = _Entry(topic, clicked, failed)

    def withdraw(self, topic: str) -> None:
        self._wanted.pop(topic, None)
        self._close_unwanted()

    def read(self) -> None:
        with contextlib.suppress(TimeoutError):
            while True:
                self._on_message(self._bus.receive(timeout=0))

    def close(self) -> None:
        """Nobody would get a click any more, so what is still on the screen goes too."""
        self._wanted.clear()
        with self._bus, contextlib.suppress(OSError):
            self._close_unwanted()

    def _close_unwanted(self) -> None:
        for id in [id for id, entry in self._shown.items() if self._wanted.get(entry.topic) is not entry]:
            del self._shown[id]
            self._bus.send(new_method_call(_SERVICE, "CloseNotification", "u", (id,)))

    def _on_message(self, message: Any) -> None:
        signal = message.header.fields.get(HeaderFields.member)
        if entry := self._sent.pop(message.header.fields.get(HeaderFields.reply_serial), None):
            if message.header.message_type == MessageType.method_return:
                self._shown[message.body[0]] = entry
                self._close_unwanted()
            elif self._wanted.pop(entry.topic, None):
                entry.failed()
        elif signal == "ActionInvoked" and (entry := self._shown.get(message.body[0])):
            entry.clicked()
        elif signal == "NotificationClosed" and (entry := self._shown.pop(message.body[0], None)):
            del self._wanted[entry.topic]
