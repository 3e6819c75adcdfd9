from PySide6.QtWidgets import QCheckBox

from yologate.platform.autostart import start_at_log_in, starts_at_log_in


def switch_in(user):
    user.click("Settings")
    return user.named("Start Yologate when I log in", QCheckBox)


def test_the_switch_shows_and_sets_what_the_desktop_will_do(user):
    start_at_log_in(True)
    switch = switch_in(user)
    assert switch.isChecked()
    for is_on in (False, True):
        switch.click()
        assert switch.isChecked() is starts_at_log_in() is is_on


def test_a_failure_is_said_and_leaves_it_off(user, home):
    (home / ".config").write_text("a file")
    switch = switch_in(user)
    switch.click()
    user.sees("could not be changed")
    assert not switch.isChecked()
