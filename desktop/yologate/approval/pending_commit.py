"""The plan for changes that are known in full: a file tool's, or those of a command that has run."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.approval.call import CallPlan, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.command_notes import changes_note, really_changed
from yologate.approval.external_calls import ExternalChanges
from yologate.platform.threads import to_the_end
from yologate.policy.changes.assess import assess
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import REFUSED_KINDS, Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandRun
from yologate.sandbox.snapshot.backend import note_other_writes
from yologate.text.translation import tr
from yologate.tools.tool import FileChanges, ToolOutcome
from yologate.undo.files import remove_tree
from yologate.undo.journal import StepLabel
from yologate.workspace.changes import ChangeSet, Chmod, FileView, Move


class StagedFiles:
    """A file tool's changes, in the shape of a command's."""

    in_place = False
    reached_out = False

    def __init__(self, proposal: FileChanges, view: FileView) -> None:
        self._stage = proposal.stage
        self.announced_as = proposal.key if isinstance(proposal, ExternalChanges) else None
        self.written = proposal.written
        self.changes = ChangeSet.of(proposal.changes, view)

    def withhold(self) -> None:
        pass

    def close(self) -> None:
        if self._stage:
            remove_tree(self._stage)


class PendingCommit(CallPlan):
    """Made on a worker thread."""

    is_kept = True
    # Its command's text says that it changes files, so it is news if it did not, as when sed matches nothing.
    was_to_change = False

    def __init__(
        self,
        context: CallContext,
        call: PendingCall,
        source: CommandRun | StagedFiles,
        hints: ChangeHints,
        outcome: ToolOutcome,
        further_effects: Sequence[Effect],
    ) -> None:
        self._context, self._call, self._source, self._outcome = context, call, source, outcome
        self._has_landed = False
        self.fails = outcome.failed
        self.reached_out = self.is_final = source.reached_out
        changes = source.changes
        found: list[Effect] = []
        if changes.changes:
            assessment = assess(changes, context.workspace, hints)
            found, self.authored = assessment.effects, assessment.authored
        if not found and isinstance(source, StagedFiles) and source.announced_as is not None:
            # Nothing of an agent's own write can be left out.
            found = [Effect("edit", context.workspace.show(it.path), undoable=True) for it in changes.changes]
        # With no effects there is nothing but caches, which safe mode leaves out rather than ask about.
        self._is_incidental = not found
        self._lands = bool(found) or (bool(changes.changes) and context.is_yolo() and call.is_next)
        if found and not context.journal.has_room(changes):
            reason = tr("The undo store is full. Raise its limit in the settings, or leave yolo to free it.")
            found = [*(replace(effect, undoable=False) for effect in found), Effect("no_undo", reason=reason)]
        self.effects = [*further_effects, *found]
        self._found, self._is_cache_only = found, bool(changes.changes) and not found
        is_staged = isinstance(source, StagedFiles)
        self._changed = [] if is_staged else really_changed(found, changes, context.workspace.root)
        self._written = source.written if isinstance(source, StagedFiles) and call.model_id else None

    def check_seen(self) -> None:
        """Fails a whole write that rests on an old or partial read."""
        written, workspace = self._written, self._context.workspace
        is_refused = any(effect.kind in REFUSED_KINDS for effect in self._found)
        if not written or is_refused or not self._source.changes.before.exists(written.path):
            return
        if objection := self._context.seen.objection(written, workspace.show(written.path)):
            why, was_read = objection
            # Of a file that was never read, the question about its loss says more.
            if was_read or not any(effect.kind == "overwrite" for effect in self._found):
                raise YologateError(why)

    def tops(self) -> list[Path]:
        return self._source.changes.tops()

    def over(self, view: FileView) -> FileView:
        return view.after(self._source.changes.changes) if self._lands else view

    def changed_paths(self) -> Iterator[Path]:
        changes = self._source.changes
        after = changes.after
        for change in changes.changes if self._lands else ():
            yield change.path
            if not isinstance(change, Chmod):
                for top in (change.path, change.source) if isinstance(change, Move) else (change.path,):
                    yield from (path for view in (changes.before, after) for path, _ in view.walk(top))

    async def apply(self) -> ToolOutcome:
        outcome = await to_the_end(self._land) if self._lands else self._outcome
        if isinstance(self._source, StagedFiles):
            return outcome
        note = changes_note(self._changed, self._context.redactor)
        if self.was_to_change and not self._changed and not self._is_cache_only:
            note = "[No file in the workspace changed.]"
        same = {it.target for it in self._found} - {it.target for it in self._changed}
        return dataclasses.replace(outcome, note="\n".join(filter(None, [outcome.note, note])), unchanged=sorted(same))

    def _land(self) -> ToolOutcome:
        context, source = self._context, self._source
        label = StepLabel(
            context.conversation,
            context.turn,
            context.redactor.redact(f"{self._call.record.tool}: {self._call.record.summary}"),
            by_command=not isinstance(source, StagedFiles),
            incidental=self._is_incidental,
        )
        step, written = 0, self._written
        self.check_seen()
        digests = context.seen.digests(written, source.changes.after) if written else ("", "")
        if isinstance(source, StagedFiles) and source.announced_as is not None:
            context.journal.expect(source.changes, label, source.announced_as)
        else:
            land = context.journal.adopt if source.in_place else context.journal.land
            step = land(source.changes, label).id
        self._has_landed = True
        note_other_writes(context.workspace, self.tops())
        context.facts.add("authored", self.authored)
        if written:
            context.seen.note_written(written, *digests)
        root = context.workspace.root
        context.seen.note_moves({root / it.source: root / it.target for it in self._found if it.kind == "move"})
        return dataclasses.replace(self._outcome, step=step or None)

    async def withhold(self) -> None:
        if self._source.in_place:
            await to_the_end(self._source.withhold)

    async def discard(self) -> None:
        await to_the_end(self._close)

    def _close(self) -> None:
        try:
            if self._source.in_place and not self._has_landed:
                self._source.withhold()
        finally:
            self._source.close()
