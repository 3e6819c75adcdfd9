"""`chat --json`: commands in and events out, one JSON object a line."""

import codecs
from typing import Any, Literal

import msgspec
from msgspec import Struct

from yologate.frontends.cli.options import VIA
from yologate.frontends.cli.output import print_json
from yologate.protocol.commands import Answer, Command, Say, Stop
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Event, Offer
from yologate.protocol.records import Conversation
from yologate.text.translation import tr


class _Say(Struct, tag="say"):
    text: str


class _Answer(Struct, tag="answer"):
    id: str
    approve: bool
    only: list[str] | None = None
    reason: str = ""
    also: Offer | Literal[""] = ""
    later: bool = False


class _Stop(Struct, tag="stop"):
    pass


def read_json_line(line: bytes, shape: Any) -> Any:
    """None for a blank line."""
    if not (data := line.removeprefix(codecs.BOM_UTF8).strip()):
        return None
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise YologateError(tr("That line cannot be read: {cause}", cause=error)) from error


class JsonChatFormat:
    takes_turns = joins_pastes = False

    def begin(self, conversation: Conversation) -> None:
        pass

    def read(self, line: bytes, conversation: str) -> Command[Any] | None:
        match read_json_line(line, _Say | _Answer | _Stop):
            case _Say(text):
                return Say(conversation, text, VIA)
            case _Answer(id, approve, only, reason, also, later):
                return Answer(id, approve, only, reason, also, VIA, later)
            case _Stop():
                return Stop(conversation)
        return None

    def draw(self, event: Event) -> None:
        print_json(event)
