"""The plan for changes that are known in full: a file tool's, or those of a command that has run."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.approval.call import CallPlan, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.change_review import note_landed, review
from yologate.approval.command_notes import changes_note, really_changed
from yologate.approval.external_calls import ExternalChanges
from yologate.approval.temporary_changes import TemporaryChanges
from yologate.platform.threads import to_the_end
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import REFUSED_KINDS, Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice
from yologate.sandbox.backend import CommandRun
from yologate.sandbox.snapshot.backend import note_other_writes
from yologate.text.translation import tr
from yologate.tools.tool import FileChanges, ToolOutcome
from yologate.undo.files import remove_tree
from yologate.undo.journal import StepLabel
from yologate.workspace.changes import ChangeSet, Chmod, FileView, Move
from yologate.workspace.temporary_files import TemporaryFiles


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
        self._has_landed = self._is_withheld = False
        self._told = ""
        self.fails = outcome.failed
        self.reached_out = self.is_final = source.reached_out
        is_staged = isinstance(source, StagedFiles)
        self._temporary = (None if isinstance(source, StagedFiles) else source.temporary) or TemporaryFiles(
            context.workspace
        )
        changes = self._split().others
        # A later command's overlay can be laid only over changes in the workspace.
        self.is_exact = all(map(context.workspace.contains, source.changes.tops()))
        if isinstance(source, CommandRun):
            hints = dataclasses.replace(hints, is_shared=source.is_shared)
        self._assessment = review(context, call, changes, hints, changes.before if source.in_place else FileView())
        found, self.authored = self._assessment.effects, self._assessment.authored
        if not found and isinstance(source, StagedFiles) and source.announced_as is not None:
            # Nothing of an agent's own write can be left out.
            found = [Effect("edit", context.workspace.show(it.path), undoable=True) for it in changes.changes]
        # With no effects there is nothing but caches, which safe mode leaves out rather than ask about.
        self._is_incidental = not found
        is_left_running = not isinstance(source, StagedFiles) and source.keep_running is not None
        self._lands = bool(found) or (
            bool(changes.changes) and (is_left_running or (context.is_yolo() and call.is_next))
        )
        if found and not context.journal.has_room(changes):
            reason = tr("The undo store is full. Raise its limit in the settings, or leave yolo to free it.")
            found = [*(replace(effect, undoable=False) for effect in found), Effect("no_undo", reason=reason)]
        self.effects = [*further_effects, *found]
        self._found, self._is_cache_only = found, bool(changes.changes) and not found
        self._changed = [] if is_staged else really_changed(found, changes, context.workspace.root)
        self._written = source.written if isinstance(source, StagedFiles) and call.model_id else None

    def _split(self) -> TemporaryChanges:
        return TemporaryChanges(self._source.changes, self._temporary)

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
        changes = self._source.changes.changes
        return view.after([it for it in changes if self._lands or self._temporary.holds(it.path)])

    def changed_paths(self) -> Iterator[Path]:
        changes = self._split().others
        after = changes.after
        for change in changes.changes if self._lands else ():
            yield change.path
            if not isinstance(change, Chmod):
                for top in (change.path, change.source) if isinstance(change, Move) else (change.path,):
                    yield from (path for view in (changes.before, after) for path, _ in view.walk(top))

    async def apply(self) -> ToolOutcome | CallPlan:
        outcome = await to_the_end(self._land) if self._source.changes.changes or self._is_withheld else self._outcome
        self._has_landed = True
        if isinstance(self._source, StagedFiles):
            return outcome
        note = changes_note(self._changed, self._context.redactor)
        if self.was_to_change and not self._changed and not self._is_cache_only:
            note = "[No file in the workspace changed.]"
        if self._source.notices:
            outcome = dataclasses.replace(
                outcome, text="\n".join([outcome.text.rstrip(), *self._source.notices]).lstrip()
            )
        same = {it.target for it in self._found} - {it.target for it in self._changed}
        return dataclasses.replace(outcome, note="\n".join(filter(None, [outcome.note, note])), unchanged=sorted(same))

    def _label(self) -> StepLabel:
        context, record = self._context, self._call.record
        summary = context.redactor.redact(f"{record.tool}: {record.summary}")
        by_command = not isinstance(self._source, StagedFiles)
        part_of = self._call.id if self.has_lasting_changes else ""
        return StepLabel(context.conversation, context.turn, summary, by_command, self._is_incidental, part_of)

    def _land(self) -> ToolOutcome:
        context, source, written = self._context, self._source, self._written
        self.check_seen()
        digests = context.seen.digests(written, source.changes.after) if written else ("", "")
        if source.in_place and not self._lands and self._split().others.changes:
            self._withhold()
        step = self._commit(self._split())
        self._has_landed = True
        if isinstance(source, CommandRun):
            source.complete()
        note_other_writes(context.workspace, self.tops())
        if self._lands:
            note_landed(context, self._assessment)
        if written:
            context.seen.note_written(written, *digests)
        root = context.workspace.root
        context.seen.note_moves({root / it.source: root / it.target for it in self._found if it.kind == "move"})
        return dataclasses.replace(self._outcome, step=step or None)

    def _commit(self, split: TemporaryChanges) -> int:
        """Gives the step, or 0."""
        journal, source = self._context.journal, self._source
        changes = split.others if self._lands and split.others.changes else None
        if isinstance(source, StagedFiles) and source.announced_as is not None:
            split.claim(is_expected=True)
            if changes:
                journal.expect(changes, self._label(), source.announced_as)
            return 0
        if source.in_place:
            split.claim()
            return journal.adopt(changes, self._label()).id if changes else 0
        split.stage_copies(self._context.workspace)
        step = journal.land(changes, self._label()).id if changes else 0
        # Only now, since after a conflict the command runs again.
        split.apply()
        return step

    def _withhold(self) -> None:
        source = self._source
        source.withhold()
        if isinstance(source, CommandRun) and not self._is_withheld:
            self._is_withheld = True
            lasting = source.lasting and TemporaryChanges(source.lasting, self._temporary)
            if source.lasting and source.lasting.changes:
                self.is_final = self.has_lasting_changes = True
            if lasting and lasting.others.changes:
                self._context.journal.adopt(lasting.others, self._label())

    def what_stays(self) -> str:
        return " ".join(self._source.notices) if isinstance(self._source, CommandRun) else ""

    async def withhold(self) -> None:
        if self._source.in_place or (isinstance(self._source, CommandRun) and self._source.lasting):
            await self._telling_what_stays(self._withhold)

    async def discard(self) -> None:
        await self._telling_what_stays(self._close)

    async def _telling_what_stays(self, work: Callable[[], None]) -> None:
        """At once, since after a stop, a crash or a new run no result would say where the user's files are kept."""
        try:
            await to_the_end(work)
        finally:
            if not self._has_landed and (text := self.what_stays()) != self._told:
                self._told = text
                self._context.bus.tell(Notice(text, conversation=self._context.conversation))

    def _close(self) -> None:
        try:
            if not self._has_landed:
                self._withhold()
                if isinstance(self._source, CommandRun):
                    self._source.take_back_state()
        finally:
            self._source.close()
