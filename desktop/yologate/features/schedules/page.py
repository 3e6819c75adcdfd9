"""The schedules: listed, paused and edited."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from yologate.features.schedules import commands as schedules
from yologate.features.schedules.commands import Schedule
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import Banner, Button, ElidedLabel, Indicator, label, named
from yologate.frontends.qt.widgets.fields import form
from yologate.frontends.qt.widgets.layout import SPRING, across, card, down, frame, lay, scrolling
from yologate.frontends.qt.widgets.row_list import Row, RowList, SimpleRow, heading_row
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.attachments import pick_workspace
from yologate.frontends.qt.window.extensions import Page
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import VIA, when
from yologate.protocol import commands, events
from yologate.text.formatting import one_line, visible
from yologate.text.translation import tr

_TYPING_MS = 250


class ScheduleEditor(QWidget):
    ended = Signal()

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._previews, self._requests = OpenRequests(self, state.bridge), OpenRequests(self, state.bridge)
        self._id: str | None = None
        self._workspace: str | None = None
        self._title, self._when = named(QLineEdit(), tr("Title")), named(QLineEdit(), tr("When"))
        self._when.setPlaceholderText(tr("every Friday at 17:00"))
        self._zone = named(QLineEdit(placeholderText=tr("As this computer")), tr("Time zone"))
        self._task = styled(named(QPlainTextEdit(tabChangesFocus=True), tr("Task")), kind="field")
        self._task.setFixedHeight(130)
        self._folder = Button(tr("Folder"), self._pick_folder, "choice", "folder")
        self._next, self._failure = label(kind="small", tone="muted"), Banner("danger")
        self._saving = Button(tr("Save"), self._save, "primary")
        timing = self._when, down(self._when, self._next, gap=3)
        fields = form(self._title, self._task, timing, self._zone, self._folder)
        buttons = across(SPRING, Button(tr("Cancel"), self.ended.emit), self._saving)
        lay(self, down(scrolling(down(card(fields, self._failure, buttons), SPRING), 620)))
        self._typed = soon(self, self._preview, _TYPING_MS)
        for field in (self._when, self._zone):
            field.textChanged.connect(lambda: self._typed.start())

    def edit(self, schedule: Schedule | None) -> None:
        self._id = schedule.conversation.id if schedule else None
        self._title.setText(schedule.conversation.title if schedule else "")
        self._task.setPlainText(schedule.task if schedule else "")
        self._when.setText(schedule.when if schedule else "")
        self._zone.setText(schedule.zone if schedule else "")
        self._take_folder(schedule.conversation.workspace if schedule else None)
        self._failure.hide()
        self._saving.setEnabled(True)
        self._preview()
        self._title.setFocus()

    def _take_folder(self, folder: str | None) -> None:
        self._workspace = folder
        shown = one_line(folder or "~/Yologate")
        self._folder.say(shown if len(shown) < 32 else f"…{shown[-30:]}", "folder")
        self._folder.setAccessibleName(tr("Folder"))

    def _pick_folder(self) -> None:
        pick_workspace(self, self._workspace or "", self._take_folder)

    def _preview(self) -> None:
        self._previews.forget()
        if not self._when.text().strip():
            self._next.setText(tr("Plain words, or five fields of cron."))
            return
        self._previews.ask(
            schedules.PreviewSchedule(self._when.text(), self._zone.text()),
            lambda runs: self._next.setText(tr("Next: {time}", time=", ".join(runs))),
            lambda problem: self._next.setText(visible(problem)),
        )

    def _save(self) -> None:
        fields = self._task.toPlainText(), self._when.text(), self._title.text(), self._zone.text()
        self._saving.setEnabled(False)
        wanted = schedules.SaveSchedule(*fields, self._workspace, self._id)
        self._requests.ask(wanted, lambda _: self.ended.emit(), self._failed)

    def _failed(self, cause: str) -> None:
        self._saving.setEnabled(True)
        self._failure.say(cause)


class SchedulesPage(Page):
    def __init__(self, state: WindowState) -> None:
        self._list, self._editor = RowList(tr("Schedules")), ScheduleEditor(state)
        self._new = Button(tr("New schedule"), lambda: self._edit(None), icon="plus")
        super().__init__(tr("Schedules"), down(self._list, self._editor), self._new)
        self._send = state.bridge.send
        self._requests = OpenRequests(self, state.bridge)
        self._ids: set[str] = set()
        self._later = soon(self, self._load, 30)
        self._editor.ended.connect(lambda: self._show_editor(False))
        self._show_editor(False)
        state.bridge.happened.connect(self._on_event)

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _on_event(self, event: events.Event) -> None:
        is_about_one = isinstance(event, events.Mode | events.Listed | events.Removed | events.Busy | events.Idle)
        is_stale = event in (events.Changed(schedules.TOPIC), events.Reset())
        if (is_stale or (is_about_one and event.conversation in self._ids)) and self.isVisible():
            self._later.start()

    def _load(self) -> None:
        self._requests.forget()
        self._requests.ask(schedules.ListSchedules(), self._take)

    def _show_editor(self, is_shown: bool) -> None:
        self._editor.setVisible(is_shown)
        self._list.setVisible(not is_shown)
        self._new.setVisible(not is_shown)

    def _edit(self, schedule: Schedule | None) -> None:
        self._show_editor(True)
        self._editor.edit(schedule)

    def _take(self, found: list[Schedule]) -> None:
        self._ids = {schedule.conversation.id for schedule in found}
        about = tr(
            "Each runs in a conversation of its own, in that conversation's mode, while Yologate is running. "
            "What needs a yes is parked for your review."
        )
        rows: list[Row] = [heading_row(tr("Tasks at set times") if found else tr("There are no schedules."), about)]
        self._list.replace_all(rows + [SimpleRow(partial(self._row, schedule), 130, gap=10) for schedule in found])

    def _doing(self, command: commands.Command[None]) -> Callable[[], None]:
        return lambda: self._send(command)

    def _mode_switch(self, schedule: Schedule) -> QWidget:
        halves = []
        for yolo, name, icon in ((False, tr("Safe"), "shield"), (True, tr("Yolo"), "bolt")):
            is_lit, tone = yolo == schedule.conversation.yolo, "yolo" if yolo else "safe"
            switch = self._doing(commands.SetMode(schedule.conversation.id, yolo, via=VIA))
            half = styled(Indicator(name, (lambda: None) if is_lit else switch, "segment", icon), tone=tone)
            half.setChecked(is_lit)
            half.say(name, icon, tone if is_lit else "muted")
            halves.append(half)
        return frame(across(*halves, gap=0), "switch", x=2, y=2)

    def _row(self, schedule: Schedule) -> QWidget:
        id, paused = schedule.conversation.id, schedule.paused
        coming = tr("Next: {time}", time=when(schedule.next_run)) if schedule.next_run else tr("No more runs")
        state = tr("Working…") if schedule.conversation.busy else tr("Paused") if paused else coming
        pause = self._doing(schedules.PauseSchedule(id, not paused))
        for_good = Button(tr("Remove for good"), self._doing(schedules.RemoveSchedule(id, VIA)), "danger")
        remove = Button(tr("Remove…"), for_good.show, "flat", "close", icon_only=True)
        buttons = across(
            Button(tr("Resume") if paused else tr("Pause"), pause, "flat", "play" if paused else "pause"),
            Button(tr("Run now"), self._doing(schedules.RunSchedule(id)), "flat"),
            Button(tr("Edit"), partial(self._edit, schedule), "flat"),
            Button(tr("Open"), partial(self.wants_conversation.emit, id), "flat"),
            SPRING,
            for_good,
            remove,
            gap=2,
        )
        remove.clicked.connect(remove.hide)
        top = across(ElidedLabel(schedule.conversation.title, "strong"), self._mode_switch(schedule))
        timing = ElidedLabel(" · ".join(filter(None, (schedule.when, schedule.zone, state))), tone="accent")
        made = frame(down(top, timing, ElidedLabel(schedule.task, tone="muted"), buttons, gap=4), "card", x=14, y=10)
        for_good.hide()
        return made
