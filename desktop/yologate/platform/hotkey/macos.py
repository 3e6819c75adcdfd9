"""The hotkey on macOS: a Carbon hot key, which the system delivers on the main thread alone."""

import struct

import quickmachotkey
from quickmachotkey import constants

from yologate.platform.hotkey.listener import HeldError, HotkeyListener
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

# As Qt names them, here and in the settings page: Ctrl is the Command key, and Meta the Control key.
_MODIFIERS = {
    "Ctrl": constants.cmdKey,
    "Alt": constants.optionKey,
    "Shift": constants.shiftKey,
    "Meta": constants.controlKey,
}
# The signature that the library's event handler looks for.
_SIGNATURE: int = struct.unpack("@I", b"QMHK")[0]
_ID = 1
# Gets the keys to ourselves, and an error where another program asked for the same.
_EXCLUSIVE = 1
_HOT_KEY_EXISTS = -9878


class MacListener(HotkeyListener):
    _reference: object = None

    def take(self) -> None:
        self._attempt(self._register)

    def _register(self) -> None:
        """The library's decorator drops Carbon's status, so a hotkey that was refused would pass for taken."""
        key = self.combination.key
        if not key.carbon:
            raise YologateError(tr("This keyboard has no {key} key.", key=key.name))
        status, reference = quickmachotkey.RegisterEventHotKey(
            getattr(constants, f"kVK_{key.carbon}"),
            sum(_MODIFIERS[name] for name in self.combination.modifiers),
            (_SIGNATURE, _ID),
            quickmachotkey.GetEventDispatcherTarget(),
            _EXCLUSIVE,
            None,
        )
        if status == _HOT_KEY_EXISTS:
            raise HeldError(self.combination)
        if status:
            raise YologateError(tr("macOS refused {keys} with error {code}.", keys=self.combination, code=status))
        self._reference = reference
        quickmachotkey.hotKeyHandlers[_ID] = self._press
        self._taken()

    def release(self) -> None:
        if self._reference is not None:
            quickmachotkey.UnregisterEventHotKey(self._reference)
