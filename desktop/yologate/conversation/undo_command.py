"""Undo and redo, from any front end: done by the journal, then logged and told."""

import time

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.policy.wording import describe_undo
from yologate.protocol.commands import Undo
from yologate.protocol.events import Notice, Undone
from yologate.protocol.records import LogEntry, Step
from yologate.store.store import Store
from yologate.workspace.workspace import checked_folder


async def undo(
    store: Store, bus: EventBus, workspaces: OpenWorkspaces, command: Undo, asked_in: str = ""
) -> list[Step]:
    steps = await workspaces.undo(command.workspace, command.step, command.whole_turn, command.redo)
    verb = "redo" if command.redo else "undo"
    for step in steps:
        entry = LogEntry(0, time.time(), step.conversation, verb, step.summary, "ok", "", [], "user", command.via)
        store.log.add(entry)
        nameless = replace(step, summary=f"#{step.id}", kept=[])
        told = describe_undo(step, command.redo), describe_undo(nameless, command.redo)
        for conversation in {step.conversation, asked_in}:
            if store.conversations.find(conversation):
                bus.keep(Notice(*told, conversation=conversation))
                store.history.post(conversation, f"[The user used {verb} on this step: {step.summary[:300]}]")
    bus.publish(Undone(str(checked_folder(command.workspace)), [step.id for step in steps], command.redo))
    return steps
