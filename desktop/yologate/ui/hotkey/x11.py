"""The hotkey on X11: a grab on the root window, through a connection of its own."""

from contextlib import closing
from typing import Any

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.ui.hotkey.listener import HeldError, SocketListener

_MASKS = {"Shift": 1, "Ctrl": 4, "Alt": 8, "Meta": 64}
# A grab names its modifiers exactly, and Caps Lock (2) and Num Lock (16) count among them.
_LOCKS = (0, 2, 16, 18)


class X11Listener(SocketListener):
    def _listen(self) -> None:
        from Xlib import X
        from Xlib.display import Display

        with closing(Display()) as display:
            code = self._grab(display, None)
            released_at = None
            try:
                while True:
                    if not display.pending_events():
                        self._wait_for(display.fileno())
                        continue
                    event = display.next_event()
                    # A held key repeats as a release and a press at the same time.
                    if event.type == X.KeyRelease:
                        released_at = event.time
                    elif event.type == X.KeyPress and event.detail == code and event.time != released_at:
                        self._press()
                    elif event.type == X.MappingNotify and event.request == X.MappingKeyboard:
                        display.refresh_keyboard_mapping(event)
                        code = self._grab(display, code)
            finally:
                # Closing would free the keys too, but maybe not before someone asks for them.
                display.screen().root.ungrab_key(X.AnyKey, X.AnyModifier)
                display.sync()

    def _grab(self, display: Any, held: int | None) -> int:
        """Returns the key's code, which changes with the layout. A layout without that key keeps the `held` one."""
        from Xlib import XK, X
        from Xlib.error import CatchError

        code: int | None = display.keysym_to_keycode(XK.string_to_keysym(self.combination.key.keysym)) or held
        if code is None:
            raise YologateError(tr("This keyboard has no {key} key.", key=self.combination.key.name))
        if code != held:
            root, refusal = display.screen().root, CatchError()
            mask = sum(_MASKS[name] for name in self.combination.modifiers)
            root.ungrab_key(X.AnyKey, X.AnyModifier)
            for locks in _LOCKS:
                root.grab_key(code, mask | locks, False, X.GrabModeAsync, X.GrabModeAsync, onerror=refusal)
            display.sync()
            if refusal.get_error():
                raise HeldError(self.combination)
            self._taken()
        return code
