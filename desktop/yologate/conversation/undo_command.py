"""Undo and redo, from any front end: done by the journal, then logged and told."""

import asyncio
import time

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.policy.wording import describe_undo
from yologate.protocol.commands import Timeline, Undo
from yologate.protocol.events import Notice, Undone
from yologate.protocol.records import LogEntry, Step
from yologate.store.store import Store
from yologate.undo.lookup import latest_steps
from yologate.workspace.workspace import checked_folder


def _newest_nearby(store: Store, folder: str, *states: bool) -> tuple[str, int | None]:
    """The workspace and number of the newest step that changed the folder, and is undone or not."""
    root, known = checked_folder(folder), store.conversations.workspaces()
    found = [it for undone in states for it in latest_steps(root, known, undone)]
    newest = max(found, key=lambda it: it[1].time, default=None)
    return (str(newest[0]), newest[1].id) if newest and newest[0] != root else (folder, None)


async def _history_for(store: Store, workspaces: OpenWorkspaces, folder: str) -> str:
    """The workspace whose numbers a timeline of this folder shows."""
    if await workspaces.steps(folder, 1):
        return folder
    return (await asyncio.to_thread(_newest_nearby, store, folder, False, True))[0]


async def timeline(store: Store, workspaces: OpenWorkspaces, command: Timeline) -> list[Step]:
    folder = await _history_for(store, workspaces, command.workspace) if command.or_nearby else command.workspace
    return await workspaces.steps(folder, command.limit)


async def undo(
    store: Store, bus: EventBus, workspaces: OpenWorkspaces, command: Undo, asked_in: str = ""
) -> list[Step]:
    if command.or_nearby and command.step is None:
        folder, number = await asyncio.to_thread(_newest_nearby, store, command.workspace, command.redo)
        command = replace(command, workspace=folder, step=number)
    elif command.or_nearby:
        command = replace(command, workspace=await _history_for(store, workspaces, command.workspace))
    steps = await workspaces.undo(command.workspace, command.step, command.whole_turn, command.redo)
    verb = "redo" if command.redo else "undo"
    for step in steps:
        entry = LogEntry(0, time.time(), step.conversation, verb, step.summary, "ok", "", [], "user", command.via)
        store.log.add(entry)
        nameless = replace(step, summary=f"#{step.id}", kept=[], displaced=[], linked=[])
        told = describe_undo(step, command.redo), describe_undo(nameless, command.redo)
        for conversation in {step.conversation, asked_in}:
            if store.conversations.find(conversation):
                bus.keep(Notice(*told, conversation=conversation))
                store.history.post(conversation, f"[The user used {verb} on this step: {step.summary[:300]}]")
    bus.publish(Undone(str(checked_folder(command.workspace)), [step.id for step in steps], command.redo))
    return steps
