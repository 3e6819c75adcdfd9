from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from yologate.features.schedules.commands import ListSchedules
from yologate.protocol import commands


def test_a_schedule_is_made_paused_edited_and_removed(user):
    user.click("Schedules")
    user.sees("There are no schedules.")
    user.click("New schedule")
    user.named("Task", QPlainTextEdit).setPlainText("<b>file</b> the expenses")
    user.named("When", QLineEdit).setText("every Friday at 5")
    user.sees("morning or afternoon")
    user.named("When", QLineEdit).setText("every Friday at 5pm")
    user.sees("Next: Fri")
    user.click("Save")
    user.sees("every Friday at 5pm · Next")
    user.sees("<b>file</b> the expenses")
    user.click("Yolo")
    user.until(lambda: user.named("Yolo").isChecked())
    user.click("Pause")
    user.sees("Paused")
    user.click("Edit")
    user.named("When", QLineEdit).setText("daily")
    user.click("Save")
    user.sees("daily · Paused")
    [made] = user.send(ListSchedules())
    assert (made.conversation.yolo, made.paused, made.when) == (True, True, "daily")
    user.click("Remove…")
    user.click("Remove for good")
    user.sees("There are no schedules.")
    assert not user.send(commands.Open(made.conversation.id)).yolo
