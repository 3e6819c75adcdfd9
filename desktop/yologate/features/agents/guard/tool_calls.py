"""An agent's tools other than its shell, each as a tool of ours that does nothing but state its effects."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec
from pathspec import GitIgnoreSpec

from yologate.approval.call import refuse_mark
from yologate.features.agents.commands import AgentName
from yologate.features.agents.guard.protected_files import ProtectedFiles
from yologate.features.agents.hooks.payload import HookPayload
from yologate.features.agents.tools.writing import AgentTool, AgentWrite, ApplyPatch, MultiEdit, NotebookEdit
from yologate.features.mcp.tools import named_paths
from yologate.policy.consent.reader import read_consent
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.outgoing_data import doubt_about, host_of, is_own, own_port_refusal
from yologate.tools.tool import Action, ToolContext, ToolOutcome
from yologate.workspace.secret_files import TooManyFilesError, secrets_below

T = TypeVar("T")

MAX_SEARCHED_OUTSIDE = 20_000
MAX_CONSENT = 200
WRITING_TOOLS = AgentWrite.name, MultiEdit.name

# What grep, with which a search is tried, would read in another way than the agent's ripgrep.
_RIPGREP_ONLY = re.compile(r"\\[<>]|\\b\{|\[[^\]]{0,99}(\[(?!:)|&&|--|~~)|\(\?[a-zA-Z-]{0,9}[xRU]|\x00")

# They change nothing but the agent's own state. A subagent's calls come to the hook in their turn, and a web search
# goes to the model's provider, who has the whole conversation already.
_INWARD = {
    "claude": re.compile(
        "Agent|AskUserQuestion|BashOutput|Cron(Delete|List)|(Enter|Exit)PlanMode|Kill(Bash|Shell)|ListAgents"
        "|ListMcpResourcesTool|ReadMcpResourceDirTool|ReadNotifications|RefreshMcpTools|ReportFindings|ScheduleWakeup"
        "|Skill|StructuredOutput|Task(Create|Get|List|Output|Stop|Update)?|Todo(Read|Write)|ToolSearch|WebSearch"
    ),
    # It joins a tool's namespace to its name.
    "codex": re.compile(
        "(collaboration)?((close|interrupt|resume|spawn|wait)_agent|list_agents|list_agent_models)"
        "|collaboration(followup_task|send_message)|clock(curr_time|sleep)|list_mcp_resource(s|_templates)"
        "|request_user_input(_async)?|send_input|send_message_to_user_async|tool_search|update_plan|wait|web_search"
    ),
}


def _judged(effects: Sequence[Effect]) -> Action:
    async def let_through() -> ToolOutcome:
        return ToolOutcome(tr("The agent makes this call itself."))

    return Action(let_through, effects)


class AgentRead(AgentTool, frozen=True):
    name: ClassVar = "read_file"
    file_path: str

    def summary(self) -> str:
        return self.shown(self.file_path)

    def propose(self, context: ToolContext) -> Action:
        return _judged(context.reading(self.locate(context, self.file_path)))


class AgentGlob(AgentTool, frozen=True):
    name: ClassVar = "list_files"
    pattern: str = ""
    path: str = "."

    def summary(self) -> str:
        return os.path.join(self.path, self.pattern)

    def propose(self, context: ToolContext) -> Action:
        return _judged([it for it in context.reading(self.locate(context, self.path or ".")) if it.kind == "tamper"])


class AgentGrep(AgentTool, frozen=True):
    """A search that would show nothing of a secret is a read."""

    name: ClassVar = "search_files"
    pattern: str
    path: str = "."
    glob: str = ""
    multiline: bool = False

    def summary(self) -> str:
        return f"{self.pattern} in {self.path}"

    def propose(self, context: ToolContext) -> Action:
        top = self.locate(context, self.path or ".")
        if (effects := context.reading(top)) or not top.is_dir():
            return _judged(effects)
        if any(own.is_relative_to(top) for own in context.workspace.ours):
            return _judged(context.reading(context.workspace.ours[-1]))
        root = next((root for root in context.workspace.roots if top.is_relative_to(root)), None)
        try:
            found = secrets_below(root) if root else secrets_below(top, MAX_SEARCHED_OUTSIDE)
        except TooManyFilesError:
            reason = tr("It is too large to be checked for secrets.")
            return _judged([Effect("secret", context.workspace.show(top, folder=True), reason)])
        shown = [path for path in found if path.is_relative_to(top) and self._would_show(path, top)]
        return _judged([effect for path in shown for effect in context.reading(path)])

    def _would_show(self, path: Path, top: Path) -> bool:
        # Only the simplest globs are taken to leave a file out.
        is_simple = self.glob and not set(self.glob) & set("!{,\\/ #")
        name = path.relative_to(top).as_posix()
        if is_simple and not GitIgnoreSpec.from_lines([self.glob], backend="simple").match_file(name):
            return False
        grep = shutil.which("grep", path=os.defpath)
        if self.multiline or _RIPGREP_ONLY.search(self.pattern) or not grep:
            return True
        try:
            # In a process of its own, since a pattern can take any time.
            words = [grep, "-qaP", "-e", f"(?:{self.pattern})|(?i:{self.pattern})", "--", str(path)]
            return subprocess.run(words, capture_output=True, timeout=1, env={"LC_ALL": "C.UTF-8"}).returncode != 1
        except (OSError, subprocess.TimeoutExpired):
            return True


class AgentFetch(AgentTool, frozen=True):
    name: ClassVar = "fetch"
    url: str

    def summary(self) -> str:
        return self.url

    def propose(self, context: ToolContext) -> Action:
        if is_own(context, self.url):
            return own_port_refusal(self.url)
        doubt = doubt_about(context, self.url)
        return _judged([Effect("fetch", host_of(self.url), doubt, text=self.url)] if doubt else [])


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
                return _judged([Effect("tamper", self.tool, tr("It would give orders to Yologate itself."))])
        if self.is_internal:
            return _judged([])
        fields = tuple(
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for name, value in self.arguments.items()
        )
        reason = tr("Yologate cannot tell what this tool does, and undo cannot take it back.")
        effects = [] if self.claim == "read" else [Effect("tool", self.tool, reason, fields=fields)]
        if self.claim == "routine":
            reason = tr("Its server says that it destroys nothing, and stays local.")
            effects = [Effect("use", self.tool, reason, fields=fields)]
        return _judged([*effects, *self._about_paths(context)])

    def _about_paths(self, context: ToolContext) -> list[Effect]:
        paths = named_paths(self.arguments, lambda name: self.place(context, name))
        files = [path for path in paths if not os.path.isdir(path) or context.workspace.is_ours(path)]
        reads = [effect for path in files if os.path.lexists(path) for effect in context.reading(path)]
        if self.claim == "read":
            return reads
        own = [it for it in files if context.workspace.tampers(it)]
        changes = [Effect("tamper", context.workspace.show(it), tr("It is Yologate's own data.")) for it in own]
        return [*reads, *changes, *ProtectedFiles(context.workspace, os.environ)(files, None)]


_KNOWN: dict[AgentName, dict[str, type[AgentTool]]] = {
    "claude": {
        "Read": AgentRead,
        "Glob": AgentGlob,
        "Grep": AgentGrep,
        "WebFetch": AgentFetch,
        "Write": AgentWrite,
        "MultiEdit": MultiEdit,
        "NotebookEdit": NotebookEdit,
        "Edit": MultiEdit,
        "LS": AgentGlob,
        "NotebookRead": AgentRead,
    },
    "codex": {"apply_patch": ApplyPatch, "view_image": AgentRead},
}


def tool_of(agent: AgentName, payload: HookPayload, claim: str) -> AgentTool:
    name, given = payload.tool_name, payload.tool_input
    given = given if isinstance(given, dict) else {"input": given}
    place = {"folder": payload.cwd, "key": payload.tool_use_id or ""}
    if (kind := _KNOWN[agent].get(name)) is None or payload.tool_target_is_remote:
        is_internal = bool(_INWARD[agent].fullmatch(name)) and not given.get("isolation")
        return OtherAgentTool(name, given, is_internal, claim, **place)
    if kind.name in WRITING_TOOLS:
        refuse_mark(msgspec.json.encode(given).decode())
    given = {key: value for key, value in given.items() if value is not None}
    if name == "Edit":
        given = given | {"edits": [given]}
    elif name in ("view_image", "NotebookRead"):
        given = {"file_path": given.get("path", given.get("notebook_path"))}
    return converted(name, given | place, kind)


def converted(name: str, given: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise YologateError(tr("The arguments of {name} are malformed: {cause}", name=name, cause=error)) from error
