"""Claude Code: its settings, its tools and its ACP adapter."""

import glob
import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from yologate.features.agents.agent import Agent
from yologate.features.agents.claude.shell_snapshot import latest_snapshot, read_snapshot
from yologate.features.agents.hooks.settings_files import HookFile, SettingsText
from yologate.features.agents.hooks.settings_probe import ask_program
from yologate.features.agents.shell_definitions import ShellDefinitions
from yologate.features.agents.tools.base import ShellInput
from yologate.features.agents.tools.reading import AgentFetch, AgentGlob, AgentGrep, AgentRead
from yologate.features.agents.tools.work_trees import EnterWorkTree, ExitWorkTree
from yologate.features.agents.tools.writing import AgentWrite, MultiEdit, NotebookEdit
from yologate.platform.conventions import system_settings_folder
from yologate.text.translation import tr

# The usual time limit of a command, and the most that it takes.
USUAL_SECONDS, LONGEST_SECONDS = 120, 600
# Its screen shows a hook only the slash commands that it knows.
_COMMANDS = {"yolo": "Let routine work run without asking", "safe": "Ask before every change"}


class ClaudeCode(Agent):
    user_files = "settings.json", "settings.local.json", "commands/yolo.md", "commands/safe.md"
    project_files = ".claude/settings.json", ".claude/settings.local.json"
    project_variable = "CLAUDE_PROJECT_DIR"
    own_folder_names = "plans", "memory", "scratchpad"

    tools: ClassVar = {
        "Read": AgentRead,
        "NotebookRead": AgentRead,
        "Glob": AgentGlob,
        "LS": AgentGlob,
        "Grep": AgentGrep,
        "WebFetch": AgentFetch,
        "Write": AgentWrite,
        "Edit": MultiEdit,
        "MultiEdit": MultiEdit,
        "NotebookEdit": NotebookEdit,
        "EnterWorktree": EnterWorkTree,
        "ExitWorktree": ExitWorkTree,
    }
    writing_tools = "Write|Edit|MultiEdit|NotebookEdit"
    reading_tools = "Read", "Grep"
    internal_tools = (
        "Agent|AskUserQuestion|BashOutput|Cron(Delete|List)|(Enter|Exit)PlanMode|Kill(Bash|Shell)|ListAgents"
        "|ListMcpResourcesTool|ReadMcpResourceDirTool|ReadNotifications|RefreshMcpTools|ReportFindings|ScheduleWakeup"
        "|Skill|StructuredOutput|Task(Create|Get|List|Output|Stop|Update)?|Todo(Read|Write)|ToolSearch|WebSearch"
    )

    adapter, sign_in = "claude-agent-acp", "claude auth login"
    packages = "@anthropic-ai/claude-code @agentclientprotocol/claude-agent-acp"
    strict_mode = working_mode = "default"
    instruction_files = "CLAUDE.md", "AGENTS.md"

    def save_hooks(self, home: Path, before: HookFile, after: HookFile) -> None:
        """A command of the user's own by the same name stays."""
        after.save()
        for name in _COMMANDS:
            file = SettingsText(home / "commands" / f"{name}.md")
            if not file.path.exists() or "(Yologate)" in file.text:
                file.save(_command_file(name) if after.ours() else "")

    def problems(
        self, home: Path, hooks: HookFile, project: Path | None, variables: Mapping[str, str]
    ) -> Iterator[str]:
        managed = HookFile(system_settings_folder("ClaudeCode", "claude-code") / "managed-settings.json")
        in_project = [HookFile(project / name) for name in self.project_files] if project else []
        files = [hooks, *in_project, managed]
        for number, file in enumerate(files, 1):
            setting = self.switched_off_by(file.settings)
            if file is managed and file.settings.get("allowManagedHooksOnly"):
                setting = "allowManagedHooksOnly"
            # A later file has the last word.
            if setting and not any(setting in later.settings for later in files[number:]):
                yield tr("{setting} in {path} switches the hook off.", setting=setting, path=file.saved.path)
        sandbox = {name: value for file in files for name, value in (file.settings.get("sandbox") or {}).items()}
        if sandbox.get("enabled") and sandbox.get("allowUnsandboxedCommands") is False:
            yield tr(
                "{setting} keeps commands in Claude Code's sandbox, where they cannot reach Yologate, "
                "so they all fail.",
                setting="sandbox.allowUnsandboxedCommands",
            )
        # One wrong value, of any setting, and it drops the whole file.
        read = _read_by_claude(hooks, variables)
        if read and read.get("errors") and not read["effective"].get("hooks"):
            mistakes = " ".join(f"{it.get('path')}: {it.get('message')}." for it in read["errors"])
            yield tr("{agent} ignores {path}: {cause}", agent=self.title, path=hooks.saved.path, cause=mistakes)

    def switched_off_by(self, settings: Mapping[str, Any]) -> str:
        if settings.get("disableAllHooks"):
            return "disableAllHooks"
        return "CLAUDE_CODE_SIMPLE" if settings.get("env", {}).get("CLAUDE_CODE_SIMPLE") else ""

    def mcp_servers(self, folder: Path, environment: Mapping[str, str]) -> Iterator[Mapping[str, object]]:
        places, home = (folder, *folder.parents), self.home(environment)
        own = (home if environment.get(self.home_variable) else home.parent) / ".claude.json"
        for path in (own, *(place / ".mcp.json" for place in places)):
            saved = json.loads(SettingsText(path).text or "{}")
            scopes = [saved, *(saved.get("projects", {}).get(str(place), {}) for place in places)]
            yield from (scope.get("mcpServers", {}) for scope in scopes)

    def tool_arguments(self, tool: str, given: dict[str, Any]) -> dict[str, Any]:
        if tool == "NotebookRead":
            return {"file_path": given.get("path", given.get("notebook_path"))}
        return given | {"edits": [given]} if tool == "Edit" else given

    def own_folders(self, session: str, roots: Sequence[Path], environment: Mapping[str, str]) -> list[Path]:
        home = self.home(environment)
        # All work trees of a repository share the memory of the main one.
        projects = (re.sub(r"[^A-Za-z0-9]", "-", str(it.parent if it.name == ".git" else it)) for it in roots)
        temporary = Path(environment.get("CLAUDE_CODE_TMPDIR") or environment.get("TMPDIR") or "/tmp")
        scratch = (it / "scratchpad" for it in temporary.glob(f"claude*/*/{glob.escape(session)}"))
        return [home / "plans", *(home / "projects" / name / "memory" for name in projects), *scratch]

    def shell_definitions(self, environment: Mapping[str, str]) -> ShellDefinitions:
        return read_snapshot(latest_snapshot(self.home(environment)), environment.get("PATH", ""))

    def is_shell(self, tool: str, given: object) -> bool:
        return tool == "Bash" or (tool == "Monitor" and isinstance(given, dict) and "command" in given)

    def time_limit(self, tool: str, call: ShellInput) -> float | None:
        return None if tool == "Monitor" else max(call.timeout or 0, 0) / 1000 or USUAL_SECONDS

    def wrapper_options(self, tool: str, seconds: float | None) -> dict[str, Any]:
        # We enforce the command's own limit, so that a question that comes up while it runs does not use that up.
        limit = (
            {"run_in_background": True} if seconds is None else {"timeout": int(max(seconds, LONGEST_SECONDS) * 1000)}
        )
        # From inside its own sandbox, our command could not reach the socket.
        return {"dangerouslyDisableSandbox": True, **limit} if tool == "Bash" else {}

    def adapter_variables(self, run: str, workspace: Path) -> dict[str, str]:
        # It would read an `@file` of the task by itself, past the hook.
        return {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}

    def session_options(self, run: str, title: str) -> dict[str, Any]:
        settings = {"hooks": {event: [it] for event, it in self.hook_groups(run).items()}, "disableAllHooks": False}
        # A project's own settings can start hooks and MCP servers.
        options = {"settings": settings, "settingSources": ["user"], "allowDangerouslySkipPermissions": False}
        # With no title, it would have a model make one out of the hook's probe.
        return {"claudeCode": {"options": options | {"title": f"Yologate: {title}"}}}


def _command_file(name: str) -> str:
    return (
        f"---\ndescription: {_COMMANDS[name]} (Yologate)\ndisable-model-invocation: true\n---\n"
        "Yologate has dealt with this command. Go on with this task, if there is one: $ARGUMENTS\n"
    )


def _read_by_claude(hooks: HookFile, environment: Mapping[str, str]) -> dict[str, Any] | None:
    """It gets a copy in a folder of its own, so that it starts nothing of the user's and changes nothing of theirs."""
    words = ["claude", "-p", "--bare", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
    request = {"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "settings.json").write_text(hooks.saved.text, encoding="utf-8")
        quiet = {**environment, "CLAUDE_CONFIG_DIR": folder, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ask_program(words, quiet, Path(folder), [request], lambda it: dict(it["response"].get("response", ())))
