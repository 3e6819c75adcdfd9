"""Judges a call's changes with what its conversation knows, and remembers whose files they leave."""

import dataclasses

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.policy.changes.assess import Assessment, assess
from yologate.policy.changes.hints import ChangeHints
from yologate.tools.shell import Shell
from yologate.workspace.changes import ChangeSet
from yologate.workspace.file_owners import FileOwners


def review(context: CallContext, call: PendingCall, changes: ChangeSet, hints: ChangeHints) -> Assessment:
    """For a worker thread."""
    if not changes.changes:
        return Assessment([])
    hints = dataclasses.replace(
        hints,
        command=call.tool.command if isinstance(call.tool, Shell) else "",
        began=context.store.conversations.created(context.conversation),
    )
    return assess(changes, context.workspace, hints)


def note_landed(context: CallContext, assessment: Assessment) -> None:
    context.facts.add("authored", assessment.authored)
    FileOwners(context.workspace).record(assessment.stamps)
