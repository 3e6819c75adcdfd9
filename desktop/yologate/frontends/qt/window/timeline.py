"""The timeline: the changes applied to a folder, turn by turn, with undo and redo."""

import itertools
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, GlyphLabel, label
from yologate.frontends.qt.widgets.layout import across, down, frame
from yologate.frontends.qt.widgets.row_list import Row, RowList, SimpleRow, heading_row
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import VIA, title_of, when
from yologate.protocol import commands, events
from yologate.protocol.records import Step
from yologate.text.formatting import one_line
from yologate.text.translation import tr, tr_count

_PAGE = 200


class TimelineView(RowList):
    def __init__(self, state: WindowState) -> None:
        super().__init__(tr("Timeline"))
        self._state = state
        self._commands = OpenRequests(self, state.bridge)
        self._conversation = self._workspace = ""
        self._limit = _PAGE
        self._has_more = False
        self._reload_timer = soon(self, self._load, 100)
        self.arranged.connect(self._on_arranged)
        state.bridge.happened.connect(self._on_event)
        state.changed.connect(self._changed)

    def open(self, conversation: str) -> None:
        self._conversation = conversation
        self._changed()

    def _changed(self) -> None:
        info = self._state.conversations.get(self._conversation)
        if info and info.workspace != self._workspace:
            self._workspace, self._limit = info.workspace, _PAGE
            self.clear()
            self._load()

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _on_event(self, event: events.Event) -> None:
        has_new_step = isinstance(event, events.Result) and event.step is not None
        has_new_step |= isinstance(event, events.Changed) and event.topic == "steps"
        if has_new_step or isinstance(event, (events.Undone, events.Reset)):
            self.start_if_shown(self._reload_timer)

    def _load(self) -> None:
        self._commands.forget()
        self._has_more = False
        if self._workspace and self.isVisible():
            self._commands.ask(commands.Timeline(self._workspace, self._limit), self._on_steps)

    def _on_arranged(self) -> None:
        if self._has_more and self.near_bottom():
            self._limit *= 2
            self._load()

    def _on_steps(self, steps: list[Step]) -> None:
        self._has_more = len(steps) == self._limit
        about = (
            tr("Undo takes back a step or a whole turn, and leaves your own later edits alone.")
            if steps
            else tr("Nothing has been changed in this folder yet. Each change will be listed here, ready to undo.")
        )
        rows: list[Row] = [heading_row(tr("Timeline"), about)]
        for _, group in itertools.groupby(steps, lambda step: (step.conversation, step.turn)):
            turn = list(group)
            rows.append(SimpleRow(partial(self._turn, turn), 30, gap=16))
            rows += [SimpleRow(partial(self._step, step), 54, gap=6) for step in turn]
        self.replace_all(rows)

    def _button(self, text: str, step: Step, whole_turn: bool) -> Button:
        undo = commands.Undo(self._workspace, step.id, whole_turn, redo=step.undone, via=VIA)
        return Button(
            text, lambda: self._state.bridge.send(undo, self._report), "flat", "redo" if step.undone else "undo"
        )

    def _report(self, steps: list[Step]) -> None:
        if kept := [path for step in steps for path in step.kept]:
            self._state.bridge.failed.emit(tr("Left as you edited it: {paths}", paths=", ".join(map(one_line, kept))))

    def _turn(self, steps: list[Step]) -> QWidget:
        info = self._state.conversations.get(steps[0].conversation)
        layout = across(ElidedLabel(when(steps[-1].time) + (f" · {title_of(info)}" if info else ""), "small", "muted"))
        if len(steps) > 1:
            for undone, text in ((True, tr("Redo the turn")), (False, tr("Undo the turn"))):
                if step := next((step for step in steps if step.undone == undone), None):
                    layout.addWidget(self._button(text, step, whole_turn=True))
        return frame(layout, x=4)

    def _step(self, step: Step) -> QWidget:
        paths = ", ".join(step.paths)
        if step.count > 1:
            paths = tr_count(step.count, "{count} path: {paths}", "{count} paths: {paths}", paths=paths)
        words = down(
            ElidedLabel(step.summary, tone="muted" if step.undone else ""), ElidedLabel(paths, "small", "muted"), gap=2
        )
        layout = across(GlyphLabel("undo", "muted") if step.undone else GlyphLabel("tick", "safe"), words, gap=10)
        if step.undone:
            layout.addWidget(label(tr("Undone"), "badge"))
        button = self._button(tr("Redo") if step.undone else tr("Undo"), step, whole_turn=False)
        button.setAccessibleDescription(step.summary[:300])
        layout.addWidget(button)
        return frame(layout, "card", x=12, y=8)
