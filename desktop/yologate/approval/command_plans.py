"""The plans for a shell command: before it may run, and once its changes are known."""

import dataclasses
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path

from yologate.approval.call import CallPlan
from yologate.approval.pending_commit import PendingCommit
from yologate.approval.predicted_effects import (
    access_of,
    named_paths,
    reaches_outside,
)
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandRun
from yologate.tools.tool import ToolOutcome
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import Workspace


class FinishedCommand(PendingCommit):
    """A command whose changes are known."""

    after_landing: Callable[[], str]
    run_again: Callable[[], Awaitable[CallPlan]] | None = None

    def add_output(self, text: str, effects: Sequence[Effect]) -> None:
        self._outcome = dataclasses.replace(self._outcome, text=self._outcome.text + text)
        self.effects = [*self.effects, *effects]

    async def apply(self) -> ToolOutcome | CallPlan:
        if self.run_again and isinstance(self._source, CommandRun) and self._source.was_cut_short and not self.is_final:
            # Only a new run brings back what it left running.
            await self._call.drop_plan()
            return await self.run_again()
        outcome = await super().apply()
        assert isinstance(outcome, ToolOutcome)
        return dataclasses.replace(outcome, note="\n".join(filter(None, [outcome.note, self.after_landing()])))


class PendingCommand(CallPlan):
    """A command that may not run before its verdict."""

    # What an earlier run of it has displaced.
    notice = ""

    def __init__(
        self,
        workspace: Workspace,
        run: Callable[[Sequence[Effect]], Awaitable[CallPlan]],
        effects: Sequence[Effect],
        after: FileView | None,
    ) -> None:
        self._workspace, self._run, self._after = workspace, run, after
        self.effects = effects
        self.is_exact = not effects

    def what_stays(self) -> str:
        return self.notice

    def over(self, view: FileView) -> FileView:
        return self._after or view

    def changed_paths(self) -> Iterator[Path]:
        return named_paths(self.effects, self._workspace)

    async def apply(self) -> CallPlan:
        self.reached_out = self.is_final = reaches_outside(access_of(self.effects))
        return await self._run(self.effects)
