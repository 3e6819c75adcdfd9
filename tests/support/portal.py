"""A stand-in for xdg-desktop-portal's GlobalShortcuts, on a test's own session bus, as its interface files specify."""

import contextlib
import socket
import threading

from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_error, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection

ROOT = "/org/freedesktop/portal/desktop"
SHORTCUTS = "org.freedesktop.portal.GlobalShortcuts"
SIGNATURES = {
    ("org.freedesktop.host.portal.Registry", "Register"): "sa{sv}",
    ("org.freedesktop.DBus.Properties", "Get"): "ss",
    (SHORTCUTS, "CreateSession"): "a{sv}",
    (SHORTCUTS, "BindShortcuts"): "oa(sa{sv})sa{sv}",
}


class Portal:
    """`outcome` is the user's answer to binding (0 yes, 1 no, None never), and `keys` what they pick."""

    def __init__(self, address, outcome=0, keys="Press Ctrl+Alt+Shift+S", lacking=""):
        self.outcome, self.keys, self.lacking = outcome, keys, lacking
        self.calls = []
        self.shortcuts = []
        self._bus = open_dbus_connection(address)
        self._bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.portal.Desktop"))
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._bus.sock.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._bus.close()

    def activate(self):
        self._signal(ROOT, SHORTCUTS, "Activated", "osta{sv}", self.session, self.shortcuts[0][0], 0, {})
        self._signal(ROOT, SHORTCUTS, "Deactivated", "osta{sv}", self.session, self.shortcuts[0][0], 0, {})

    def change_keys(self, keys):
        self.keys = keys
        self._signal(ROOT, SHORTCUTS, "ShortcutsChanged", "oa(sa{sv})", self.session, self._bound())

    def close_session(self):
        self._signal(self.session, "org.freedesktop.portal.Session", "Closed", "a{sv}", {})

    def _bound(self):
        return [
            (id, {"description": details["description"], "trigger_description": ("s", self.keys)})
            for id, details in self.shortcuts
        ]

    def _signal(self, path, interface, name, signature, *body):
        signal = new_signal(DBusAddress(path, interface=interface), name, signature, body)
        signal.header.fields[HeaderFields.destination] = self._client
        self._bus.send(signal)

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                if (message := self._bus.receive()).header.message_type == MessageType.method_call:
                    self._answer(message)

    def _answer(self, call):
        fields = call.header.fields
        interface, method = fields[HeaderFields.interface], fields[HeaderFields.member]
        self.calls.append(method)
        self._client = fields[HeaderFields.sender]
        is_lacking = self.lacking in (interface, call.body[0])
        if is_lacking or SIGNATURES.get((interface, method)) != fields[HeaderFields.signature]:
            self._bus.send(new_error(call, "org.freedesktop.DBus.Error.UnknownMethod"))
        elif method == "Register":
            self._bus.send(new_method_return(call))
        elif method == "Get":
            self._bus.send(new_method_return(call, "v", (("u", 1),)))
        else:
            self._answer_request(call, method)

    def _answer_request(self, call, method):
        sender, options = self._client[1:].replace(".", "_"), call.body[-1]
        request = f"{ROOT}/request/{sender}/{options['handle_token'][1]}"
        self._bus.send(new_method_return(call, "o", (request,)))
        if method == "CreateSession":
            self.session = f"{ROOT}/session/{sender}/{options['session_handle_token'][1]}"
            # An object path, but specified as a string.
            response = 0, {"session_handle": ("s", self.session)}
        else:
            self.shortcuts = call.body[1]
            outcome = self.outcome if call.body[0] == self.session else 2
            response = outcome, {} if outcome else {"shortcuts": ("a(sa{sv})", self._bound())}
        if response[0] is not None:
            self._signal(request, "org.freedesktop.portal.Request", "Response", "ua{sv}", *response)
