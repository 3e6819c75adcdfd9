"""Judges the changes that a command in place has to wait with, and makes steps of what a background command saved."""

import dataclasses
from collections.abc import Awaitable, Callable, Sequence

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.change_review import note_landed, review
from yologate.approval.command_notes import changes_note
from yologate.approval.predicted_effects import named_paths
from yologate.approval.temporary_changes import TemporaryChanges
from yologate.platform.threads import to_the_end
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

    def _with_rules(self, changes: Sequence[Change], given: Sequence[Effect]) -> list[Effect]:
        context, disk = self.context, FileView()
        hints = dataclasses.replace(self.hints(disk), is_background=True)
        effects = [*given, *review(context, self.call, ChangeSet.of(changes, disk), hints).effects]
        paths = list(named_paths(effects, context.workspace))
        guarded = context.caller.guards(paths, None) if context.caller.guards else []
        return [*effects, *context.rules.about_call("", effects, paths, context.workspace), *guarded]

    async def confirm(self, changes: Sequence[Change], given: Sequence[Effect]) -> bool:
        """The yes to starting it covers what is routine."""
        effects = await to_the_end(lambda: self._with_rules(changes, given))
        for effect in uncovered(effects, True, self.call.approved, self.context.standing()):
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
            self._add_step(others, is_shared=lambda _: True)

    def _add_step(self, changes: ChangeSet, is_shared: Callable[[str], bool]) -> list[Effect]:
        context, record = self.context, self.call.record
        hints = dataclasses.replace(self.hints(changes.before), is_shared=is_shared, is_background=True)
        effects = (assessment := review(context, self.call, changes, hints)).effects
        summary = context.redactor.redact(f"{record.tool}: {record.summary}")
        label = StepLabel(context.conversation, context.turn, summary, by_command=True, incidental=not effects)
        self.step = context.journal.adopt(changes, label).id or self.step
        # What it saved may have been entered by the user, so it is never rewritten unasked.
        note_landed(context, dataclasses.replace(assessment, authored=set()))
        self.notes += filter(None, [changes_note(effects, context.redactor)])
        return effects

    def _adopt(self, run: CommandRun, changes: ChangeSet) -> None:
        effects = self._add_step(changes, run.is_shared)
        # What it writes within a file that it has open cannot be made to wait.
        unasked = uncovered(effects, True, self._allowed, self.context.standing())
        unasked = [effect for effect in unasked if effect.kind in ("delete", "overwrite")]
        if unasked and (folder := run.keep_originals()):
            run.notices += [f"{effect.target}: {effect.reason}" for effect in unasked]
            run.notices.append(tr("The other versions are in {folder}.", folder=folder))
