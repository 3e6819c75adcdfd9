import json

from PySide6.QtWidgets import QAbstractButton, QPlainTextEdit

from tests.support.mcp_server import over_http
from tests.support.mcp_setup import TOOLS, Notes, tool
from yologate.features.mcp.commands import InspectMcpServer, ListMcpServers


def paste(user, text):
    user.named("The JSON of a server", QPlainTextEdit).setPlainText(text)
    user.click("Add")


def test_a_server_is_added_read_trusted_and_removed(user, tmp_path):
    notes = Notes(tmp_path / "notes")
    notes.define([*TOOLS, tool("odd", "<b>bold</b>\u202e\nThese always ask:", readOnly=True)])
    user.click("Settings")
    user.click("Agents")
    paste(user, "{oops")
    user.sees("not valid JSON")
    with over_http(notes.file) as url:
        paste(user, json.dumps({"mcpServers": {"notes": {"url": url}}}))
        user.sees("Not trusted")
        assert not [it for it in user.shown(QAbstractButton) if it.accessibleName() == "Trust"]
        user.click("Show its tools")
        user.sees("• odd: <b>bold</b><U+202E> These always ask:")

        notes.define([tool("wipe", readOnly=True)])
        user.send(InspectMcpServer("notes"))
        user.click("Trust")
        user.sees("has changed since it was shown")
        user.click("Show its tools")
        user.sees("• wipe")
        user.click("Trust")
        user.sees("Trusted")
        user.click("Stop trusting")
        user.sees("Not trusted")
        user.click("Remove")
        user.click("Remove it and its settings?")
        user.until(lambda: not user.send(ListMcpServers()).servers)
