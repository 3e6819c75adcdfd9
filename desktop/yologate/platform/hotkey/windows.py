"""The hotkey on Windows: RegisterHotKey, on a thread with a message queue of its own."""

import ctypes
import sys
import threading
from ctypes import wintypes

from yologate.platform.hotkey.listener import HeldError, HotkeyListener

assert sys.platform == "win32"

_MODIFIERS = {"Alt": 0x1, "Ctrl": 0x2, "Shift": 0x4, "Meta": 0x8}
_MOD_NOREPEAT = 0x4000
_WM_QUIT = 0x0012
_WM_HOTKEY = 0x0312
_ERROR_HOTKEY_ALREADY_REGISTERED = 1409
_ID = 1
_user32 = ctypes.WinDLL("user32", use_last_error=True)


class WindowsListener(HotkeyListener):
    def take(self) -> None:
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._attempt, args=[self._listen], name="hotkey", daemon=True)
        self._thread.start()

    def release(self) -> None:
        # A thread that has no queue yet misses the message, and sees the flag.
        self._released.set()
        _user32.PostThreadMessageW(self._thread.native_id, _WM_QUIT, wintypes.WPARAM(0), wintypes.LPARAM(0))
        self._thread.join()

    def _listen(self) -> None:
        message = wintypes.MSG()
        # Makes the queue.
        _user32.PeekMessageW(ctypes.byref(message), None, 0, 0, 0)
        modifiers = sum(_MODIFIERS[name] for name in self.combination.modifiers) | _MOD_NOREPEAT
        if not _user32.RegisterHotKey(None, _ID, modifiers, self.combination.key.virtual_key):
            code = ctypes.get_last_error()
            raise HeldError(self.combination) if code == _ERROR_HOTKEY_ALREADY_REGISTERED else ctypes.WinError(code)
        try:
            self._taken()
            while not self._released.is_set() and _user32.GetMessageW(ctypes.byref(message), None, 0, 0) > 0:
                if message.message == _WM_HOTKEY:
                    self._press()
        finally:
            _user32.UnregisterHotKey(None, _ID)
