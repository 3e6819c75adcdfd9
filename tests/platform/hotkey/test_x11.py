import threading

import pytest

from yologate.platform.key_combinations import KEYS as ALL_KEYS

KEYS = "Ctrl+Alt+Shift+S"


@pytest.mark.parametrize("locks", [[], ["Caps_Lock"], ["Num_Lock"], ["Caps_Lock", "Num_Lock"]])
def test_a_press_is_heard_on_a_thread_of_its_own_whatever_the_locks(take, desktop, locks):
    taken = take(KEYS)
    assert taken.state().keys == KEYS
    desktop.press(*locks, "ctrl+alt+shift+s", *locks)
    assert taken.press() is not threading.main_thread()


def test_keys_that_another_program_holds_are_reported_and_can_be_had_later(take, desktop):
    other = take(KEYS)
    assert other.state().keys
    ours = take(KEYS)
    assert ours.state() == ("", f"Another program uses {KEYS}.", True)
    other.hotkey.take("Ctrl+F9")
    assert other.state().keys == "Ctrl+F9"
    ours.hotkey.take(KEYS)
    assert ours.state().keys == KEYS
    desktop.press("ctrl+alt+shift+s")
    assert ours.press()
    assert other.presses.empty()


def test_the_hotkey_follows_its_key_when_the_layout_changes(take, desktop):
    taken = take(KEYS)
    assert taken.state().keys
    display = desktop.display
    codes = [display.keysym_to_keycode(ord(letter)) for letter in "so"]
    letters = [list(display.get_keyboard_mapping(code, 1)[0]) for code in codes]

    def lay_out(letters):
        for code, keysyms in zip(codes, letters, strict=True):
            display.change_keyboard_mapping(code, [keysyms])
        display.sync()

    # The server changes to xdotool's own keyboard at its first key, which would undo a layout set before.
    desktop.press("shift")
    lay_out(letters[::-1])
    try:
        assert taken.state().keys == KEYS
        desktop.press(f"ctrl+alt+shift+{codes[1]}")
        assert taken.press()
    finally:
        lay_out(letters)


def test_a_failure_to_go_safe_is_reported_and_the_next_press_tries_again(take, desktop):
    errors = [OSError("disk full")]

    def fail():
        if errors:
            raise errors.pop()

    taken = take(KEYS, fail)
    assert taken.state().keys
    desktop.press("ctrl+alt+shift+s", "ctrl+alt+shift+s")
    assert [taken.state().cause, taken.state().keys] == ["disk full", KEYS]


def test_no_hotkey_is_no_problem_but_a_wrong_one_is(take):
    assert take("").state() == ("", "", False)
    assert "is not a hotkey" in take("Ctrl+Banana").state().cause


def test_every_key_can_be_taken_and_is_heard(take, desktop):
    taken = take("")
    taken.state()
    for key in (it for it in ALL_KEYS.values() if not it.name.startswith("F") or len(it.name) == 1):
        taken.hotkey.take(f"Meta+Ctrl+Shift+{key.name}")
        assert taken.state().keys
        desktop.press(f"super+ctrl+shift+{key.keysym}")
        assert taken.press()


def test_a_display_that_does_not_answer_is_reported(take, monkeypatch):
    monkeypatch.delenv("DISPLAY")
    assert take(KEYS).state().cause == "There is no display."
