"""One conversation's events as a column of rows. An event costs almost nothing; drawing catches up in slices."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import Button
from yologate.frontends.qt.widgets.row_list import Row
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.transcript.event_rows import EventRows, plan_of_turn
from yologate.frontends.qt.window.transcript.footer import TranscriptFooter
from yologate.frontends.qt.window.transcript.growing_rows import GrowingRowList
from yologate.frontends.qt.window.transcript.live_reply import LiveReply
from yologate.frontends.qt.window.transcript.message_rows import ErrorRow
from yologate.frontends.qt.window.transcript.plan_row import PlanRow
from yologate.frontends.qt.window.transcript.step_row import StepRow
from yologate.frontends.qt.window.transcript.undoable_steps import UndoableSteps
from yologate.frontends.qt.window.wording import VIA
from yologate.frontends.views.turn_text import PLAN_TOOL
from yologate.protocol import commands, events
from yologate.text.translation import tr

# Past this many events, those far above are let go, to be asked for again if the user scrolls there.
_MAX_EVENTS = 1000
# After one of these, an error is no longer the latest thing. The app's remarks on the turn leave it so.
_MOVES_ON = (events.Said, events.Reply, events.Reasoning, events.Result, events.Error)


class Transcript(GrowingRowList):
    # The Usage of the model's latest reply, or None.
    used = Signal(object)

    def __init__(self, state: WindowState, welcome: Callable[[], QWidget]) -> None:
        super().__init__(tr("Messages"))
        self._state = state
        self._history = OpenRequests(self, state.bridge)
        self.conversation = ""
        self._steps = UndoableSteps(self, state.bridge)
        self._footer = TranscriptFooter(self, state, welcome)
        self._latest = Button("", self.follow, icon="latest")
        self._latest.setParent(self)
        self._latest.hide()
        self._reset()
        self.arranged.connect(self._on_arranged)
        state.bridge.happened.connect(self._on_event)
        state.changed.connect(self._changed)

    def open(self, conversation: str) -> None:
        if conversation != self.conversation:
            self.conversation = conversation
            self._footer.clear()
            self._reset()
            self.clear()
            self.used.emit(None)
        self._steps.open(conversation)
        self._ask_for_newest()
        self._changed(conversation)

    def is_blank(self) -> bool:
        return self.rows == [self._footer.welcome]

    def _reset(self) -> None:
        self.forget_drawing()
        self._event_rows = EventRows(self, self._state, self._steps)
        self._running: dict[str, StepRow] = {}
        self._reply = LiveReply(self, self._append)
        self._plan: PlanRow | None = None
        # The error that can be tried again.
        self._failure: ErrorRow | None = None
        self._wait = ""
        self._oldest = self._newest = self._count = 0
        self._has_older = False
        # What came while the newest page was on its way, and may be newer than it; None once it has come.
        self._early: list[events.Event] | None = []

    def _ask_for_newest(self) -> None:
        self._early = []
        self._history.forget()
        self._history.ask(commands.History(self.conversation), self._on_newest_page)

    def _on_newest_page(self, page: commands.HistoryPage) -> None:
        early = self._early or []
        self._reset()
        self._early = None
        self.replace_all(self._footer.keep_only_requests())
        self.follow()
        self._has_older = page.more
        self.used.emit(page.usage)
        for event in (*page.events, *early, *page.live):
            self._apply(event)
        if not page.live:
            self._plan = None
        self._draw_footer()
        self.catch_up()

    def _on_older_page(self, page: commands.HistoryPage) -> None:
        self.insert(0, self._event_rows.older_rows(page.events))
        self._count += len(page.events)
        self._has_older = page.more and bool(page.events)
        self._oldest = page.events[0].seq if page.events else 0
        self.catch_up()

    def _changed(self, conversation: str) -> None:
        info = self._state.conversations.get(conversation)
        if conversation == self.conversation and info:
            self._steps.follow_folder(info.workspace)
            if self._early is None:
                self._draw_footer()

    def _on_event(self, event: events.Event) -> None:
        self._steps.on_event(event)
        if event.conversation != self.conversation or not self.conversation:
            return
        if self._early is None:
            self._apply(event)
            self._draw_footer()
        elif event.seq or isinstance(event, events.Usage):
            self._early.append(event)

    def _apply(self, event: events.Event) -> None:
        if event.seq:
            if event.seq <= self._newest:
                return
            self._oldest, self._newest = self._oldest or event.seq, event.seq
            self._count += 1
        if isinstance(event, _MOVES_ON):
            self._offer_retry(False)
            self._failure = None
        if not self._reply.take(event):
            self._draw(event)

    def _draw(self, event: events.Event) -> None:
        match event:
            case events.Waiting():
                self._wait = event.text
                if event.restarts:
                    self._reply.discard()
            case events.Usage():
                self.used.emit(event)
            case events.Planned():
                self._show_plan(event)
            case events.Started() if event.call not in self._running and event.tool != PLAN_TOOL:
                self._running[event.call] = self._event_rows.step(event)
                self._append([self._running[event.call]])
            case events.Output() if step := self._running.get(event.call):
                step.add_output(event)
                self.draw_soon(step)
            case events.Result() if step := self._running.pop(event.call, None):
                step.result = event
                self.draw_soon(step)
            case events.Error(retry=True):
                self._failure = ErrorRow(event.message)
                self._append([self._failure])
            case events.Recap():
                self._plan = None
                self._append(self._event_rows.rows(event))
            case events.Idle():
                self._reply.end()
                self._wait, self._plan = "", None
                if self._count > _MAX_EVENTS and self.following:
                    self._ask_for_newest()
            case _:
                self._append(self._event_rows.rows(event))

    def _show_plan(self, event: events.Planned) -> None:
        if plan := plan_of_turn(reversed(self.rows)):
            plan.steps = event.steps
            self.redraw(plan)
        else:
            self._append([plan := PlanRow(event.steps)])
        self._plan = plan

    def _offer_retry(self, is_offered: bool) -> None:
        if self._failure and bool(self._failure.retry) != is_offered:
            self._failure.retry = self._retry if is_offered else None
            self.redraw(self._failure)

    def _retry(self) -> None:
        """The button goes at once, so that a double click says it once."""

        def failed(cause: str) -> None:
            self._state.bridge.failed.emit(cause)
            self._ask_for_newest()

        self._offer_retry(False)
        self._failure = None
        self._history.ask(commands.Say(self.conversation, "/retry", VIA), lambda _: None, failed)
        self.follow()

    def _append(self, rows: list[Row]) -> None:
        if rows:
            self.insert(len(self.rows) - len(self._footer.rows), rows)

    def _draw_footer(self) -> None:
        asks = self._state.requests(self.conversation)
        info = self._state.conversations.get(self.conversation)
        is_busy = bool(info and info.busy)
        # Live reasoning is its own sign of work.
        is_thinking = self._reply.is_thinking and not self._wait
        self._footer.describe_work(self._wait, self._plan.progress() if self._plan else "")
        self._footer.draw(asks, is_busy and not is_thinking)
        self._offer_retry(not is_busy)
        asked = {call.id for ask in asks for call in ask.calls}
        for call, step in self._running.items():
            if step.is_waiting != (call in asked):
                step.is_waiting = call in asked
                self.draw_soon(step)

    def _on_arranged(self) -> None:
        if self._has_older and self.near_top() and not self.is_behind() and self._early is None:
            self._has_older = False
            self._history.ask(commands.History(self.conversation, before=self._oldest), self._on_older_page)
        self._latest.setVisible(self.bar.maximum() - self.bar.value() > 40)
        self._latest.say(tr("Waiting for you") if self._footer.requests else tr("Latest"), "latest")
        self._latest.adjustSize()
        self._latest.move((self.width() - self._latest.width()) // 2, self.height() - self._latest.height() - 8)
