"""One conversation's events as a column of rows. An event costs almost nothing; drawing catches up in slices."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from yologate.gate.wording import answer_words
from yologate.host.language import tr
from yologate.protocol import commands, events
from yologate.protocol.records import Step
from yologate.ui.bridge import SLICE
from yologate.ui.request_view import RequestView
from yologate.ui.window import message_rows
from yologate.ui.window.files import save_as
from yologate.ui.window.message_rows import ModelReply
from yologate.ui.window.parts import Button
from yologate.ui.window.rows import Row, RowList, SimpleRow, soon
from yologate.ui.window.session import Questions, Session
from yologate.ui.window.step_row import StepRow
from yologate.ui.window.wording import VIA

# Streamed text is drawn about thirty times a second, however fast it comes.
_FRAME_MS = 30
# Past this many events, those far above are let go, to be asked for again if the user scrolls there.
_MOST_EVENTS = 1000
_UNDOABLE_STEPS = 1000


def _signature(event: events.Event) -> list[Row]:
    """Goes above what a delegated agent said."""
    if isinstance(event, events.Reply) and event.source == "model" and event.sender:
        return [SimpleRow(partial(message_rows.signature, event.sender), 20)]
    return []


class Transcript(RowList):
    def __init__(self, session: Session, welcome: Callable[[], QWidget]) -> None:
        super().__init__(tr("Messages"), follows=True)
        self._session = session
        self._history = Questions(self, session.bridge)
        self._timeline = Questions(self, session.bridge)
        self.conversation = self._workspace = ""
        self._undone: dict[int, bool] = {}
        self._welcome = SimpleRow(welcome, 300)
        self._working = SimpleRow(message_rows.working, 20)
        self._requests: dict[str, Row] = {}
        # Below everything else: the requests, and the sign of work.
        self._foot: list[Row] = []
        self._frame = soon(self, self._catch_up)
        self._latest = Button("", self.follow, icon="latest")
        self._latest.setParent(self)
        self._latest.hide()
        self._start_over()
        self.arranged.connect(self._looked)
        session.bridge.happened.connect(self._hear)
        session.changed.connect(self._changed)

    def open(self, conversation: str) -> None:
        if conversation != self.conversation:
            self.conversation = conversation
            self._requests = {}
            self._undone = {}
            self._start_over()
            self.clear()
        self._workspace = ""
        self._ask_for_newest()
        self._changed(conversation)

    def is_blank(self) -> bool:
        return self.rows == [self._welcome]

    def is_undone(self, result: events.Result) -> bool | None:
        return (
            self._undone.get(result.step) if result.step is not None and result.workspace == self._workspace else None
        )

    def toggle_undo(self, step: int) -> None:
        self._session.bridge.send(commands.Undo(self._workspace, step, redo=self._undone[step], via=VIA))

    def _start_over(self) -> None:
        self._foot = []
        self._running: dict[str, StepRow] = {}
        self._stream: ModelReply | None = None
        self._behind: dict[ModelReply | StepRow, None] = {}
        self._job: Iterator[None] | None = None
        self._oldest = self._newest = self._count = 0
        self._has_older = self._is_command = False
        # Kept events that came while the newest page was on its way; None once it has come.
        self._early: list[events.Event] | None = []

    def _ask_for_newest(self) -> None:
        self._early = []
        self._history.forget()
        self._history.ask(commands.History(self.conversation), self._take_newest)

    def _take_newest(self, page: commands.Page) -> None:
        early = self._early or []
        self._start_over()
        self._early = None
        self._foot = list(self._requests.values())
        self.replace_all(self._foot)
        self.follow()
        self._has_older = page.more
        for event in (*page.events, *early, *page.live):
            self._apply(event)
        self._draw_foot()
        self._catch_up()

    def _take_older(self, page: commands.Page) -> None:
        is_command = self._is_command
        self.insert(0, [row for event in page.events for row in self._rows_for(event)])
        self._is_command = is_command
        self._count += len(page.events)
        self._has_older = page.more and bool(page.events)
        self._oldest = page.events[0].seq if page.events else 0
        self._catch_up()

    def _take_steps(self, steps: list[Step]) -> None:
        self._undone = {step.id: step.undone for step in steps}
        self._redraw_steps()

    def _take_late_steps(self, page: commands.Page) -> None:
        """Another agent's file change gets its step after its result."""
        results = {it.call: it for it in page.events if isinstance(it, events.Result)}
        for row in self.rows:
            if isinstance(row, StepRow) and row.result and (result := results.get(row.result.call)):
                row.result = result
                if result.step is not None and result.workspace == self._workspace:
                    self._undone.setdefault(result.step, False)
        self._redraw_steps()

    def _redraw_steps(self) -> None:
        for row in self._built:
            if isinstance(row, StepRow):
                self._draw_soon(row)

    def _changed(self, conversation: str) -> None:
        info = self._session.conversations.get(conversation)
        if conversation != self.conversation or not info:
            return
        if info.workspace != self._workspace:
            # A step means something only in the folder in which it landed.
            self._workspace = info.workspace
            self._take_steps([])
            self._timeline.forget()
            self._timeline.ask(commands.Timeline(info.workspace, _UNDOABLE_STEPS), self._take_steps, lambda _: None)
        if self._early is None:
            self._draw_foot()

    def _hear(self, event: events.Event) -> None:
        if isinstance(event, events.Undone) and event.workspace == self._workspace:
            self._undone.update((step, not event.redo) for step in event.steps if step in self._undone)
            self._redraw_steps()
        if event.conversation != self.conversation or not self.conversation:
            return
        if isinstance(event, events.Result) and event.step is not None and event.workspace == self._workspace:
            self._undone[event.step] = False
        if event == events.Changed("steps", conversation=self.conversation):
            self._history.ask(commands.History(self.conversation), self._take_late_steps)
        if self._early is None:
            self._apply(event)
        elif event.seq:
            self._early.append(event)

    def _apply(self, event: events.Event) -> None:
        if event.seq:
            if event.seq <= self._newest:
                return
            self._oldest, self._newest = self._oldest or event.seq, event.seq
            self._count += 1
        match event:
            case events.Delta():
                if not self._stream:
                    self._stream = ModelReply()
                    self._append(self._stream)
                self._stream.add(event.text)
                self._draw_soon(self._stream)
            case events.Output() if step := self._running.get(event.call):
                step.add_output(event.text)
                self._draw_soon(step)
            case events.Reply(source="model") if self._stream:
                if signature := _signature(event):
                    self.insert(self.rows.index(self._stream.top), signature)
                self._end_stream(event.text)
            case events.Started() if event.call not in self._running:
                self._running[event.call] = self._new_step(event)
                self._append(self._running[event.call])
            case events.Result() if step := self._running.pop(event.call, None):
                step.result = event
                self._draw_soon(step)
            case events.Idle():
                self._end_stream()
                if self._count > _MOST_EVENTS and self.following:
                    self._ask_for_newest()
            case _:
                for row in self._rows_for(event):
                    self._append(row)

    def _end_stream(self, whole: str | None = None) -> None:
        if self._stream:
            self._stream.finish(whole)
            self._draw_soon(self._stream)
            self._stream = None

    def _new_step(self, event: events.Started | events.Result) -> StepRow:
        step = StepRow(event.tool, event.summary, self)
        step.is_typed, self._is_command = self._is_command, False
        return step

    def _rows_for(self, event: events.Event) -> list[Row]:
        return [*_signature(event), row] if (row := self._row_for(event)) else []

    def _row_for(self, event: events.Event) -> Row | None:
        match event:
            case events.Said():
                self._is_command = event.text.lstrip().startswith("!")
                return SimpleRow(partial(message_rows.said, event.text, event.files), gap=18)
            case events.Reply(source="model"):
                reply = ModelReply()
                reply.finish(event.text)
                self._draw_soon(reply)
                return reply
            case events.Reply():
                sender = self._session.conversations.get(event.sender)
                name = (sender and sender.title) or event.sender
                return SimpleRow(partial(message_rows.plain_reply, event, name, self._switch, self._save), 60)
            case events.Notice():
                return SimpleRow(partial(message_rows.remark, event.text, is_error=False))
            case events.Answered(outcome="approved" | "denied") if event.via not in (VIA, "dialog"):
                return SimpleRow(partial(message_rows.remark, answer_words(event), is_error=False))
            case events.Error():
                return SimpleRow(partial(message_rows.remark, event.message, is_error=True))
            case events.Result():
                step = self._new_step(event)
                step.result = event
                return step
        return None

    def _switch(self, yolo: bool) -> None:
        self._session.bridge.send(commands.SetMode(self.conversation, yolo, via=VIA))

    def _save(self, path: str) -> None:
        save_as(self, Path(path).name, partial(shutil.copyfile, path), self._session.bridge.failed.emit)

    def _append(self, row: Row) -> None:
        self.insert(len(self.rows) - len(self._foot), [row])
        if self._welcome in self._foot:
            self._draw_foot()

    def ticked(self) -> dict[str, list[str]]:
        """The ticked calls of each request."""
        return {view.ask.id: [call.id for call in view.ticked()] for view in self.findChildren(RequestView)}

    def _request_row(self, ask: events.Ask) -> Row:
        def build() -> QWidget:
            view = RequestView(ask, VIA)
            view.answered.connect(self._session.bridge.send)
            return view

        row = SimpleRow(build, 200)
        row.keeps_widget = True
        return row

    def _draw_foot(self) -> None:
        asks = self._session.requests(self.conversation)
        self._requests = {ask.id: self._requests.get(ask.id) or self._request_row(ask) for ask in asks}
        info = self._session.conversations.get(self.conversation)
        foot = list(self._requests.values())
        if not foot and info and info.busy:
            foot = [self._working]
        elif not foot and len(self.rows) == len(self._foot):
            foot = [self._welcome]
        self.remove(set(self._foot) - set(foot))
        self.insert(len(self.rows), [row for row in foot if row not in self._foot])
        self._foot = foot
        asked = {call.id for ask in asks for call in ask.calls}
        for call, step in self._running.items():
            if step.is_waiting != (call in asked):
                step.is_waiting = call in asked
                self._draw_soon(step)

    def _draw_soon(self, row: ModelReply | StepRow) -> None:
        self._behind[row] = None
        if not self._frame.isActive():
            self._frame.start(_FRAME_MS)

    def _catch_up(self) -> None:
        deadline = time.perf_counter() + SLICE
        while self._job or self._behind:
            if not self._job:
                # The newest first: that is the one in sight.
                self._job = self._behind.popitem()[0].catch_up(self)
            for _ in self._job:
                if time.perf_counter() > deadline:
                    self._frame.start(0)
                    return
            self._job = None
        self.refresh()

    def _looked(self) -> None:
        if self._has_older and self.near_top() and not (self._job or self._behind) and self._early is None:
            self._has_older = False
            self._history.ask(commands.History(self.conversation, before=self._oldest), self._take_older)
        self._latest.setVisible(self.bar.maximum() - self.bar.value() > 40)
        self._latest.say(tr("Waiting for you") if self._requests else tr("Latest"), "latest")
        self._latest.adjustSize()
        self._latest.move((self.width() - self._latest.width()) // 2, self.height() - self._latest.height() - 8)
