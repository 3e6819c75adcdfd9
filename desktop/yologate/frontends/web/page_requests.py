"""All that a page may ask for. Settings, keys, pairing, `Exec` and `Quit` are not among it."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from yologate.protocol import commands
from yologate.protocol.commands import Prepare
from yologate.protocol.errors import YologateError
from yologate.text.message_chunks import MOST_CHARACTERS
from yologate.text.translation import tr

VIA = "web"
MOST_ROWS = 10_000
MOST_FOLDERS = 1000


class PageCommand(Struct, frozen=True):
    id: int
    command: Raw


class Parse(Struct, frozen=True, tag="parse"):
    """A piece of a reply that has come into sight."""

    text: Annotated[str, Meta(max_length=2 * MOST_CHARACTERS)]


class Folders(Struct, frozen=True, tag="folders"):
    """For choosing a workspace: a browser's own picker gives no path."""

    path: str

    def listing(self) -> dict[str, object]:
        try:
            folder = Path(os.path.abspath(Path.home() / os.path.expanduser(self.path)))
            with os.scandir(folder) as entries:
                names = sorted((it.name for it in entries if it.name[0] != "." and os.path.isdir(it)), key=str.casefold)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise YologateError(tr("{path} cannot be opened: {cause}", path=self.path, cause=cause)) from error
        inside = [(name, str(folder / name)) for name in names[:MOST_FOLDERS]]
        return {"path": str(folder), "parent": str(folder.parent), "inside": inside}


Allowed = (
    Parse
    | Folders
    | Prepare
    | commands.GetOverview
    | commands.ListConversations
    | commands.Open
    | commands.AddFolder
    | commands.RemoveFolder
    | commands.Rename
    | commands.RemoveConversation
    | commands.History
    | commands.Export
    | commands.ListSavedModels
    | commands.ChooseModel
    | commands.Say
    | commands.Answer
    | commands.Untick
    | commands.Review
    | commands.AnswerParked
    | commands.SetMode
    | commands.AllSafe
    | commands.Stop
    | commands.ReadLog
    | commands.Timeline
    | commands.Undo
)
_decode = msgspec.json.Decoder(Allowed).decode


def read_command(data: Raw) -> Allowed:
    try:
        command: Any = _decode(data)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise YologateError(tr("The web chat does not take this command: {cause}", cause=error)) from error
    if not all(0 <= getattr(command, name, 0) <= MOST_ROWS for name in ("limit", "recent")):
        raise YologateError(tr("At most {count} rows can be asked for at once.", count=f"{MOST_ROWS:,}"))
    allowed: Allowed = replace(command, via=VIA) if hasattr(command, "via") else command
    return allowed
