"""Opens conversations: makes a new one, or finds one and gives it another folder. It needs no tools and no model."""

import re
import secrets
from collections.abc import Sequence

from yologate.approval.event_bus import EventBus
from yologate.conversation.crash_recovery import report_crash
from yologate.conversation.folder_commands import change_folders
from yologate.platform.folders import default_workspace
from yologate.policy.folders import add_folder
from yologate.protocol.commands import AddFolder, Open
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.workspace.workspace import checked_folder

_ID = re.compile(r"\S(?:.{0,198}\S)?")


def workspace_or_default(folder: str | None) -> str:
    if folder is None:
        default_workspace().mkdir(exist_ok=True)
    return str(checked_folder(folder or default_workspace()))


def add_conversation(
    store: Store,
    bus: EventBus,
    id: str,
    folder: str | None,
    title: str = "",
    transient: bool = False,
    further: Sequence[str] = (),
) -> Conversation:
    """It begins in safe mode."""
    if not _ID.fullmatch(id) or not id.isprintable():
        raise YologateError(tr("A conversation's id is 1 to 200 printable characters, with no space at its ends."))
    workspace, added = workspace_or_default(folder), list(map(checked_folder, further))
    store.conversations.add(id, workspace, title, transient)
    for path in added:
        add_folder(store, id, path)
    bus.relist(id)
    return store.conversations.get(id)


def move_conversation(store: Store, bus: EventBus, id: str, folder: str) -> None:
    if (workspace := str(checked_folder(folder))) != store.conversations.get(id).workspace:
        if id in bus.busy:
            raise YologateError(tr("The folder cannot change in the middle of a turn. Stop it first."))
        store.conversations.move(id, workspace)
        store.facts(id).remove("folder", workspace)
        bus.relist(id)


def open_conversation(store: Store, bus: EventBus, command: Open) -> Conversation:
    id = secrets.token_hex(4) if command.conversation is None else command.conversation
    if store.conversations.find(id) is None:
        return add_conversation(store, bus, id, command.workspace or command.default_workspace, further=command.folders)
    report_crash(store, bus, id, publish=True)
    if command.workspace:
        move_conversation(store, bus, id, command.workspace)
    for folder in command.folders:
        change_folders(store, bus, AddFolder(id, folder))
    return bus.with_state(store.conversations.get(id))
