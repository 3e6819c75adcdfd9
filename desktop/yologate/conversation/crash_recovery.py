"""What a crash left behind. It is reported, and nothing is run again."""

import asyncio
import logging

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.result_log import record, result_of
from yologate.conversation.modes import Modes
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Event, Notice
from yologate.protocol.records import Status
from yologate.store.store import Store
from yologate.text.background_text import command_text
from yologate.text.error_messages import explained
from yologate.text.translation import tr
from yologate.undo.crash_markers import untidy_states


async def recover(store: Store, workspaces: OpenWorkspaces, modes: Modes) -> None:
    if untidy_states():
        from yologate.sandbox.overlay.orphan_cleanup import kill_orphans
        from yologate.undo.journal import recover_all

        await asyncio.to_thread(kill_orphans)
        for error in await asyncio.to_thread(recover_all):
            logging.warning("%s", error)
    cut_off: set[str] = set()
    left_open = store.calls.left_open()
    parked = {call.id for it in store.parked.all() for call in it.deferral.calls} if left_open else ()
    for call, was_running in left_open:
        status: Status = "failed" if was_running else "skipped" if call.conversation in cut_off else "denied"
        if call.is_background:
            text = tr(
                "Yologate ended, and interrupted this background command: {command}. What it had saved stays.",
                command=command_text(call.summary, ()),
            )
        elif was_running:
            cut_off.add(call.conversation)
            text = tr("Yologate ended while this ran. It was interrupted, and not run again: {tool}", tool=call.tool)
        else:
            text = tr("Yologate ended while this waited. It was not run: {tool}", tool=call.tool)
        result = result_of(call, status, text)
        if call.id in parked and not was_running:
            result = replace(result, status="skipped", parked=True)
        texts = [text, *await asyncio.to_thread(_put_back, store, workspaces, call.conversation)]
        with store.transaction():
            kept = [record(store, call, result, "gate")]
            kept += [store.history.add_event(Notice(text, conversation=call.conversation)) for text in texts]
            keep_unreported(store, *kept)
    store.conversations.remove_transient()
    modes.end_task()
    modes.settle()


def _put_back(store: Store, workspaces: OpenWorkspaces, conversation: str) -> list[str]:
    """Opening a workspace takes back what a command was doing in place there."""
    from yologate.policy.folders import workspace_of

    try:
        workspace = workspace_of(store, conversation)
        workspaces.journal(workspace)
    except (YologateError, OSError) as error:
        return [explained(error)]
    return workspaces.take_notices(workspace)


def keep_unreported(store: Store, *kept: Event) -> None:
    """For one conversation's events that no front end was there to see."""
    store.facts(kept[0].conversation).add("unreported", [str(event.seq) for event in kept])


def report_crash(store: Store, bus: EventBus, conversation: str, publish: bool) -> None:
    """The first front end to open the conversation hears of it; one that reads the history finds it there."""
    facts = store.facts(conversation)
    if unreported := sorted(map(int, facts.all("unreported"))):
        facts.forget("unreported")
        for seq in unreported if publish else ():
            bus.publish(store.history.events(conversation, seq + 1, 1)[0])
