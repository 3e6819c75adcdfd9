import json

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.support.model_server import calls
from yologate.protocol import commands, events


def drop(widget, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    how = QPointF(5, 5), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(widget, kind(*how))


def save_to(user, path):
    [picker] = user.until(lambda: user.shown(QFileDialog))
    picker.fileSelected.emit(str(path))
    picker.reject()


def test_dropped_files_go_with_the_next_message(user, model, tmp_path):
    drop(user.window.chat, tmp_path / "영수증.pdf", tmp_path / "unwanted.txt")
    drop(user.window.chat.composer.box.viewport(), tmp_path / "b.xlsx")
    user.click("Remove unwanted.txt")
    user.window.chat.composer.setFocus()
    user.say_and_wait("sum these")
    assert user.events(events.Said)[0].files == [str(tmp_path / "영수증.pdf"), str(tmp_path / "b.xlsx")]
    assert "영수증.pdf" in model.requests[0]["messages"][-1]["content"]
    assert user.window.chat.composer.attached.paths == []
    user.sees("영수증.pdf")


def test_a_pasted_picture_is_saved_and_attached(user, workspace):
    picture = QImage(8, 6, QImage.Format.Format_RGB32)
    picture.fill(0)
    QApplication.clipboard().setImage(picture)
    user.window.chat.composer.box.paste()
    user.sees("picture.png")
    assert QImage(str(workspace.root / "attachments/picture.png")).size() == picture.size()


def test_a_file_that_was_handed_over_and_the_conversation_can_be_saved(user, model, workspace, tmp_path):
    (workspace.root / "totals.csv").write_text("a,b")
    model.script(calls(("send_message", {"conversation": "one", "text": "Here.", "files": ["totals.csv"]})))
    user.say_and_wait("give it to me")
    user.click("Save as")
    save_to(user, tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_text() == "a,b"
    next(it for it in user.window.sidebar._menu.actions() if it.text() == "Export…").trigger()
    save_to(user, tmp_path / "chat.json")
    assert json.loads((tmp_path / "chat.json").read_text())["events"][0]["text"] == "give it to me"


def test_an_answer_given_elsewhere_says_where(user):
    user.say("!touch a")
    ask = user.until(lambda: user.events(events.Ask))[0]
    user.send(commands.Answer(ask.id, True, via="feishu"))
    user.sees("Allowed · You, through Feishu")
