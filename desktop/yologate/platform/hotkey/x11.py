"""The hotkey on X11: a grab on the root window, through a connection of its own."""

from contextlib import closing

from Xlib import XK, X
from Xlib.display import Display
from Xlib.error import CatchError, ConnectionClosedError, DisplayNameError

from yologate.platform.hotkey.listener import HeldError, SocketListener
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_MASKS = {"Shift": X.ShiftMask, "Ctrl": X.ControlMask, "Alt": X.Mod1Mask, "Meta": X.Mod4Mask}
# A grab names its modifiers exactly, and Caps Lock and Num Lock (Mod2) count among them.
_LOCKS = (0, X.LockMask, X.Mod2Mask, X.LockMask | X.Mod2Mask)


class X11Listener(SocketListener):
    def _listen(self) -> None:
        try:
            with closing(Display()) as display:
                try:
                    self._read_events(display)
                finally:
                    # Closing would free the keys too, but maybe not before someone asks for them.
                    display.screen().root.ungrab_key(X.AnyKey, X.AnyModifier)
                    display.sync()
        except (DisplayNameError, ConnectionClosedError) as error:
            raise YologateError(tr("There is no display.")) from error

    def _read_events(self, display: Display) -> None:
        code, released_at = self._grab(display, None), None
        while True:
            while not display.pending_events():
                self._wait_for(display.fileno())
            event = display.next_event()
            # A held key repeats as a release and a press at the same time.
            if event.type == X.KeyRelease:
                released_at = event.time
            elif event.type == X.KeyPress and event.detail == code and event.time != released_at:
                self._press()
            elif event.type == X.MappingNotify and event.request == X.MappingKeyboard:
                display.refresh_keyboard_mapping(event)
                code = self._grab(display, code)

    def _grab(self, display: Display, held: int | None) -> int:
        """Returns the key's code, which changes with the layout. A layout without that key keeps the `held` one."""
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
