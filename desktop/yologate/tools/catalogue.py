"""The registry of tools and tool groups: their schemas for the model, and the parsing of their calls."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import msgspec

from yologate.protocol.errors import YologateError
from yologate.protocol.model import ToolCall, ToolSpec
from yologate.protocol.service import Service
from yologate.protocol.tool_services import AppState
from yologate.text.translation import tr
from yologate.tools.edit_file import EditFile
from yologate.tools.fetch import Fetch, SubmitForm
from yologate.tools.move_and_delete import Delete, MoveFile
from yologate.tools.plan_and_subagents import Subagent, UpdatePlan
from yologate.tools.read_file import ListFiles, ReadFile
from yologate.tools.search_files import SearchFiles
from yologate.tools.send_message import SendMessage
from yologate.tools.shell import ReadProcess, Shell, StopProcess
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome
from yologate.tools.write_file import AppendFile, WriteFile


class ToolGroup(NamedTuple):
    """Tools that are described in a message once they are wanted. A change to the list would cost the cache."""

    name: str
    about: str
    tools: Sequence[type[Tool]]
    # Falsy, or an error, where this set-up cannot use it. For a worker thread.
    needs: Callable[[AppState], object] = lambda _: True
    # Those of its tools that a small model is always offered, in place of the group.
    for_small_models: Sequence[type[Tool]] = ()
    # It is not asked for: its tools are offered once the model has been told of the topic with the group's name.
    follows_topic: bool = False
    # Tools that no model can call, and that `Tool.for_later` gives.
    for_later: Sequence[type[Tool]] = ()

    def is_usable(self, app: AppState) -> bool:
        try:
            return not self.follows_topic and bool(self.needs(app))
        except YologateError:
            return False


class UseTools(Tool, frozen=True):
    """Get the descriptions of a group of further tools."""

    name: ClassVar = "use_tools"
    reads_only: ClassVar = True
    group: str

    def propose(self, context: ToolContext) -> Action:
        catalogue = context.app.service(Catalogue)
        if not (group := catalogue.groups.get(self.group.strip().lower())):
            names = ", ".join(it.name for it in catalogue.usable_groups(context.app))
            raise YologateError(tr("There is no group {name}. They are: {names}.", name=self.group, names=names))

        async def tell() -> ToolOutcome:
            return ToolOutcome(describe_tools(group.tools))

        return Action(tell)


class CallTool(Tool, frozen=True):
    """Call a further tool that was described to you. `arguments` is an object that fits its parameters."""

    name: ClassVar = "call_tool"
    tool: str
    arguments: dict[str, Any] | str = {}  # noqa: RUF012 (msgspec copies it)


FILE_TOOLS: Sequence[type[Tool]] = (ReadFile, EditFile, WriteFile, MoveFile, Delete, ListFiles, SearchFiles)
# The usual list of a conversation.
CORE: Sequence[type[Tool]] = (
    Shell,
    *FILE_TOOLS,
    Fetch,
    ReadProcess,
    StopProcess,
    UpdatePlan,
    Subagent,
    UseTools,
    CallTool,
)
_CORE_GROUPS = (
    ToolGroup("messages", "hand the user a file, or write to another chat", (SendMessage,)),
    ToolGroup("forms", "submit a web form", (SubmitForm,)),
)


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """With no references or titles, which some providers refuse and all charge for."""
    if isinstance(schema, list):
        return [_inlined(it, definitions) for it in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        named = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {key: named[key] for key in ("type", "properties", "required")}
    return {key: _inlined(value, definitions) for key, value in schema.items()}


@functools.cache
def _spec(tool: type[Tool]) -> ToolSpec:
    schema = msgspec.json.schema(tool)
    description = " ".join((tool.__doc__ or "").split())
    return ToolSpec(tool.name, description, _inlined(schema, schema["$defs"]))


def tool_specs(tools: Iterable[type[Tool]] = CORE) -> list[ToolSpec]:
    return list(map(_spec, tools))


def describe_tools(tools: Iterable[type[Tool]]) -> str:
    return "\n".join(["You now have these further tools:", *(spec.signature() for spec in tool_specs(tools))])


class Catalogue(Service):
    """The core's tools and those of the features."""

    def __init__(self, of_features: Iterable[ToolGroup] = ()) -> None:
        self.groups = {group.name: group for group in (*of_features, *_CORE_GROUPS)}
        grouped = (tool for group in self.groups.values() for tool in group.tools)
        every: Sequence[type[Tool]] = (*CORE, AppendFile, *grouped)
        self.tools = {tool.name: tool for tool in every if tool is not CallTool}
        further = (tool for group in self.groups.values() for tool in group.for_small_models)
        # Those behind the choices of a model that is held to a schema.
        self.for_small_models: Sequence[type[Tool]] = (
            *(Shell, ReadFile, EditFile, WriteFile, MoveFile, Delete, SearchFiles),
            *further,
            *(Fetch, UseTools),
        )

    def usable_groups(self, app: AppState) -> list[ToolGroup]:
        """For a worker thread."""
        return [group for group in self.groups.values() if group.is_usable(app)]

    def of_topics(self, told: Mapping[str, str]) -> list[type[Tool]]:
        return [tool for it in self.groups.values() if it.follows_topic and told.get(it.name) for tool in it.tools]

    def asked_for(self, calls: Iterable[ToolCall]) -> list[type[Tool]]:
        """The tools of the groups that these calls had described."""
        names = set()
        for call in calls:
            with contextlib.suppress(YologateError):
                if call.name == UseTools.name and isinstance(tool := self.parse(call.name, call.arguments), UseTools):
                    names.add(tool.group.strip().lower())
        return [tool for group in self.groups.values() if group.name in names for tool in group.tools]

    def restore(self, kind: str, arguments: str) -> Tool:
        """A parked call, from the name of its class."""
        for tool in (*self.tools.values(), *(it for group in self.groups.values() for it in group.for_later)):
            if tool.__name__ == kind:
                return msgspec.json.decode(arguments, type=tool)
        raise YologateError(
            tr("There is no tool {name}. The tools are: {names}.", name=kind, names=", ".join(self.tools))
        )

    def parse(self, name: str, arguments: str, is_inner: bool = False) -> Tool:
        """Arguments that no tool has, such as `approved`, are passed over. `call_tool` gives the tool that it names."""
        kind = CallTool if name == CallTool.name and not is_inner else self.tools.get(name)
        if kind is None:
            names = ", ".join(tool.name for tool in CORE)
            raise YologateError(tr("There is no tool {name}. The tools are: {names}.", name=name, names=names))
        try:
            fields = msgspec.json.decode(arguments.strip() or "{}", type=dict[str, object])
            # Models write null for what they leave out, and quote numbers.
            tool = msgspec.convert({key: it for key, it in fields.items() if it is not None}, kind, strict=False)
        except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
            problem = tr("The arguments of {name} are malformed: {cause}", name=name, cause=error)
            raise YologateError(f"{problem}\n{_spec(kind).signature()}") from error
        if not isinstance(tool, CallTool):
            return tool
        given = tool.arguments
        return self.parse(tool.tool, given if isinstance(given, str) else msgspec.json.encode(given).decode(), True)
