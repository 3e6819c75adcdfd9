"""The review page: what each conversation got done and what it parked, to allow or refuse in one go."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFocusEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QPushButton, QWidget

from yologate.frontends.qt.arming import ArmingFrame
from yologate.frontends.qt.call_view import CallView
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import Button, GlyphLabel, label, named, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, centred, down, frame, lay
from yologate.frontends.qt.widgets.row_list import Row, RowList, SimpleRow, heading_row
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.extensions import Page
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import VIA, when
from yologate.frontends.views.request_display import undo_badges, undo_coverage
from yologate.frontends.views.review_display import display_group, display_parked, parked_count, review_about
from yologate.protocol import commands, events
from yologate.protocol.commands import ParkedRequest, ReviewGroup
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# Changes that come close together are fetched once.
_RELOAD_MS = 50
_INDENT = 24


class _Tick(QCheckBox):
    """Stands for some requests, and is half ticked where only a part of them is."""

    def __init__(self, name: str, ids: Sequence[str], ticked: set[str], changed: Callable[[], None]) -> None:
        super().__init__()
        self.ids, self._ticked, self._changed = ids, ticked, changed
        named(self, name).draw()

    def draw(self) -> None:
        count, state = len(self._ticked.intersection(self.ids)), Qt.CheckState
        some = state.Checked if count == len(self.ids) else state.PartiallyChecked
        self.setCheckState(some if count else state.Unchecked)

    def nextCheckState(self) -> None:
        is_full = self._ticked.issuperset(self.ids)
        (self._ticked.difference_update if is_full else self._ticked.update)(self.ids)
        self._changed()


class _AnswerBar(ArmingFrame):
    def __init__(self, everything: _Tick) -> None:
        super().__init__(is_routine=False)
        self._has_choice = False
        self.refuse, self.allow = QPushButton(autoDefault=False), QPushButton(autoDefault=False)
        lay(self, centred(frame(across(everything, SPRING, self.refuse, self.allow), x=13)), 16, 10)
        styled(self, kind="section")

    def draw(self, count: int, is_dangerous: bool, is_current: bool) -> None:
        self._has_choice = bool(count) and is_current
        self.refuse.setText(tr("Refuse {count}", count=count) if count else tr("Refuse"))
        self.allow.setText(tr("Allow {count}", count=count) if count else tr("Allow"))
        styled(self.allow, kind="danger" if is_dangerous else "primary")
        self.disarm()

    def usable_buttons(self, is_armed: bool) -> dict[QPushButton, bool]:
        return {self.refuse: self._has_choice, self.allow: self._has_choice and is_armed}


class ReviewPage(Page):
    """Nothing is ticked until the user ticks it, so a request that comes later is never part of a yes."""

    def __init__(self, state: WindowState) -> None:
        self._ticked: set[str] = set()
        self._everything = _Tick(tr("Tick all"), [], self._ticked, self._draw_ticks)
        self._everything.setText(tr("Tick all"))
        self.list, self.bar = RowList(tr("Parked requests")), _AnswerBar(self._everything)
        super().__init__(tr("Parked requests"), down(self.list, self.bar, gap=0))
        self._bridge, self._commands = state.bridge, OpenRequests(self, state.bridge)
        self._listed: dict[str, tuple[ParkedRequest, Row]] = {}
        # False from the news of a change until the list shows it.
        self._is_current = False
        self._reload = soon(self, self._load, _RELOAD_MS)
        self.bar.refuse.clicked.connect(lambda: self._answer(False))
        self.bar.allow.clicked.connect(lambda: self._answer(True))
        self.bar.hide()
        state.bridge.happened.connect(self._on_event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.list.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self._go_stale()
        self._load()

    def _on_event(self, event: events.Event) -> None:
        if self.isVisible() and (isinstance(event, events.Reset) or event == events.Changed("parked")):
            self._go_stale()
            self.list.start_if_shown(self._reload)

    def _go_stale(self) -> None:
        self._commands.forget()
        if self._is_current:
            self._is_current = False
            self._draw_ticks()

    def _load(self) -> None:
        self._reload.stop()
        self._commands.ask(commands.Review(), self._take)

    def _take(self, groups: list[ReviewGroup]) -> None:
        before, self._listed = self._listed, {}
        count = sum(len(group.requests) for group in groups)
        rows = [heading_row(parked_count(count), review_about(count))]
        for group in groups:
            rows.append(SimpleRow(partial(self._group, group), 110, gap=24))
            for parked in group.requests:
                known, row = before.get(id := parked.ask.id, (None, None))
                if not row or known != parked:
                    self._ticked.discard(id)
                    row = SimpleRow(partial(self._request, parked), 150, gap=8)
                self._listed[id] = parked, row
                rows.append(row)
        self._ticked.intersection_update(self._listed)
        self._everything.ids, self._is_current = list(self._listed), True
        self.list.replace_all(rows)
        self.bar.setVisible(bool(count))
        self._draw_ticks()

    def _draw_ticks(self) -> None:
        for tick in self.findChildren(_Tick):
            tick.draw()
        is_dangerous = any(self._listed[id][0].ask.kinds for id in self._ticked)
        self.bar.draw(len(self._ticked), is_dangerous, self._is_current)

    def _answer(self, approve: bool) -> None:
        def answered(still_parked: list[str]) -> None:
            if len(still_parked) < len(ids):
                self._bridge.failed.emit(tr("Some of them had been answered already, or had expired."))

        ids = [id for id in self._listed if id in self._ticked]
        self.bar.settle()
        self._bridge.send(commands.AnswerParked(ids, approve, VIA), answered)

    def _group(self, group: ReviewGroup) -> QWidget:
        display = display_group(group)
        tick = _Tick(display.title, [it.ask.id for it in group.requests], self._ticked, self._draw_ticks)
        visit = Button(tr("Open the chat"), partial(self.wants_conversation.emit, group.conversation), "flat")
        visit.setAccessibleDescription(display.title)
        about = down(
            across(Stretched(wrapped_label(display.place, "small", "muted")), styled(visit, shape="small")), gap=4
        )
        about.setContentsMargins(_INDENT, 0, 0, 0)
        if display.done:
            about.addSpacing(4)
            about.addWidget(label(display.done_heading, "strong", "muted"))
        for line in display.done:
            about.addLayout(across(down(GlyphLabel("tick", "safe"), SPRING), Stretched(wrapped_label(line)), gap=6))
        about.addSpacing(4)
        about.addWidget(label(display.waiting_heading, "strong", "muted"))
        layout = down(across(tick, Stretched(wrapped_label(display.title, "title")), gap=2), about, gap=2)
        made = frame(layout)
        layout.setContentsMargins(13, 0, 0, 0)
        return made

    def _request(self, parked: ParkedRequest) -> QWidget:
        def folded() -> None:
            row.keeps_widget = True

        (request, note), row = display_parked(parked), self._listed[parked.ask.id][1]
        tick = _Tick(one_line(request.headline), [parked.ask.id], self._ticked, self._draw_ticks)
        calls = [CallView(call, has_tick=False) for call in request.calls]
        for call in calls:
            call.fold.clicked.connect(folded)
        times = tr("Parked {time} · waits until {end}", time=when(parked.parked), end=when(parked.ask.expires))
        facts = across(Stretched(label(times, "small", "muted")))
        text, tone = undo_badges()[undo_coverage(request.calls)]
        if text:
            facts.addWidget(label(text, "badge", tone))
        body = down(*([label(note, tone="yolo")] if note else []), *calls, facts, gap=6)
        body.setContentsMargins(_INDENT, 0, 0, 0)
        heading = across(tick, Stretched(wrapped_label(request.headline, "strong")), gap=2)
        return frame(down(heading, body, gap=2), "card", x=12, y=10)
