"""Turns stored events into transcript rows, whether they are live or come from the history."""

import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from yologate.frontends.qt.widgets.row_list import Row, SimpleRow
from yologate.frontends.qt.window.attachments import save_as
from yologate.frontends.qt.window.state import WindowState
from yologate.frontends.qt.window.transcript import message_rows
from yologate.frontends.qt.window.transcript.growing_rows import GrowingRowList
from yologate.frontends.qt.window.transcript.message_rows import ErrorRow, ModelReply, RecapRow
from yologate.frontends.qt.window.transcript.plan_row import PlanRow
from yologate.frontends.qt.window.transcript.reasoning_row import ReasoningRow
from yologate.frontends.qt.window.transcript.step_row import StepHost, StepRow
from yologate.frontends.qt.window.wording import VIA
from yologate.frontends.views.turn_text import PLAN_TOOL
from yologate.policy.wording import answer_words
from yologate.protocol import commands, events


def signature_rows(event: events.Event) -> list[Row]:
    """Goes above what a delegated agent said."""
    if isinstance(event, events.Reply) and event.source == "model" and event.sender:
        return [SimpleRow(partial(message_rows.signature, event.sender), 20)]
    return []


def plan_of_turn(rows: Iterable[Row]) -> PlanRow | None:
    """The checklist among these rows, up to the first end of a turn."""
    found = next((row for row in rows if isinstance(row, (PlanRow, RecapRow))), None)
    return found if isinstance(found, PlanRow) else None


class EventRows:
    def __init__(self, column: GrowingRowList, state: WindowState, steps: StepHost) -> None:
        self._column, self._state, self._steps = column, state, steps
        # The next step is one that the user typed as `!command`.
        self.is_command = False

    def step(self, event: events.Started | events.Result) -> StepRow:
        step = StepRow(event.tool, event.summary, self._steps)
        step.is_typed, self.is_command = self.is_command, False
        return step

    def rows(self, event: events.Event) -> list[Row]:
        return [*signature_rows(event), row] if (row := self._row(event)) else []

    def older_rows(self, page: list[events.Event]) -> list[Row]:
        """To go above the column's. A turn keeps one checklist, even where it spans pages."""
        is_command = self.is_command
        rows: list[Row] = []
        for event in page:
            if isinstance(event, events.Planned) and (plan := plan_of_turn(reversed(rows))):
                plan.steps = event.steps
            else:
                rows += self.rows(event)
        self.is_command = is_command
        if (outdated := plan_of_turn(reversed(rows))) and plan_of_turn(self._column.rows):
            rows.remove(outdated)
        return rows

    def _row(self, event: events.Event) -> Row | None:
        match event:
            case events.Said():
                self.is_command = event.text.lstrip().startswith("!")
                return SimpleRow(partial(message_rows.user_message, event.text, event.files), gap=18)
            case events.Reply(source="model"):
                reply = ModelReply()
                reply.finish(event.text)
                self._column.draw_soon(reply)
                return reply
            case events.Reply():
                sender = self._state.conversations.get(event.sender)
                name = (sender and sender.title) or event.sender
                switch = partial(self._switch, event.conversation)
                return SimpleRow(partial(message_rows.plain_reply, event, name, switch, self._save), 60)
            case events.Reasoning() if event.text.strip():
                reasoning = ReasoningRow(self._column.unfold)
                reasoning.finish(event.text)
                return reasoning
            case events.Planned():
                return PlanRow(event.steps)
            case events.Recap():
                return RecapRow(event)
            case events.Notice():
                return SimpleRow(partial(message_rows.notice, event.text))
            case events.Answered(outcome="approved" | "denied") if event.via not in (VIA, "dialog"):
                return SimpleRow(partial(message_rows.notice, f"{answer_words(event)} · {event.headline}"))
            case events.Parked():
                return SimpleRow(partial(message_rows.parked, event, self._state.review_wanted.emit))
            case events.Error():
                return ErrorRow(event.message)
            case events.Result() if (event.tool, event.status) != (PLAN_TOOL, "ok"):
                step = self.step(event)
                step.result = event
                return step
        return None

    def _switch(self, conversation: str, yolo: bool) -> None:
        self._state.bridge.send(commands.SetMode(conversation, yolo, via=VIA))

    def _save(self, path: str) -> None:
        save_as(self._column, Path(path).name, partial(shutil.copyfile, path), self._state.bridge.failed.emit)
