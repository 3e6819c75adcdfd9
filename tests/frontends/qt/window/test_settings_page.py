import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QKeySequenceEdit

from yologate.config.settings_file import load_settings, settings_file
from yologate.frontends.qt.widgets.fields import ChoiceField, NumberField
from yologate.protocol import commands, events

Key, Held = Qt.Key, Qt.KeyboardModifier


@pytest.fixture
def settings(user):
    user.click("Settings")
    user.sees("Containment")
    return user


def test_what_holds_here_is_what_the_runtime_says(settings):
    for check in settings.send(commands.Diagnose()):
        assert check.detail in settings.text()
        assert check.remedy in settings.text()


def test_each_change_is_saved_and_keeps_edits_made_in_the_file(settings):
    settings_file().write_text("undo_megabytes = 7\n")
    settings.qtbot.keyClicks(settings.named("Theme", ChoiceField), "D")
    settings.until(lambda: settings.named("Megabytes", NumberField).value() == 7)
    days = settings.named("Days", NumberField)
    days.setFocus()
    days.selectAll()
    settings.say("90")
    settings.until(lambda: load_settings().undo_days == 90)
    assert (load_settings().theme, load_settings().undo_megabytes) == ("dark", 7)


def test_quick_changes_all_hold(settings):
    theme, tongue = settings.named("Theme", ChoiceField), settings.named("Language", ChoiceField)
    for field, key in ((tongue, Key.Key_Down), (theme, Key.Key_Down), (tongue, Key.Key_Up)):
        settings.qtbot.keyClick(field, key)
    settings.until(lambda: len(settings.events(events.Configured)) == 3)
    assert (load_settings().theme, load_settings().language) == ("light", "system")


def test_a_hotkey_is_recorded_and_a_bare_letter_refused(settings, desktop):
    field = settings.named("Hotkey", QKeySequenceEdit)
    field.setFocus()
    desktop.press("shift+Tab")
    settings.until(settings.named("Language", ChoiceField).hasFocus)
    assert "hotkey such as" not in settings.text()
    field.setFocus()
    settings.press(Key.Key_K)
    settings.sees("A hotkey needs Ctrl")
    assert field.keySequence().toString() == "Ctrl+Alt+Shift+S"
    settings.press(Key.Key_K, Held.ControlModifier | Held.AltModifier)
    settings.until(lambda: load_settings().hotkey == "Ctrl+Alt+K")


def test_a_new_language_takes_effect_at_once_and_keeps_the_draft(user):
    user.say_and_wait("hello")
    user.type("half a thought")
    user.click("Settings")
    user.qtbot.keyClick(user.named("Language", ChoiceField), Key.Key_Down)
    user.qtbot.keyClick(user.named("Language", ChoiceField), Key.Key_Down)
    user.sees("설정")
    user.press(Key.Key_Escape)
    user.sees("Done.")
    assert user.window.chat.composer.box.toPlainText() == "half a thought"
