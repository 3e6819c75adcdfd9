"""The hotkey on X11: a grab on the root window, through a connection of its own."""

from contextlib import closing

from yologate.platform.hotkey.listener import HeldError, SocketListener
from yologate.platform.hotkey.xcb import KEY_PRESS, KEY_RELEASE, MAPPING_NOTIFY, XcbConnection
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_MASKS = {"Shift": 1, "Ctrl": 4, "Alt": 8, "Meta": 64}
# A grab names its modifiers exactly, and Caps Lock (2) and Num Lock (16) count among them.
_LOCKS = (0, 2, 16, 18)


class X11Listener(SocketListener):
    def _listen(self) -> None:
        with closing(XcbConnection()) as server:
            code, released_at = self._grab(server, None), None
            while True:
                if not (event := server.next_event()):
                    self._wait_for(server.descriptor)
                # A held key repeats as a release and a press at the same time.
                elif event.kind == KEY_RELEASE:
                    released_at = event.time
                elif event.kind == KEY_PRESS and event.code == code and event.time != released_at:
                    self._press()
                elif event.kind == MAPPING_NOTIFY:
                    code = self._grab(server, code)

    def _grab(self, server: XcbConnection, held: int | None) -> int:
        """Returns the key's code, which changes with the layout. A layout without that key keeps the `held` one."""
        code = server.code_of(self.combination.key.keysym) or held
        if code is None:
            raise YologateError(tr("This keyboard has no {key} key.", key=self.combination.key.name))
        if code != held:
            mask = sum(_MASKS[name] for name in self.combination.modifiers)
            server.ungrab_all()
            if not all(server.grab(code, mask | locks) for locks in _LOCKS):
                raise HeldError(self.combination)
            self._taken()
        return code
