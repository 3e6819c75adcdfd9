"""Every tool: as the model is told of it, and as its call is read back."""

import functools
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import msgspec

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.protocol.model import ToolSpec
from yologate.tools import delegation, mcp, schedules, search
from yologate.tools.browser import tools as browser
from yologate.tools.desktop import tools as desktop
from yologate.tools.documents import tools as documents
from yologate.tools.messaging import SendMessage
from yologate.tools.reading import ListFiles, ReadFile, SearchFiles
from yologate.tools.shell import ReadProcess, Shell, StopProcess
from yologate.tools.skills import ReadSkill
from yologate.tools.tool import Action, Outcome, Scene, Tool
from yologate.tools.web import Fetch, SubmitForm
from yologate.tools.writing import Delete, EditFile, MoveFile, WriteFile


class Group(NamedTuple):
    about: str
    tools: Sequence[type[Tool]]


# Offered once the model asks, so that each request stays small.
GROUPS = {
    "documents": Group("write Word, Excel and CSV, add rows to a sheet, read HTML, see a PDF page", documents.TOOLS),
    "browser": Group("use sites that need scripts, signing in or clicking", browser.TOOLS),
    "search": Group("search the web", search.TOOLS),
    "agents": Group("hand a task to Claude Code or Codex", delegation.TOOLS),
    "mcp": Group("the tools of the user's MCP servers", mcp.TOOLS),
    "desktop": Group("see and operate other desktop applications", desktop.TOOLS),
    "schedules": Group("do a task later or regularly", schedules.TOOLS),
}


class UseTools(Tool, frozen=True):
    __doc__ = "Get a group of further tools. " + " ".join(f"{name}: {it.about}." for name, it in GROUPS.items())

    name: ClassVar = "use_tools"
    reads_only: ClassVar = True
    group: str

    def summary(self) -> str:
        return self.group

    def propose(self, scene: Scene) -> Action:
        if not (group := group_of(self)):
            raise YologateError(
                tr("There is no group {name}. They are: {names}.", name=self.group, names=", ".join(GROUPS))
            )

        async def tell() -> Outcome:
            return Outcome(f"You now have: {', '.join(tool.name for tool in GROUPS[group].tools)}.")

        return Action(tell)


_CORE: Sequence[type[Tool]] = (
    *(Shell, ReadFile, WriteFile, EditFile, ListFiles, SearchFiles, MoveFile, Delete),
    *(Fetch, SubmitForm, SendMessage, ReadProcess, StopProcess, ReadSkill, UseTools),
)
TOOLS = {tool.name: tool for tools in (_CORE, *(group.tools for group in GROUPS.values())) for tool in tools}


def group_of(tool: Tool) -> str:
    """The group that a call asks for, by name or by using it; empty for none."""
    if isinstance(tool, UseTools):
        return name if (name := tool.group.strip().lower()) in GROUPS else ""
    return next((name for name, group in GROUPS.items() if type(tool) in group.tools), "")


def _spec(tool: type[Tool]) -> ToolSpec:
    schemas = msgspec.json.schema(tool)["$defs"]
    own = schemas.pop(tool.__name__)
    parameters = {key: own[key] for key in ("type", "properties", "required")} | ({"$defs": schemas} if schemas else {})
    return ToolSpec(tool.name, " ".join((tool.__doc__ or "").split()), parameters)


@functools.cache
def tool_specs(groups: frozenset[str] = frozenset()) -> list[ToolSpec]:
    offered = [*_CORE, *(tool for name, group in GROUPS.items() if name in groups for tool in group.tools)]
    return [_spec(tool) for tool in offered]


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
