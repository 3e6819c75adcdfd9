"""Adding and removing a conversation's folders, from any front end and by `/folder`."""

import os

from yologate.approval.event_bus import EventBus
from yologate.policy.folders import add_folder, remove_folder
from yologate.protocol.commands import AddFolder, RemoveFolder
from yologate.protocol.errors import YologateError
from yologate.store.store import Store
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.workspace.workspace import checked_folder


def change_folders(store: Store, bus: EventBus, command: AddFolder | RemoveFolder) -> None:
    id = command.conversation
    if not command.folder or "\0" in command.folder:
        raise YologateError(tr("A path cannot be empty or hold a NUL character."))
    path = os.path.join(store.conversations.get(id).workspace, os.path.expanduser(command.folder))
    if isinstance(command, AddFolder):
        add_folder(store, id, checked_folder(path))
    else:
        remove_folder(store, id, path)
    bus.relist(id)


def folder_command(store: Store, bus: EventBus, id: str, argument: str) -> str:
    """Gives the reply."""
    verb, _, path = argument.partition(" ")
    usage = tr("/folder, /folder add PATH, /folder remove PATH: list the folders that I work in, or change them")
    if verb.lower() in ("add", "remove") and (path := path.strip().strip("\"'")):
        change_folders(store, bus, (AddFolder if verb.lower() == "add" else RemoveFolder)(id, path))
    elif argument:
        raise YologateError(usage)
    conversation = store.conversations.get(id)
    folders = map(one_line, (conversation.workspace, *conversation.folders))
    return "\n".join([tr("This conversation works in:"), *folders])
