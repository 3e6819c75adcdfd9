"""Parses and validates a hotkey as the settings write it, such as "Ctrl+Alt+Shift+S"."""

import sys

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
