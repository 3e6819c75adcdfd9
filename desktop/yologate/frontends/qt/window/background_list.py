"""A conversation's background commands, above the message box: each with its ports, its output and a Stop button."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QScrollArea

from yologate.frontends.qt.theme import code_font, styled
from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, GlyphLabel, label, named, tell
from yologate.frontends.qt.widgets.layout import across, down, frame, lay
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol import commands, events
from yologate.protocol.records import RunningCommand
from yologate.text.background_text import ports_text
from yologate.text.formatting import one_line, readable, visible
from yologate.text.translation import tr

_TAIL_CHARACTERS = 2000
_OUTPUT_HEIGHT = 130
# More than this scrolls.
_MAX_HEIGHT = 230
_MAX_PORTS = 3


class _CommandView(QFrame):
    def __init__(self, command: RunningCommand, stop: Callable[[], None], resized: Callable[[], None]) -> None:
        super().__init__()
        styled(self, kind="card")
        self.call, self._tail, self._resized = command.call, "", resized
        summary = ElidedLabel(command.command)
        self._last_line = ElidedLabel(tone="muted")
        self._output = styled(named(QPlainTextEdit(), tr("Output")), kind="bare")
        self._output.setReadOnly(True)
        self._output.setFixedHeight(_OUTPUT_HEIGHT)
        self._details = frame(down(frame(down(self._output), "code", x=4, y=2)))
        self._details.setContentsMargins(0, 2, 8, 6)
        self._details.hide()
        for widget in (summary, self._last_line, self._output):
            widget.setFont(code_font())
        self._ports = label(kind="badge", tone="accent")
        self._stop = Button("", stop, "flat")
        self._stop.setAccessibleDescription(one_line(command.command, 100))
        self._fold = Button(tr("Show the details"), self._toggle, "flat", "right", icon_only=True)
        mark = GlyphLabel("busy", "accent", tr("Running in the background"))
        self._last_line.setContentsMargins(24, 0, 8, 3)
        layout = down(across(mark, summary, self._ports, self._stop, self._fold), self._last_line, self._details, gap=0)
        lay(self, layout)
        layout.setContentsMargins(12, 2, 4, 4)

    def draw(self, command: RunningCommand) -> None:
        tell(self._ports, ports_text(command.ports[:_MAX_PORTS]) + "…" * (len(command.ports) > _MAX_PORTS))
        self._stop.say(tr("Stopping…") if command.is_stopping else tr("Stop"), "stop")
        self._stop.setEnabled(not command.is_stopping)
        self._tail = ""
        self.add_output(command.output)

    def add_output(self, text: str) -> None:
        self._tail = (self._tail + readable(text[-_TAIL_CHARACTERS:]))[-_TAIL_CHARACTERS:]
        shown = self._tail.rstrip() or tr("No output yet.")
        self._last_line.say(shown.rpartition("\n")[2])
        if not self._details.isHidden():
            self._output.setPlainText(visible(shown))
            self._output.moveCursor(QTextCursor.MoveOperation.End)

    def _toggle(self) -> None:
        unfolds = self._details.isHidden()
        self._details.setVisible(unfolds)
        self._last_line.setVisible(not unfolds)
        self._fold.say(*((tr("Hide the details"), "down") if unfolds else (tr("Show the details"), "right")))
        self.add_output("")
        self._resized()


class BackgroundList(QScrollArea):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._bridge, self._commands = state.bridge, OpenRequests(self, state.bridge)
        self._conversation = ""
        self._views: dict[str, _CommandView] = {}
        self._column = down(gap=4)
        self.setWidget(frame(self._column))
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(tr("Running in the background"))
        self.hide()
        state.bridge.happened.connect(self._on_event)

    def open(self, conversation: str) -> None:
        self._conversation = conversation
        self._draw([])
        self._load()

    def _load(self) -> None:
        self._commands.forget()
        self._commands.ask(commands.GetOverview(recent=0), lambda overview: self._draw(overview.background))

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Output):
            for view in self._views.values():
                if view.call == event.call:
                    view.add_output(event.text)
        elif event == events.Changed("background", conversation=self._conversation):
            self._load()

    def _draw(self, everywhere: list[RunningCommand]) -> None:
        running = {it.id: it for it in everywhere if it.conversation == self._conversation}
        for id in self._views.keys() - running.keys():
            self._column.removeWidget(gone := self._views.pop(id))
            gone.hide()
            gone.deleteLater()
        for id, command in running.items():
            if id not in self._views:
                stop = partial(self._bridge.send, commands.Stop(self._conversation, id))
                self._views[id] = _CommandView(command, stop, self._fit)
                self._column.addWidget(self._views[id])
                self._views[id].show()
            self._views[id].draw(command)
        self.setVisible(bool(running))
        self._fit()

    def _fit(self) -> None:
        self._column.invalidate()
        self.setFixedHeight(min(_MAX_HEIGHT, self._column.sizeHint().height() + 2 * self.frameWidth()))
