"""Every tool: as the model is told of it, and as its call is read back."""

import functools

import msgspec

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.protocol.model import ToolSpec
from yologate.tools.messaging import SendMessage
from yologate.tools.reading import ListFiles, ReadFile, SearchFiles
from yologate.tools.shell import ReadProcess, Shell, StopProcess
from yologate.tools.tool import Tool
from yologate.tools.web import Fetch, SubmitForm
from yologate.tools.writing import Delete, EditFile, MoveFile, WriteFile

TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        *(Shell, ReadFile, WriteFile, EditFile, ListFiles, SearchFiles, MoveFile, Delete),
        *(Fetch, SubmitForm, SendMessage, ReadProcess, StopProcess),
    )
}


@functools.cache
def tool_specs() -> list[ToolSpec]:
    schemas = msgspec.json.schema_components(TOOLS.values())[1]
    return [
        ToolSpec(
            name,
            " ".join((tool.__doc__ or "").split()),
            {key: schemas[tool.__name__][key] for key in ("type", "properties", "required")},
        )
        for name, tool in TOOLS.items()
    ]


def parse_call(name: str, arguments: str) -> Tool:
    """Arguments that no tool has, such as `approved`, are passed over."""
    if name not in TOOLS:
        raise YologateError(tr("There is no tool {name}. The tools are: {names}.", name=name, names=", ".join(TOOLS)))
    try:
        given = msgspec.json.decode(arguments.strip() or "{}", type=dict[str, object])
        # Models write null for what they leave out, and quote numbers.
        return msgspec.convert(
            {key: value for key, value in given.items() if value is not None}, TOOLS[name], strict=False
        )
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise YologateError(tr("The arguments of {name} are malformed: {cause}", name=name, cause=error)) from error
