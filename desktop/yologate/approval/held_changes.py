"""Judges the changes that a command in place has to wait with, and makes steps of what a background command saved."""

import dataclasses
from collections.abc import Awaitable, Callable, Sequence

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.command_notes import changes_note
from yologate.approval.predicted_effects import named_paths
from yologate.approval.temporary_changes import TemporaryChanges
from yologate.platform.threads import to_the_end
from yologate.policy.changes.assess import assess
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.verdict import uncovered
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandRun
from yologate.text.translation import tr
from yologate.undo.journal import StepLabel
from yologate.workspace.changes import Change, ChangeSet, FileView
from yologate.workspace.temporary_files import TemporaryFiles


@dataclasses.dataclass
class HeldChanges:
    """Serves one command. `hints` is given the files as they were before a change."""

    context: CallContext
    call: PendingCall
    hints: Callable[[FileView], ChangeHints]
    ask: Callable[[Effect], Awaitable[bool]]
    # The latest step, and what the model is told of its changes.
    step: int | None = None
    notes: list[str] = dataclasses.field(default_factory=list)
    _allowed: list[Effect] = dataclasses.field(default_factory=list)

    def _effects(self, changes: ChangeSet) -> list[Effect]:
        return assess(changes, self.context.workspace, self.hints(changes.before)).effects if changes.changes else []

    def _with_rules(self, changes: Sequence[Change], given: Sequence[Effect]) -> list[Effect]:
        context, effects = self.context, [*given, *self._effects(ChangeSet.of(changes, FileView()))]
        paths = list(named_paths(effects, context.workspace))
        guarded = context.caller.guards(paths, None) if context.caller.guards else []
        return [*effects, *context.rules.about_call("", effects, paths, context.workspace), *guarded]

    async def confirm(self, changes: Sequence[Change], given: Sequence[Effect]) -> bool:
        """The yes to starting it covers what is routine."""
        effects = await to_the_end(lambda: self._with_rules(changes, given))
        for effect in uncovered(effects, True, self.call.approved):
            if not await self.ask(effect):
                return False
        self._allowed += (effect for effect in effects if effect.kind in ("delete", "overwrite"))
        return True

    def record(self, run: CommandRun) -> None:
        """For a worker thread."""
        try:
            split = TemporaryChanges(run.changes, run.temporary or TemporaryFiles(self.context.workspace))
            split.claim()
            if split.others.changes:
                self._adopt(run, split.others)
        except (YologateError, OSError) as error:
            text = tr("Its changes stay, but cannot be undone: {cause}", cause=error)
            folder = run.keep_originals()
            run.notices += [text, *([tr("The other versions are in {folder}.", folder=folder)] if folder else [])]
        finally:
            run.close()

    def record_lasting(self, changes: ChangeSet) -> None:
        """For a worker thread."""
        if (others := TemporaryChanges(changes, TemporaryFiles(self.context.workspace)).others).changes:
            self._add_step(others)

    def _add_step(self, changes: ChangeSet) -> list[Effect]:
        context, record, effects = self.context, self.call.record, self._effects(changes)
        summary = context.redactor.redact(f"{record.tool}: {record.summary}")
        label = StepLabel(context.conversation, context.turn, summary, by_command=True, incidental=not effects)
        self.step = context.journal.adopt(changes, label).id or self.step
        self.notes += filter(None, [changes_note(effects, context.redactor)])
        return effects

    def _adopt(self, run: CommandRun, changes: ChangeSet) -> None:
        effects = self._add_step(changes)
        # What it writes within a file that it has open cannot be made to wait.
        unasked = [it for it in uncovered(effects, True, self._allowed) if it.kind in ("delete", "overwrite")]
        if unasked and (folder := run.keep_originals()):
            run.notices += [f"{effect.target}: {effect.reason}" for effect in unasked]
            run.notices.append(tr("The other versions are in {folder}.", folder=folder))
