import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.platform.hotkey.hotkey import parse_hotkey
from yologate.platform.key_combinations import KEYS, MODIFIERS, KeyCombination
from yologate.protocol.errors import YologateError


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Ctrl+Alt+Shift+S", "Ctrl+Alt+Shift+S"),
        (" shift + CONTROL + s ", "Ctrl+Shift+S"),
        ("Super+Escape", "Meta+Esc"),
        ("Ctrl+Alt+.", "Ctrl+Alt+."),
        ("F9", "F9"),
        ("Pause", "Pause"),
    ],
)
def test_spellings(text, written):
    assert str(parse_hotkey(text)) == written


@pytest.mark.parametrize(
    "text", ["S", "Shift+S", "Space", "Ctrl+", "Ctrl+Alt", "Hyper+S", "Ctrl+S, Ctrl+T", "Ctrl+F99", "Ctrl+Alt+F9"]
)
def test_what_cannot_be_a_hotkey_is_refused(text):
    with pytest.raises(YologateError, match="hotkey"):
        parse_hotkey(text)


@given(st.sets(st.sampled_from(MODIFIERS)), st.sampled_from(list(KEYS.values())))
def test_a_hotkey_reads_back_as_it_is_written(held, key):
    combination = KeyCombination(tuple(name for name in MODIFIERS if name in held | {"Meta"}), key)
    assert parse_hotkey(str(combination)) == combination


@given(st.lists(st.sampled_from([*MODIFIERS, *KEYS]) | st.text(max_size=3), max_size=4).map("+".join))
def test_any_text_is_a_hotkey_or_a_clear_error(text):
    with contextlib.suppress(YologateError):
        assert parse_hotkey(text).key in KEYS.values()


def test_every_key_has_the_name_that_qt_and_x11_give_it(qapp):
    from PySide6.QtGui import QKeySequence
    from Xlib import XK

    for key in KEYS.values():
        written = str(KeyCombination(MODIFIERS, key))
        assert QKeySequence(written).toString() == written
        assert XK.string_to_keysym(key.keysym)
