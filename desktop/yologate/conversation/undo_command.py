"""Undo and redo, from any surface: done by the journal, then logged and told."""

import time

from msgspec.structs import replace

from yologate.policy.wording import describe_undo
from yologate.protocol.commands import Undo
from yologate.protocol.events import Notice, Undone
from yologate.protocol.records import LogEntry, Step
from yologate.runtime.services import Services
from yologate.workspace.workspace import checked_folder


async def undo(services: Services, command: Undo, asked_in: str = "") -> list[Step]:
    steps = await services.workspaces.undo(command.workspace, command.step, command.whole_turn, command.redo)
    verb = "redo" if command.redo else "undo"
    for step in steps:
        entry = LogEntry(0, time.time(), step.conversation, verb, step.summary, "ok", "", [], "user", command.via)
        services.store.log.add(entry)
        nameless = replace(step, summary=f"#{step.id}", kept=[])
        told = describe_undo(step, command.redo), describe_undo(nameless, command.redo)
        for conversation in {step.conversation, asked_in}:
            if services.store.conversations.find(conversation):
                services.hub.keep(Notice(*told, conversation=conversation))
                services.store.history.post(conversation, f"[The user used {verb} on this step: {step.summary[:300]}]")
    services.hub.publish(Undone(str(checked_folder(command.workspace)), [step.id for step in steps], command.redo))
    return steps
