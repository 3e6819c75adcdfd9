from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFileDialog, QMenu

from tests.support.model_server import calls
from yologate.protocol import commands, events

CTRL = Qt.KeyboardModifier.ControlModifier


def test_the_switch_is_drawn_from_events_alone(user):
    safe, yolo = user.named("Safe"), user.named("Yolo")
    user.click(yolo)
    assert safe.isChecked()
    user.until(yolo.isChecked)
    assert user.titles() == ["New conversation, Yolo"]
    user.send(commands.AllSafe())
    user.until(safe.isChecked)
    assert not yolo.isChecked()


def test_yolo_for_a_while_is_not_made_endless_by_a_second_click(user):
    user.click("Yolo for a while")
    (menu,) = user.shown(QMenu)
    user.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[1]).center())
    user.click("Yolo · 30 min")
    assert user.send(commands.Open("one")).yolo_until


def pick(user, folder):
    user.click("Folder")
    (picker,) = user.shown(QFileDialog)
    picker.selectFile(str(folder))
    picker.accept()


def test_the_folder_picker_moves_the_conversation_or_says_why_not(user, tmp_path, home):
    (tmp_path / "R&D").mkdir()
    pick(user, tmp_path / "R&D")
    assert user.named(f"Folder: {tmp_path / 'R&D'}").text() == " R&&D"
    with user.qtbot.waitSignal(user.bridge.failed) as refusal:
        pick(user, home)
    user.sees(refusal.args[0])
    assert user.send(commands.Open("one")).workspace == str(tmp_path / "R&D")


def work_in_yolo(user, model):
    model.script(calls(*(("write_file", {"path": name, "content": "x"}) for name in ("a.txt", "b.txt"))))
    user.send(commands.SetMode("one", yolo=True, via="tray"))
    user.send(commands.Say("one", "go"))
    user.until(lambda: user.events(events.Idle))


def test_the_timeline_follows_and_undoes_a_step_or_a_turn(user, model, workspace):
    def files():
        return sorted(path.name for path in workspace.root.iterdir())

    user.press(Qt.Key.Key_T, CTRL)
    user.sees("Nothing has been changed")
    assert not user.window.is_showing("one")
    work_in_yolo(user, model)
    user.sees("b.txt")
    user.click("Undo")
    user.sees("Undone")
    assert files() == ["a.txt"]
    user.click("Undo the turn")
    user.until(lambda: user.text().count("Undone") == 2)
    assert files() == []
    user.click("Redo the turn")
    user.until(lambda: "Undone" not in user.text())
    assert files() == ["a.txt", "b.txt"]
    user.press(Qt.Key.Key_Escape)
    assert user.window.is_showing("one")


def test_the_log_says_who_allowed_what(user, model):
    user.press(Qt.Key.Key_L, CTRL)
    user.sees("Nothing has run yet")
    work_in_yolo(user, model)
    user.sees("write_file: b.txt")
    user.sees("You, from the tray")
    user.sees(f"Yolo has saved you {user.send(commands.ReadLog('one')).questions_saved} question")
    user.send(commands.Open("two"))
    user.send(commands.SetMode("two", yolo=True, via="terminal"))
    assert "You, in a terminal" not in user.text()
    user.shown(QCheckBox)[0].click()
    user.sees("You, in a terminal")


def test_other_folders_are_added_shown_and_removed(user, home):
    (home / "Downloads").mkdir()
    user.pick(user.menu("Other folders")["Add a folder…"])
    (picker,) = user.shown(QFileDialog)
    picker.selectFile(str(home / "Downloads"))
    picker.accept()
    user.until(lambda: user.named("Other folders").text() == " Downloads")
    assert user.send(commands.Open("one")).folders == (str(home / "Downloads"),)
    user.pick(user.menu("Other folders")["Stop working in ~/Downloads"])
    user.until(lambda: not user.named("Other folders").text().strip())
    assert user.send(commands.Open("one")).folders == ()
