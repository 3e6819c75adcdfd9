"""Key presses through XTEST, for any character, on any layout."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from Xlib import XK, X

from yologate.platform.key_combinations import KeyCombination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_MODIFIERS = {"Shift": XK.XK_Shift_L, "Ctrl": XK.XK_Control_L, "Alt": XK.XK_Alt_L, "Meta": XK.XK_Super_L}
_HELD = X.ShiftMask | X.ControlMask | X.Mod1Mask | X.Mod4Mask
# Set while a layout other than the first is chosen.
_GROUP = 0x6000


def _keysym(character: str) -> int:
    code = ord(character)
    return {"\n": XK.XK_Return, "\t": XK.XK_Tab}.get(character) or (code if code < 0x100 else 0x01000000 | code)


class Keyboard:
    def __init__(self, display: Any) -> None:
        self._display = display

    def _state(self) -> int:
        return int(self._display.screen().root.query_pointer().mask)

    def is_modifier_held(self) -> bool:
        return bool(self._state() & _HELD)

    def _press_and_release(self, codes: Sequence[int]) -> None:
        """The presses and their releases leave together, so nothing can come between them and leave a key down."""
        for code in codes:
            self._display.xtest_fake_input(X.KeyPress, code)
        for code in reversed(codes):
            self._display.xtest_fake_input(X.KeyRelease, code)
        self._display.sync()

    def _codes(self, *keysyms: int) -> list[int]:
        codes = [self._display.keysym_to_keycode(keysym) for keysym in keysyms]
        if not all(codes):
            raise YologateError(tr("This keyboard's layout has no such key."))
        return codes

    def press(self, keys: KeyCombination) -> None:
        modifiers = [_MODIFIERS[name] for name in keys.modifiers]
        self._press_and_release(self._codes(*modifiers, XK.string_to_keysym(keys.key.keysym)))

    @contextlib.contextmanager
    def _without_caps_lock(self) -> Iterator[None]:
        lock = self._codes(XK.XK_Caps_Lock) if self._state() & X.LockMask else []
        self._press_and_release(lock)
        try:
            yield
        finally:
            self._press_and_release(lock)

    def _layout(self) -> tuple[dict[int, list[int]], list[int]]:
        """The keys that give each keysym now, and the key codes that stand for nothing."""
        first, last = self._display.display.info.min_keycode, self._display.display.info.max_keycode
        table = dict(enumerate(self._display.get_keyboard_mapping(first, last - first + 1), first))
        shift = self._codes(XK.XK_Shift_L)
        keys = {row[level]: [*shift * level, code] for level in (1, 0) for code, row in reversed(table.items())}
        return {} if self._state() & _GROUP else keys, [code for code, row in table.items() if not any(row)]

    def type(self, text: str, before_key: Callable[[], None], catch_up: Callable[[], None]) -> None:
        """A character that no key has is mapped to an unused key code until the application has read it."""
        keys, spare = self._layout()
        remapped: dict[int, list[int]] = {}
        used: set[int] = set()
        keysyms = list(map(_keysym, text))
        try:
            with self._without_caps_lock():
                for at, keysym in enumerate(keysyms):
                    if keysym not in keys and keysym not in remapped:
                        if not spare:
                            raise YologateError(tr("This keyboard's layout has no such key."))
                        catch_up()
                        wanted = dict.fromkeys(it for it in keysyms[at : at + 20 * len(spare)] if it not in keys)
                        remapped = {it: [code] for it, code in zip(wanted, spare, strict=False)}
                        for it, (code,) in remapped.items():
                            used.add(code)
                            self._display.change_keyboard_mapping(code, [(it, it)])
                        catch_up()
                    before_key()
                    self._press_and_release(keys.get(keysym) or remapped[keysym])
        finally:
            if used:
                with contextlib.suppress(YologateError):
                    catch_up()
                for code in used:
                    self._display.change_keyboard_mapping(code, [(X.NoSymbol, X.NoSymbol)])
                self._display.sync()
