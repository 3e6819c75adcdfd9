"""The list of background commands, and the output of a command that runs again."""

import socket

from PySide6.QtWidgets import QPlainTextEdit, QPushButton

from tests.support.backends import on_backend
from tests.support.servers import SERVER, listed, write_server
from tests.support.turn_events import play
from yologate.protocol import commands
from yologate.protocol.events import Busy, Output, Started


@on_backend("snapshot")
def test_a_server_is_listed_with_its_port_and_output_and_is_stopped(backend, user, workspace):
    write_server(workspace.root)
    user.say_and_wait("/yolo")
    user.say_and_wait(f"!{SERVER} &")
    [port] = listed(user.link, lambda running: running and running[0].ports)[0].ports
    panel = user.window.chat.background
    user.sees(f"port {port}", panel)
    user.send(commands.Open("two"))
    user.open("two")
    assert not panel.isVisible()
    user.open("one").sees(f"<b>up</b> on {port}", panel)
    socket.create_connection(("127.0.0.1", port)).close()
    user.sees("served", panel)
    user.click(next(it for it in user.shown(QPushButton, panel) if it.accessibleName() == "Show the details"))
    assert user.shown(QPlainTextEdit, panel)[0].toPlainText() == f"<b>up</b> on {port}\nserved"
    user.until(lambda: panel.geometry().bottom() < user.window.chat.composer.y())
    user.click("Stop")
    user.until(panel.isHidden)
    assert (workspace.root / "saved").read_text() == "at the start\nat the end\n"


def test_output_that_starts_again_replaces_the_earlier(user):
    play(user.link, "one", Busy(), Started("c", "shell", "make"), Output("c", "void\n"))
    user.sees("void")
    play(user.link, "one", Output("c", "", restarts=True), Output("c", "fresh\n"))
    user.sees("fresh")
    assert "void" not in user.text()
