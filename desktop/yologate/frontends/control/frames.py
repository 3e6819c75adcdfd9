"""What goes over the socket: one JSON object a line, and only named commands."""

import functools
import operator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from yologate.protocol.commands import Command
from yologate.protocol.events import Event

MAX_LINE_BYTES = 16_000_000


class ControlFrame(Struct, frozen=True, tag_field="frame", tag=str.lower):
    pass


class Request(ControlFrame, frozen=True):
    id: int
    command: Raw


class Watch(ControlFrame, frozen=True):
    id: int
    conversation: str | None


class Unwatch(ControlFrame, frozen=True):
    id: int


class Response(ControlFrame, frozen=True, tag="answer"):
    id: int
    result: Raw = Raw(b"null")
    error: str | None = None


class EventFrame(ControlFrame, frozen=True, tag="happened"):
    watch: int
    event: Event


class Hello(ControlFrame, frozen=True):
    """Comes before the host reads anything."""


class Goodbye(ControlFrame, frozen=True):
    """The host is leaving, and has started no command that it did not answer."""


ClientFrame = Request | Watch | Unwatch
ServerFrame = Hello | Response | EventFrame | Goodbye


def line(frame: ControlFrame) -> bytes:
    return msgspec.json.encode(frame) + b"\n"


def raw(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))


@functools.cache
def _any_command() -> Any:
    """The core's, and those that the installed features define."""
    return functools.reduce(operator.or_, Command.__subclasses__())


def read_command(data: Raw) -> Command[Any]:
    command: Command[Any] = msgspec.json.decode(data, type=_any_command())
    return command


def read_result(command: Command[Any], data: Raw) -> Any:
    (answered_with,) = type(command).__orig_bases__[0].__args__  # type: ignore[attr-defined]
    return msgspec.json.decode(data, type=answered_with)
