"""Every tool: as the model is told of it, and as its call is read back."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import msgspec

from yologate.config.settings_file import load_settings
from yologate.features.agents.commands import AGENT_TITLES
from yologate.features.agents.delegation import tools as delegation
from yologate.features.browser import tools as browser
from yologate.features.browser.executable import find_browser
from yologate.features.desktop import tools as desktop
from yologate.features.documents import tools as documents
from yologate.features.documents.table_tools import QueryTable
from yologate.features.mcp import tools as mcp
from yologate.features.schedules import tools as schedules
from yologate.features.skills.tools import ReadSkill
from yologate.features.web_search import tools as search
from yologate.protocol.errors import YologateError
from yologate.protocol.model import ToolCall, ToolSpec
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
    about: str
    tools: Sequence[type[Tool]]
    # Falsy, or an error, where this set-up cannot use it. For a worker thread.
    needs: Callable[[AppState], object] = lambda _: True


def _succeeds(check: Callable[..., object], *arguments: object) -> bool:
    try:
        return bool(check(*arguments))
    except YologateError:
        return False


def _has_an_agent(app: AppState) -> bool:
    return any(_succeeds(app.part(delegation.Delegates).find, name) for name in AGENT_TITLES)


# Described in a message once they are wanted. A change to the list of tools would cost the provider's cache.
GROUPS = {
    "documents": ToolGroup(
        "query, edit or write Excel and CSV, write Word, read HTML, see a PDF page", documents.TOOLS
    ),
    "messages": ToolGroup("hand the user a file, or write to another chat", (SendMessage,)),
    "forms": ToolGroup("submit a web form", (SubmitForm,)),
    "schedules": ToolGroup("do a task later or regularly", schedules.TOOLS),
    "browser": ToolGroup(
        "use sites that need scripts, signing in or clicking", browser.TOOLS, lambda _: find_browser()
    ),
    "search": ToolGroup("search the web", search.TOOLS, lambda _: load_settings().search),
    "agents": ToolGroup("hand a task to Claude Code or Codex", delegation.TOOLS, _has_an_agent),
    # Not listed with the others, since its own briefing names it together with the servers.
    "mcp": ToolGroup("the tools of the user's MCP servers", mcp.TOOLS, lambda _: False),
    "desktop": ToolGroup(
        "see and operate other applications", desktop.TOOLS, lambda _: load_settings().desktop_control
    ),
}


def usable_groups(app: AppState) -> list[str]:
    """For a worker thread."""
    return [name for name, group in GROUPS.items() if _succeeds(group.needs, app)]


class UseTools(Tool, frozen=True):
    """Get the descriptions of a group of further tools."""

    name: ClassVar = "use_tools"
    reads_only: ClassVar = True
    group: str

    def summary(self) -> str:
        return self.group

    def propose(self, scene: ToolContext) -> Action:
        if not (group := GROUPS.get(self.group.strip().lower())):
            names = ", ".join(usable_groups(scene.app))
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
# Those behind the choices of a model that is held to a schema.
FOR_SMALL_MODELS: Sequence[type[Tool]] = (
    Shell,
    ReadFile,
    EditFile,
    WriteFile,
    MoveFile,
    Delete,
    SearchFiles,
    QueryTable,
    Fetch,
    UseTools,
)
_ALL: Sequence[type[Tool]] = (*CORE, AppendFile, ReadSkill, *(tool for it in GROUPS.values() for tool in it.tools))
TOOLS = {tool.name: tool for tool in _ALL if tool is not CallTool}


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


def _object(arguments: str) -> dict[str, object]:
    return msgspec.json.decode(arguments.strip() or "{}", type=dict[str, object])


def _convert(given: dict[str, object], kind: type[Tool]) -> Tool:
    # Models write null for what they leave out, and quote numbers.
    return msgspec.convert({key: value for key, value in given.items() if value is not None}, kind, strict=False)


def parse_call(name: str, arguments: str, is_inner: bool = False) -> Tool:
    """Arguments that no tool has, such as `approved`, are passed over. `call_tool` gives the tool that it names."""
    kind = CallTool if name == CallTool.name and not is_inner else TOOLS.get(name)
    if kind is None:
        names = ", ".join(tool.name for tool in CORE)
        raise YologateError(tr("There is no tool {name}. The tools are: {names}.", name=name, names=names))
    try:
        tool = _convert(_object(arguments), kind)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        problem = tr("The arguments of {name} are malformed: {cause}", name=name, cause=error)
        raise YologateError(f"{problem}\n{_spec(kind).signature()}") from error
    if not isinstance(tool, CallTool):
        return tool
    given = tool.arguments
    return parse_call(tool.tool, given if isinstance(given, str) else msgspec.json.encode(given).decode(), True)


def group_asked_for(call: ToolCall) -> str:
    """Empty for any other call."""
    with contextlib.suppress(YologateError):
        if call.name == UseTools.name and isinstance(tool := parse_call(call.name, call.arguments), UseTools):
            return tool.group.strip().lower()
    return ""
