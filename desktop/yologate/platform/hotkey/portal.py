"""The hotkey on Wayland: the GlobalShortcuts portal. The desktop may ask the user, who may pick other keys."""

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from jeepney import DBusAddress, HeaderFields, MatchRule, MessageType, Properties, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection

from yologate.platform.hotkey.listener import HotkeyState, SocketListener
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_NAME = "org.freedesktop.portal.Desktop"
_PORTAL = DBusAddress("/org/freedesktop/portal/desktop", _NAME, "org.freedesktop.portal.GlobalShortcuts")
_REGISTRY = _PORTAL.with_interface("org.freedesktop.host.portal.Registry")
_MODIFIERS = {"Ctrl": "CTRL", "Alt": "ALT", "Shift": "SHIFT", "Meta": "LOGO"}
_PROBE_SECONDS = 5


def _no_portal() -> YologateError:
    return YologateError(tr("This Wayland desktop offers no global shortcuts."))


@contextlib.contextmanager
def _session_bus() -> Iterator[Any]:
    try:
        bus = open_dbus_connection()
    except (KeyError, OSError) as error:
        raise _no_portal() from error
    with bus:
        yield bus


class _PortalGoneError(Exception):
    """The portal stopped, and its sessions with it."""


class PortalListener(SocketListener):
    def probe(self) -> None:
        """Binding could put a question on the screen, so this only looks for the portal."""

        def look() -> None:
            with _session_bus() as bus:
                reply = bus.send_and_get_reply(Properties(_PORTAL).get("version"), timeout=_PROBE_SECONDS)
            if reply.header.message_type == MessageType.error:
                raise _no_portal()
            self._taken()

        self._attempt(look)

    def _listen(self) -> None:
        with _session_bus() as self._bus:
            self._unread: collections.deque[Any] = collections.deque()
            owners = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
            owners.add_arg_condition(0, _NAME)
            for rule in (owners, MatchRule(type="signal", sender=_NAME)):
                self._call(message_bus.AddMatch(rule))
            while True:
                with contextlib.suppress(_PortalGoneError):
                    self._listen_to_session(self._bind())
                self._report(HotkeyState(cause=tr("The desktop's shortcut service has stopped.")))
                self._next(lambda message: _member(message) == "NameOwnerChanged")

    def _bind(self) -> str:
        # Older portals have no registry, and need none.
        self._call(new_method_call(_REGISTRY, "Register", "sa{sv}", ("yologate", {})))
        options = {"handle_token": ("s", "create"), "session_handle_token": ("s", "yologate")}
        session: str = self._request("CreateSession", "a{sv}", options)["session_handle"][1]
        trigger = "+".join((*(_MODIFIERS[name] for name in self.combination.modifiers), self.combination.key.keysym))
        details = {"description": ("s", tr("All back to safe")), "preferred_trigger": ("s", trigger)}
        # Desktops remember keys by the shortcut's id, so other keys need another id.
        shortcut = (f"all-safe-{trigger.replace('+', '-')}", details)
        options = {"handle_token": ("s", "bind")}
        bound = self._request("BindShortcuts", "oa(sa{sv})sa{sv}", session, [shortcut], "", options)
        self._report_keys(bound.get("shortcuts", ("", []))[1])
        return session

    def _listen_to_session(self, session: str) -> None:
        while True:
            message = self._next(_member)
            match _member(message):
                case "Activated" if message.body[0] == session:
                    self._press()
                case "ShortcutsChanged" if message.body[0] == session:
                    self._report_keys(message.body[1])
                case "Closed" if message.header.fields[HeaderFields.path] == session:
                    raise YologateError(tr("The desktop took the shortcut back."))

    def _report_keys(self, shortcuts: list[Any]) -> None:
        keys = shortcuts[0][1].get("trigger_description", ("s", ""))[1] if shortcuts else ""
        if keys:
            self._taken(keys)
        else:
            self._report(HotkeyState(cause=tr("The desktop gave the shortcut no keys.")))

    def _request(self, method: str, signature: str, *arguments: object) -> dict[str, Any]:
        reply = self._call(new_method_call(_PORTAL, method, signature, arguments))
        if reply.header.message_type == MessageType.error:
            raise _no_portal()
        outcome, results = self._next(
            lambda message: _member(message) == "Response" and message.header.fields[HeaderFields.path] == reply.body[0]
        ).body
        if outcome:
            raise YologateError(tr("The desktop did not allow the shortcut."))
        return dict(results)

    def _call(self, call: Any) -> Any:
        """Signals that overtake the reply are kept for `_next`."""
        serial = next(self._bus.outgoing_serial)
        self._bus.send(call, serial)
        while (message := self._receive()).header.fields.get(HeaderFields.reply_serial) != serial:
            self._unread.append(message)
        return message

    def _next(self, is_wanted: Callable[[Any], object]) -> Any:
        while True:
            message = self._unread.popleft() if self._unread else self._receive()
            if _member(message) == "NameOwnerChanged" and message.body[1]:
                if message.body[2]:
                    # Replaced at a stroke: its successor's arrival is still to be heard.
                    message.body = (_NAME, "", message.body[2])
                    self._unread.appendleft(message)
                raise _PortalGoneError
            if is_wanted(message):
                return message

    def _receive(self) -> Any:
        while True:
            with contextlib.suppress(TimeoutError):
                return self._bus.receive(timeout=0)
            self._wait_for(self._bus.sock.fileno())


def _member(message: Any) -> str:
    """A signal's name, or empty for any other message."""
    return message.header.fields[HeaderFields.member] if message.header.message_type == MessageType.signal else ""
