"""Two tools that stand for every tool of the user's MCP servers, however many there are."""

import asyncio
import dataclasses
import json
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec

from yologate.features.mcp.commands import McpServer, McpTool
from yologate.features.mcp.service import McpServers
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.tool import Action, ServerAction, Tool, ToolContext, ToolOutcome
from yologate.tools.tool_servers import named_paths
from yologate.workspace.workspace import RULES_FILE

if TYPE_CHECKING:
    from yologate.sandbox.backend import ServerCall

# In characters, for tools with their parameters and for the names of the others.
SCHEMA_BUDGET, NAME_BUDGET = 10_000, 6000
MAX_MATCHES = 8
MAX_DESCRIPTION = 2000
MAX_REJUDGMENTS = 4


def _ranked(tools: list[tuple[str, McpTool]], query: str) -> list[tuple[str, McpTool]]:
    """Those that have any of its words. A rare word counts for more, and so does one in a name."""
    words = set(re.findall(r"[^\W_]+", query[:500].casefold()))
    texts = [(tool.name.casefold(), f"{server} {tool.description}".casefold()) for server, tool in tools]
    hits = [{word: 3 * (word in name) + (word in about) for word in words} for name, about in texts]
    spread = Counter(word for found in hits for word, weight in found.items() if weight)
    scores = [
        math.inf
        if name == query.strip().casefold()
        else sum(weight * math.log(1 + len(tools) / spread[word]) for word, weight in found.items() if weight)
        for (name, _), found in zip(texts, hits, strict=True)
    ]
    return [tools[at] for at in sorted(range(len(tools)), key=lambda at: -scores[at]) if scores[at]]


def _described(servers: Sequence[McpServer], query: str) -> str:
    lines = [f"{it.name} is not available: {it.error or 'still starting'}" for it in servers if it.state != "running"]
    tools = [(server.name, tool) for server in servers for tool in server.tools]
    matches = _ranked(tools, query)
    shown: set[tuple[str, str]] = set()
    room = SCHEMA_BUDGET
    for server, tool in matches[:MAX_MATCHES] or tools:
        about = {"server": server, "tool": tool.name, "description": tool.description[:MAX_DESCRIPTION]}
        line = msgspec.json.encode(about | {"parameters": tool.parameters}).decode()
        if (room := room - len(line)) < 0 and shown:
            break
        lines.append(line)
        shown.add((server, tool.name))
    for each in servers:
        if others := [tool.name for tool in each.tools if (each.name, tool.name) not in shown]:
            names = one_line(", ".join(others), NAME_BUDGET // len(servers))
            lines.append(f"{each.name} has {len(others)} more; search for one to get its parameters: {names}")
    return "\n".join(lines) or "There are no tools."


class FindMcpTools(Tool, frozen=True):
    """Find tools on the user's MCP servers, with their parameters. `query` is a few keywords or a tool's name."""

    name: ClassVar = "mcp_tools"
    reads_only: ClassVar = True
    query: str = ""
    server: str = ""

    def summary(self) -> str:
        return f"{self.server} {self.query}".strip()

    def propose(self, context: ToolContext) -> Action:
        async def find() -> ToolOutcome:
            servers = await context.app.service(McpServers).inspect(self.server)
            text = await asyncio.to_thread(_described, servers, self.query)
            return ToolOutcome(text, failed=all(server.state != "running" for server in servers))

        return Action(find)


def _why_it_asks(tool: McpTool) -> str:
    if tool.trust == "no":
        return tr("You have not trusted this MCP server, so all of its tools ask.")
    if tool.trust == "changed":
        return tr("This tool is new or has changed since you trusted its server, or the server's settings have.")
    return tr("Its server does not rule out that it destroys something, or acts on the outside world.")


class CallMcpTool(Tool, frozen=True):
    """Call a tool that mcp_tools found. `arguments` is an object that fits its parameters."""

    name: ClassVar = "mcp_call"
    server: str
    tool: str
    # Some models write an object of no fixed shape as a string.
    arguments: dict[str, Any] | str = ""

    def summary(self) -> str:
        given = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments, ensure_ascii=False)
        return f"{self.server}: {self.tool} {one_line(given, 200) if self.arguments else ''}".strip()

    def propose(self, context: ToolContext) -> ServerAction:
        try:
            given = self.arguments or {}
            arguments = msgspec.json.decode(given, type=dict[str, Any]) if isinstance(given, str) else given
        except msgspec.MsgspecError as error:
            problem = tr("The arguments of {name} are malformed: {cause}", name=self.tool, cause=error)
            raise YologateError(problem) from None
        known = context.app.service(McpServers).known(self.server, self.tool)
        return self._action(context, arguments, known, MAX_REJUDGMENTS)

    def _action(
        self, context: ToolContext, arguments: dict[str, Any], judged: McpTool | None, tries: int
    ) -> ServerAction:
        """It runs only if the tool is still the one that was judged. If not, that one is judged in its turn."""
        servers = context.app.service(McpServers)

        async def run(terms: "ServerCall") -> ToolOutcome | ServerAction:
            tool = await servers.look_up(self.server, self.tool)
            if tool is None:
                raise YologateError(
                    tr("{server} has no tool {name}. Search with mcp_tools.", server=self.server, name=self.tool)
                )
            if missing := _missing(tool, arguments):
                parameters = json.dumps(tool.parameters)
                return ToolOutcome(f"Missing: {', '.join(missing)}. Its parameters: {parameters}", failed=True)
            if tool == judged:
                # It was let through only because its changes to files are judged.
                unseen = self._question(tool, arguments) if (tool.trust, tool.claim) == ("yes", "local") else None
                return await servers.call(self.server, self.tool, arguments, dataclasses.replace(terms, unseen=unseen))
            if not tries:
                raise YologateError(tr("The definition of {name} keeps changing, so it was not run.", name=self.tool))
            return await asyncio.to_thread(self._action, context, arguments, tool, tries - 1)

        if judged is None or _missing(judged, arguments):
            judged = None
            return ServerAction(run)
        return ServerAction(run, [*self._effect(judged, arguments), *_path_effects(context, judged, arguments)])

    def _effect(self, tool: McpTool, arguments: dict[str, Any]) -> list[Effect]:
        question = self._question(tool, arguments)
        if tool.trust != "yes" or tool.claim == "anything":
            return [question]
        if tool.claim == "read":
            return []
        reason = (
            tr("Its server says that it destroys nothing, and stays local.")
            if tool.claim == "routine"
            else tr("Its changes to files can be undone, and any loss asks first.")
        )
        return [Effect("use", question.target, reason, text=question.text)]

    def _question(self, tool: McpTool, arguments: dict[str, Any]) -> Effect:
        target, text = f"{self.server}: {self.tool}", json.dumps(arguments, ensure_ascii=False, indent=2)
        return Effect("tool", target, _why_it_asks(tool), text=text, fingerprint=tool.digest)


def _missing(tool: McpTool, arguments: dict[str, Any]) -> list[str]:
    required = tool.parameters.get("required")
    return [it for it in required if isinstance(it, str) and it not in arguments] if isinstance(required, list) else []


def _path_effects(context: ToolContext, tool: McpTool, arguments: dict[str, Any]) -> list[Effect]:
    """Trust in a server opens neither the user's secrets nor Yologate's own files to the model."""
    effects: list[Effect] = []
    for path in named_paths(arguments, context.resolve):
        if tool.claim != "read" and path.name.lower() == RULES_FILE:
            effects.append(Effect("tamper", context.workspace.show(path), tr("It is Yologate's own data.")))
        elif context.workspace.is_ours(path) or os.path.isfile(path):
            effects += context.reading(path)
    return effects


# Not listed with the others, since its own briefing names it together with the servers.
GROUP = ToolGroup("mcp", "the tools of the user's MCP servers", (FindMcpTools, CallMcpTool), lambda _: False)
