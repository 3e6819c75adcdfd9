"""The accessibility bus. Calls go out together, since a window has hundreds of controls."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from jeepney import DBusAddress, HeaderFields, MessageType, Properties, new_method_call
from jeepney.bus import get_bus
from jeepney.io.blocking import DBusConnection, DBusConnectionBase, open_dbus_connection, prep_socket

from yologate.features.desktop.screen import ANSWER_SECONDS, not_answering

# A bus allows a connection 128 unanswered calls unless it is told otherwise.
_AT_ONCE = 100
ROOT = "/org/a11y/atspi/accessible/root"


class AtspiNode(NamedTuple):
    owner: str
    path: str

    @property
    def application(self) -> "AtspiNode":
        return AtspiNode(self.owner, ROOT)

    def _address(self, interface: str) -> DBusAddress:
        return DBusAddress(self.path, self.owner, f"org.a11y.atspi.{interface}")

    def call(self, interface: str, method: str, signature: str | None = None, *arguments: object) -> Any:
        return new_method_call(self._address(interface), method, signature, arguments)

    def get(self, interface: str, name: str) -> Any:
        return Properties(self._address(interface)).get(name)


class _PeerConnection(DBusConnection):  # type: ignore[misc]
    """Straight to an application, where there is no bus to say Hello to."""

    def __init__(self, address: str) -> None:
        DBusConnectionBase.__init__(self, prep_socket(get_bus(address)))


class AtspiBus:
    def __init__(self, address: str = "SESSION", is_peer: bool = False) -> None:
        self._connection = _PeerConnection(address) if is_peer else open_dbus_connection(address)

    def close(self) -> None:
        self._connection.close()

    def ask_all(self, calls: Sequence[Any], seconds: float = ANSWER_SECONDS) -> list[Any]:
        """Each call's first result, or None for an error, as from a control that has just gone."""
        results: list[Any] = [None] * len(calls)
        for start in range(0, len(calls), _AT_ONCE):
            waiting = {}
            for at in range(start, min(start + _AT_ONCE, len(calls))):
                waiting[serial := next(self._connection.outgoing_serial)] = at
                self._connection.send(calls[at], serial)
            while waiting:
                try:
                    reply = self._connection.receive(timeout=seconds)
                except TimeoutError:
                    raise not_answering() from None
                place = waiting.pop(reply.header.fields.get(HeaderFields.reply_serial), None)
                if place is not None and reply.header.message_type == MessageType.method_return and reply.body:
                    is_variant = reply.header.fields[HeaderFields.signature] == "v"
                    results[place] = reply.body[0][1] if is_variant else reply.body[0]
        return results

    def ask(self, call: Any) -> Any:
        return self.ask_all([call])[0]


def open_accessibility_bus(switch_on: bool) -> tuple[AtspiBus | None, bool]:
    """None where the desktop has none. Also whether applications have only now been told to describe themselves."""
    launcher = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
    status = Properties(launcher.with_interface("org.a11y.Status"))
    try:
        session = AtspiBus()
        try:
            address, is_on = session.ask_all([new_method_call(launcher, "GetAddress"), status.get("IsEnabled")])
            if is_new := bool(address and switch_on and not is_on):
                session.ask(status.set("IsEnabled", "b", True))
        finally:
            session.close()
        return (AtspiBus(address) if address else None), is_new
    except (KeyError, OSError):
        return None, False
