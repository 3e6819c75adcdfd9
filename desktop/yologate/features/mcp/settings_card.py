"""The settings card for MCP servers: what each is, how it is doing, its tools, and the user's trust."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from yologate.features.mcp import commands
from yologate.features.mcp.wording import state_words, tool_words, tools_by_claim, trust_words
from yologate.frontends.qt.theme import code_font, styled
from yologate.frontends.qt.widgets.basic import Banner, Button, ElidedLabel, label, named
from yologate.frontends.qt.widgets.layout import SPRING, across, card, down, empty, lay
from yologate.frontends.qt.widgets.text_view import TextView
from yologate.frontends.qt.window.settings.live_card import LiveCard
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol.commands import Command
from yologate.text.translation import tr

_EXAMPLE = '{"mcpServers": {"memory": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}}}'


def _box(name: str, height: int) -> QPlainTextEdit:
    box = named(styled(QPlainTextEdit(), kind="field"), name)
    box.setTabChangesFocus(True)
    box.setFixedHeight(height)
    return box


def _tools_text(server: commands.McpServer) -> str:
    """What has changed comes first under its heading."""
    sections = []
    for heading, tools in tools_by_claim(server):
        ordered = sorted(tools, key=lambda tool: tool.trust != "changed")
        sections.append("\n".join([heading, *(f"• {tool_words(tool)}" for tool in ordered)]))
    return "\n\n".join(sections) or tr("It has no tools.")


class _Row(QWidget):
    def __init__(self, server: commands.McpServer, session: WindowState, on_error: Callable[[str], None]) -> None:
        super().__init__()
        self._server, self._on_error = server, on_error
        self._questions = OpenRequests(self, session.bridge)
        self._is_open = self._is_starting = self._is_removing = False
        # The digest of what the user has been looking at, which is all that a click may trust.
        self._shown = ""
        self._state, self._trust_badge = label(kind="badge"), label(kind="badge")
        self._where, self._error = ElidedLabel(kind="small", tone="muted"), TextView(tr("Error"), tone="danger")
        self._tools = _box(tr("The tools of {name}", name=server.name), 220)
        self._tools.setReadOnly(True)
        self._tools.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self._look = Button("", self._toggle)
        self._trust = Button(
            tr("Trust"), lambda: self._send(commands.TrustMcpServer(server.name, self._shown)), "primary"
        )
        self._distrust = Button(tr("Stop trusting"), lambda: self._send(commands.DistrustMcpServer(server.name)))
        self._remove = Button(tr("Remove"), self._ask_to_remove, "flat")
        heading = across(ElidedLabel(server.name, "strong"), self._state, self._trust_badge)
        buttons = across(self._look, self._trust, self._distrust, SPRING, self._remove)
        lay(self, down(heading, self._where, self._error, self._tools, buttons, gap=6), y=6)
        self.draw(server)

    def draw(self, server: commands.McpServer) -> None:
        self._server = server
        shows_tools = self._is_open and server.state == "running" and not self._is_starting
        if not shows_tools:
            self._shown = ""
        elif self._shown in ("", server.digest):
            self._shown = server.digest
            if (text := _tools_text(server)) != self._tools.toPlainText():
                self._tools.setPlainText(text)
        self._state.setText(tr("Starting…") if self._is_starting else state_words(server))
        self._trust_badge.setText(trust_words(server))
        self._where.say(server.where)
        self._error.show_plain(server.error)
        self._error.setVisible(bool(server.error) and server.state == "failed")
        self._tools.setVisible(shows_tools)
        self._look.say(tr("Hide its tools") if shows_tools else tr("Show its tools"))
        self._look.setVisible(server.state != "disabled")
        self._trust.setVisible(shows_tools and server.trust != "yes")
        self._distrust.setVisible(server.trust != "no")

    def _toggle(self) -> None:
        self._is_open = self._is_starting = not self._shown
        self.draw(self._server)
        if self._is_open:
            self._questions.ask(commands.InspectMcpServer(self._server.name), self._inspected, self._failed)

    def _inspected(self, server: commands.McpServer) -> None:
        self._is_starting = False
        self.draw(server)

    def _failed(self, cause: str) -> None:
        self._is_open = self._is_starting = False
        self.draw(self._server)
        self._on_error(cause)

    def _ask_to_remove(self) -> None:
        if self._is_removing:
            self._send(commands.RemoveMcpServer(self._server.name))
        self._is_removing = not self._is_removing
        self._remove.say(tr("Remove it and its settings?") if self._is_removing else tr("Remove"))

    def _send(self, command: Command[Any]) -> None:
        self._questions.ask(command, lambda _: self._on_error(""), self._failed)


class McpCard(LiveCard):
    def __init__(self, session: WindowState) -> None:
        super().__init__(session, commands.TOPIC)
        self._rows: dict[str, _Row] = {}
        self._file = ""
        self._list, self._mistake, self._banner = down(), TextView(tr("Error"), tone="danger"), Banner("danger")
        self._mistake.hide()
        self._pasted = _box(tr("The JSON of a server to add"), 84)
        self._pasted.setFont(code_font())
        self._pasted.setPlaceholderText(_EXAMPLE)
        self._open = Button(tr("Open the file"), self._open_file)
        about = tr(
            "Outside tools for the assistant. To add a server, paste the JSON from its instructions. "
            "It runs with all your rights, and undo cannot take back what it does. Its tools ask until you trust it."
        )
        buttons = across(Button(tr("Add"), self._add), SPRING, self._open, Button(tr("Read it again"), self._load))
        title = label(tr("MCP servers"), "title")
        widgets = title, label(about, "small", "muted"), self._mistake, self._list, self._banner, self._pasted, buttons
        lay(self, down(card(*widgets)))

    def _load(self) -> None:
        self._questions.ask(commands.ListMcpServers(), self._draw)

    def _draw(self, listing: commands.McpListing) -> None:
        self._file = listing.file
        self._mistake.show_plain(listing.mistake)
        self._mistake.setVisible(bool(listing.mistake))
        self._open.setVisible(bool(listing.servers or listing.mistake))
        if list(self._rows) != [server.name for server in listing.servers]:
            empty(self._list)
            self._rows = {it.name: _Row(it, self._session, self._banner.say) for it in listing.servers}
            for row in self._rows.values():
                self._list.addWidget(row)
        for server in listing.servers:
            self._rows[server.name].draw(server)

    def _add(self) -> None:
        self._questions.ask(commands.AddMcpServers(self._pasted.toPlainText()), self._added, self._banner.say)

    def _added(self, _: list[str]) -> None:
        self._pasted.clear()
        self._banner.say("")

    def _open_file(self) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(self._file)):
            self._banner.say(tr("Nothing here opens {path}. Open it in your editor.", path=self._file))
