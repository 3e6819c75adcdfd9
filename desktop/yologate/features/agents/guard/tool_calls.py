"""Turns an agent's call of any tool but its shell into the tool of ours that states its effects."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from yologate.approval.call import refuse_mark
from yologate.features.agents.agent import Agent
from yologate.features.agents.guard.protected_files import ProtectedFiles
from yologate.features.agents.hooks.payload import HookPayload
from yologate.features.agents.hooks.settings_files import errors_about
from yologate.features.agents.tools.base import AgentTool, converted, let_through
from yologate.features.agents.tools.work_trees import making_work_tree
from yologate.features.agents.tools.writing import WritingTool
from yologate.policy.consent.reader import read_consent
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.tool_services import AppState
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolContext
from yologate.tools.tool_servers import ToolServers, named_paths

MAX_CONSENT = 200


class OtherAgentTool(AgentTool, frozen=True):
    """One whose effects nothing vouches for, such as an MCP server's, unless it is known to have none."""

    name: ClassVar = "agent_tool"
    tool: str
    arguments: dict[str, Any]
    is_internal: bool
    # What its MCP server says of it, if the user trusts that.
    claim: str

    def summary(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)

    def propose(self, context: ToolContext) -> Action:
        # Such text comes back to the hook as a prompt, at a set time or in another chat.
        for text in (self.arguments.get(name) for name in ("prompt", "message")):
            if isinstance(text, str) and len(text) <= MAX_CONSENT and read_consent(text).label == "grant":
                return let_through([Effect("tamper", self.tool, tr("It would give orders to Yologate itself."))])
        if self.is_internal:
            return let_through(making_work_tree(context, self.folder) if self.arguments.get("isolation") else [])
        fields = tuple(
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for name, value in self.arguments.items()
        )
        reason = tr("Yologate cannot tell what this tool does, and undo cannot take it back.")
        effects = [] if self.claim == "read" else [Effect("tool", self.tool, reason, fields=fields)]
        if self.claim == "routine":
            reason = tr("Its server says that it destroys nothing, and stays local.")
            effects = [Effect("use", self.tool, reason, fields=fields)]
        return let_through([*effects, *self._about_paths(context)])

    def _about_paths(self, context: ToolContext) -> list[Effect]:
        paths = named_paths(self.arguments, lambda name: self.place(context, name))
        files = [path for path in paths if not os.path.isdir(path) or context.workspace.is_ours(path)]
        reads = [effect for path in files if os.path.lexists(path) for effect in context.reading(path)]
        if self.claim == "read":
            return reads
        own = [it for it in files if context.workspace.tampers(it)]
        changes = [Effect("tamper", context.workspace.show(it), tr("It is Yologate's own data.")) for it in own]
        return [*reads, *changes, *ProtectedFiles(context.workspace, os.environ)(files, None)]


def tool_of(agent: Agent, payload: HookPayload, claim: str) -> AgentTool:
    name, given = payload.tool_name, payload.tool_input
    given = given if isinstance(given, dict) else {"input": given}
    place = {"folder": payload.cwd, "key": payload.call_key}
    if (kind := agent.tools.get(name)) is None or payload.tool_target_is_remote:
        stays_here = given.get("isolation") in (None, "", "worktree")
        is_internal = bool(re.fullmatch(agent.internal_tools, name)) and stays_here
        return OtherAgentTool(name, given, is_internal, claim, **place)
    if issubclass(kind, WritingTool):
        refuse_mark(msgspec.json.encode(given).decode())
    given = {key: value for key, value in given.items() if value is not None}
    return converted(name, agent.tool_arguments(name, given) | place, kind)


async def trusted_claim(app: AppState, agent: Agent, payload: HookPayload, environment: Mapping[str, str]) -> str:
    """A hook shows only an MCP tool's name, so the rest comes from the user's trust in the same server in Yologate."""

    def definitions(server: str) -> Iterator[object]:
        with errors_about(folder := Path(payload.cwd)):
            yield from (table[server] for table in agent.mcp_servers(folder, environment) if server in table)

    if names := agent.mcp_tool(payload.tool_name):
        with contextlib.suppress(YologateError):
            return await app.service(ToolServers).trusted_claim(*names, definitions(names[0]))
    return ""
