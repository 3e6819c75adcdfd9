"""Registers the hotkey from the settings, through the listener for this platform."""

import sys
from collections.abc import Callable

from yologate.platform.desktop_session import is_wayland
from yologate.platform.hotkey.keys import parse_hotkey
from yologate.platform.hotkey.listener import HotkeyListener, HotkeyState
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def hotkey_workaround() -> str:
    return tr(
        "You can change or clear the hotkey in Settings, and bind a key to the command “yologate safe” "
        "in your desktop's keyboard settings."
    )


def _platform_listener() -> type[HotkeyListener]:
    """Each needs a library that only its own platform has."""
    if sys.platform == "win32":
        from yologate.platform.hotkey.windows import WindowsListener

        return WindowsListener
    if sys.platform == "darwin":
        from yologate.platform.hotkey.macos import MacListener

        return MacListener
    # A grab through XWayland would work only while an X11 window has the focus.
    if is_wayland():
        from yologate.platform.hotkey.portal import PortalListener

        return PortalListener
    from yologate.platform.hotkey.x11 import X11Listener

    return X11Listener


class Hotkey:
    """`pressed` and `report` are called on another thread, except on macOS."""

    def __init__(self, pressed: Callable[[], None], report: Callable[[HotkeyState], None]) -> None:
        self._pressed = pressed
        self._report = report
        self._listener: HotkeyListener | None = None

    def take(self, text: str) -> None:
        """In place of the keys held before. An empty text means no hotkey."""
        self.release()
        self._listener = self._listener_for(text)
        if self._listener:
            self._listener.take()

    def probe(self, text: str) -> None:
        """Reports, before it returns, whether these keys could be taken."""
        if listener := self._listener_for(text):
            listener.probe()

    def release(self) -> None:
        if self._listener:
            self._listener.release()
            self._listener = None

    def _listener_for(self, text: str) -> HotkeyListener | None:
        try:
            if text.strip():
                return _platform_listener()(parse_hotkey(text), self._pressed, self._report)
            self._report(HotkeyState())
        except YologateError as error:
            self._report(HotkeyState(cause=str(error)))
        return None
