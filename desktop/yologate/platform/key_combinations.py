"""Keys pressed together, such as "Ctrl+Alt+Shift+S", and each platform's names for them."""

import string
from typing import NamedTuple


class Key(NamedTuple):
    # As Qt writes it.
    name: str
    keysym: str
    virtual_key: int
    # What follows kVK_ in Carbon; empty where a Mac has no such key.
    carbon: str


class KeyCombination(NamedTuple):
    # In the order of MODIFIERS.
    modifiers: tuple[str, ...]
    key: Key

    def __str__(self) -> str:
        return "+".join((*self.modifiers, self.key.name))


MODIFIERS = ("Meta", "Ctrl", "Alt", "Shift")
FUNCTION_KEYS = [Key(f"F{number}", f"F{number}", 0x6F + number, f"F{number}") for number in range(1, 21)]
PAUSE = Key("Pause", "Pause", 0x13, "")
KEYS = {
    key.name.lower(): key
    for key in (
        *(Key(sign, sign.lower(), ord(sign), f"ANSI_{sign}") for sign in string.ascii_uppercase + string.digits),
        *FUNCTION_KEYS,
        PAUSE,
        Key("Backspace", "BackSpace", 0x08, "Delete"),
        Key("Tab", "Tab", 0x09, "Tab"),
        Key("Return", "Return", 0x0D, "Return"),
        Key("Esc", "Escape", 0x1B, "Escape"),
        Key("Space", "space", 0x20, "Space"),
        Key("PgUp", "Prior", 0x21, "PageUp"),
        Key("PgDown", "Next", 0x22, "PageDown"),
        Key("End", "End", 0x23, "End"),
        Key("Home", "Home", 0x24, "Home"),
        Key("Left", "Left", 0x25, "LeftArrow"),
        Key("Up", "Up", 0x26, "UpArrow"),
        Key("Right", "Right", 0x27, "RightArrow"),
        Key("Down", "Down", 0x28, "DownArrow"),
        Key("Ins", "Insert", 0x2D, ""),
        Key("Del", "Delete", 0x2E, "ForwardDelete"),
        Key(";", "semicolon", 0xBA, "ANSI_Semicolon"),
        Key("=", "equal", 0xBB, "ANSI_Equal"),
        Key(",", "comma", 0xBC, "ANSI_Comma"),
        Key("-", "minus", 0xBD, "ANSI_Minus"),
        Key(".", "period", 0xBE, "ANSI_Period"),
        Key("/", "slash", 0xBF, "ANSI_Slash"),
        Key("`", "grave", 0xC0, "ANSI_Grave"),
        Key("[", "bracketleft", 0xDB, "ANSI_LeftBracket"),
        Key("\\", "backslash", 0xDC, "ANSI_Backslash"),
        Key("]", "bracketright", 0xDD, "ANSI_RightBracket"),
        Key("'", "apostrophe", 0xDE, "ANSI_Quote"),
    )
}
_SPELLINGS = {
    "control": "ctrl",
    "option": "alt",
    "super": "meta",
    "win": "meta",
    "cmd": "meta",
    "escape": "esc",
    "enter": "return",
    "insert": "ins",
    "delete": "del",
    "pageup": "pgup",
    "pagedown": "pgdown",
}


def read_combination(text: str) -> KeyCombination | None:
    *held, last = (_SPELLINGS.get(word, word) for word in map(str.strip, text.lower().split("+")))
    modifiers = tuple(name for name in MODIFIERS if name.lower() in held)
    return KeyCombination(modifiers, KEYS[last]) if last in KEYS and len(modifiers) == len(held) else None
