"""Tracks which of a transcript's steps can be undone or redone."""

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.window.state import OpenRequests
from yologate.frontends.qt.window.transcript.growing_rows import GrowingRowList
from yologate.frontends.qt.window.transcript.step_row import StepRow
from yologate.frontends.qt.window.wording import VIA
from yologate.protocol import commands, events
from yologate.protocol.records import Step

_UNDOABLE_STEPS = 1000


class UndoableSteps:
    """The StepHost of a transcript's rows."""

    def __init__(self, column: GrowingRowList, bridge: RuntimeBridge) -> None:
        self._column, self._bridge = column, bridge
        self._commands = OpenRequests(column, bridge)
        self._conversation = self._workspace = ""
        self._undone: dict[int, bool] = {}

    def open(self, conversation: str) -> None:
        self._conversation, self._workspace, self._undone = conversation, "", {}

    def follow_folder(self, workspace: str) -> None:
        """A step means something only in the folder to which it was applied."""
        if workspace != self._workspace:
            self._workspace = workspace
            self._on_steps([])
            self._commands.forget()
            self._commands.ask(commands.Timeline(workspace, _UNDOABLE_STEPS), self._on_steps, lambda _: None)

    def on_event(self, event: events.Event) -> None:
        match event:
            case events.Undone() if event.workspace == self._workspace:
                self._undone.update((step, not event.redo) for step in event.steps if step in self._undone)
                self._redraw()
            case _ if event.conversation != self._conversation:
                pass
            case events.Result() if event.step is not None and event.workspace == self._workspace:
                self._undone[event.step] = False
            case events.Changed("steps"):
                self._commands.ask(commands.History(self._conversation), self._on_late_steps)

    def is_undone(self, result: events.Result) -> bool | None:
        is_here = result.workspace == self._workspace
        return self._undone.get(result.step) if is_here and result.step is not None else None

    def toggle_undo(self, step: int) -> None:
        self._bridge.send(commands.Undo(self._workspace, step, redo=self._undone[step], via=VIA))

    def hold(self) -> None:
        self._column.hold()

    def _on_steps(self, steps: list[Step]) -> None:
        self._undone = {step.id: step.undone for step in steps}
        self._redraw()

    def _on_late_steps(self, page: commands.HistoryPage) -> None:
        """Another agent's file change gets its step after its result."""
        results = {it.call: it for it in page.events if isinstance(it, events.Result)}
        for row in self._column.rows:
            if isinstance(row, StepRow) and row.result and (result := results.get(row.result.call)):
                row.result = result
                if result.step is not None and result.workspace == self._workspace:
                    self._undone.setdefault(result.step, False)
        self._redraw()

    def _redraw(self) -> None:
        for row in self._column.rows:
            if isinstance(row, StepRow) and row.widget:
                self._column.draw_soon(row)
