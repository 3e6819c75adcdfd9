"""Judges a call's changes with what its conversation knows, and remembers whose files they leave."""

import contextlib
import dataclasses

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.policy.changes.assess import Assessment, assess
from yologate.policy.changes.git.trusted_history import TrustedHistory
from yologate.policy.changes.hints import ChangeHints
from yologate.sandbox.backend_choice import has_background
from yologate.tools.shell import Shell
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.file_owners import FileOwners
from yologate.workspace.git.process import GitProcess


def review(
    context: CallContext, call: PendingCall, changes: ChangeSet, hints: ChangeHints, start: FileView | None = None
) -> Assessment:
    """For a worker thread. `start` shows the files as they were before the call, if that is known."""
    workspace, began = context.workspace, context.store.conversations.created(context.conversation)
    with contextlib.closing(GitProcess(workspace)) as git:
        is_untouched = start is not None and not has_background(workspace)
        TrustedHistory(context.facts, workspace, git).note_start(start or changes.before, began, is_untouched)
    if not changes.changes:
        return Assessment([])
    hints = dataclasses.replace(
        hints,
        command=call.tool.command if isinstance(call.tool, Shell) else "",
        began=began,
        turn_sizes=context.journal.turn_sizes(context.conversation, context.turn),
        facts=context.facts,
    )
    return assess(changes, workspace, hints)


def note_landed(context: CallContext, assessment: Assessment) -> None:
    context.facts.add("authored", assessment.authored)
    FileOwners(context.workspace).record(assessment.stamps)
