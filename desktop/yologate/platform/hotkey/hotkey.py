"""Parses the hotkey in the settings, such as "Ctrl+Alt+Shift+S", and registers it with this platform's listener."""

import sys
from collections.abc import Callable

from yologate.platform.desktop_session import is_wayland
from yologate.platform.hotkey.listener import HotkeyListener, HotkeyState
from yologate.platform.key_combinations import FUNCTION_KEYS, PAUSE, KeyCombination, read_combination
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def parse_hotkey(text: str) -> KeyCombination:
    if not (combination := read_combination(text)):
        raise YologateError(tr("“{text}” is not a hotkey such as Ctrl+Alt+Shift+S.", text=one_line(text, 60)))
    modifiers, key = combination
    if set(modifiers) <= {"Shift"} and key not in (*FUNCTION_KEYS, PAUSE):
        raise YologateError(tr("A hotkey needs Ctrl, Alt or Meta, or it would get in the way of typing."))
    # These can be grabbed with no error, and then never arrive.
    if sys.platform == "linux" and modifiers == ("Ctrl", "Alt") and key in FUNCTION_KEYS[:12]:
        raise YologateError(tr("{keys} cannot be a hotkey: Linux uses it to switch consoles.", keys=combination))
    return combination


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
