"""The few calls of libxcb that a hotkey needs. Qt has loaded it already; python-xlib would add a tenth to a start."""

import ctypes
import struct
from ctypes import POINTER, byref, c_int, c_uint8, c_uint32, c_void_p
from typing import NamedTuple

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

KEY_PRESS, KEY_RELEASE, MAPPING_NOTIFY = 2, 3, 34

_ANY_KEY, _ANY_MODIFIER, _ASYNCHRONOUS = 0, 0x8000, 1


class XcbEvent(NamedTuple):
    kind: int
    # Of a key's event.
    code: int
    time: int


class _Screens(ctypes.Structure):
    # A screen begins with its root window.
    _fields_ = (("root", POINTER(c_uint32)), ("left", c_int), ("index", c_int))


class XcbConnection:
    def __init__(self) -> None:
        self._xcb = xcb = ctypes.CDLL("libxcb.so.1")
        self._keys = keys = ctypes.CDLL("libxcb-keysyms.so.1")
        self._free = ctypes.CDLL(None).free
        for function in (xcb.xcb_connect, xcb.xcb_get_setup, xcb.xcb_poll_for_event, xcb.xcb_request_check):
            function.restype = c_void_p
        xcb.xcb_setup_roots_iterator.restype = _Screens
        keys.xcb_key_symbols_alloc.restype = c_void_p
        keys.xcb_key_symbols_get_keycode.restype = POINTER(c_uint8)
        screen = c_int()
        self._handle = c_void_p(xcb.xcb_connect(None, byref(screen)))
        self._require_server()
        screens = xcb.xcb_setup_roots_iterator(c_void_p(xcb.xcb_get_setup(self._handle)))
        for _ in range(screen.value):
            xcb.xcb_screen_next(byref(screens))
        self._root = c_uint32(screens.root[0])
        self.descriptor: int = xcb.xcb_get_file_descriptor(self._handle)

    def _require_server(self) -> None:
        if self._xcb.xcb_connection_has_error(self._handle):
            raise YologateError(tr("There is no display."))

    def code_of(self, keysym: str) -> int | None:
        """In the layout of this moment."""
        symbol = ctypes.CDLL("libxkbcommon.so.0").xkb_keysym_from_name(keysym.encode(), 0)
        layout = c_void_p(self._keys.xcb_key_symbols_alloc(self._handle))
        codes = self._keys.xcb_key_symbols_get_keycode(layout, symbol)
        code: int | None = codes[0] if codes else None
        self._free(codes)
        self._keys.xcb_key_symbols_free(layout)
        return code

    def _has_worked(self, request: int) -> bool:
        error = c_void_p(self._xcb.xcb_request_check(self._handle, request))
        self._free(error)
        return not error

    def grab(self, code: int, modifiers: int) -> bool:
        """False if someone else has these keys."""
        how = self._handle, 0, self._root, modifiers, code, _ASYNCHRONOUS, _ASYNCHRONOUS
        return self._has_worked(self._xcb.xcb_grab_key_checked(*how))

    def ungrab_all(self) -> None:
        self._has_worked(self._xcb.xcb_ungrab_key_checked(self._handle, _ANY_KEY, self._root, _ANY_MODIFIER))

    def next_event(self) -> XcbEvent | None:
        """Never waits."""
        if not (event := c_void_p(self._xcb.xcb_poll_for_event(self._handle))):
            self._require_server()
            return None
        kind, code, time = struct.unpack("BBxxI", ctypes.string_at(event, 8))
        self._free(event)
        return XcbEvent(kind & 0x7F, code, time)

    def close(self) -> None:
        # Closing would free the keys too, but maybe not before someone asks for them.
        self.ungrab_all()
        self._xcb.xcb_disconnect(self._handle)
