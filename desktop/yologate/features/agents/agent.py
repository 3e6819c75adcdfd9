"""The interface of a coding agent: all that the guard and delegation need to know of one."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from yologate.features.agents.hooks.command_lines import hook_groups
from yologate.features.agents.hooks.settings_files import HookFile
from yologate.features.agents.shell_definitions import ShellDefinitions
from yologate.features.agents.tools.base import AgentTool, ShellInput
from yologate.platform.conventions import home_in
from yologate.protocol.feature import AgentInfo


class Agent(ABC):
    # The files that can switch our hook off: in its settings folder, and in a project. The first holds the hook.
    user_files: tuple[str, ...]
    project_files: tuple[str, ...]
    # Names the folder that it was started in, if its `cwd` follows its shell's `cd`.
    project_variable = ""
    # The last names of its `own_folders`.
    own_folder_names: tuple[str, ...] = ()

    # Our counterpart of each of its tools but the shell. Any other asks, unless it matches `internal_tools`.
    tools: ClassVar[Mapping[str, type[AgentTool]]]
    # Patterns for those that write files, and for those that change only its own state. A subagent's calls come to the
    # hook in their turn, and a web search goes to the model's provider, who has the whole conversation already.
    writing_tools: str
    internal_tools: str
    # Those that show files, if a hook can replace their output.
    reading_tools: tuple[str, ...] = ()
    # Those whose `command` alone tells one call from another.
    command_tools: tuple[str, ...] = ("Bash",)
    # Whether the hook may allow a call without rewriting it.
    takes_plain_allow = True

    # Its ACP adapter's program, the npm packages to install for that, and its command to sign in.
    adapter: str
    packages: str
    sign_in: str
    # The ACP mode in which nothing but a read runs without a permission request, and the one for work behind our hook.
    strict_mode: str
    working_mode: str
    # A project's instructions. The first that exists counts.
    instruction_files: tuple[str, ...] = ("AGENTS.md",)

    def __init__(self, info: AgentInfo) -> None:
        self.name, self.title, self.home_variable = info.name, info.title, info.home_variable

    def home(self, environment: Mapping[str, str]) -> Path:
        """Its settings folder. Trust in a hook may go by this path, with links resolved only if it was given."""
        given = environment.get(self.home_variable)
        return Path(os.path.realpath(given)) if given else home_in(environment) / f".{self.name}"

    def hook_groups(self, run: str = "") -> dict[str, dict[str, Any]]:
        """Our entry under each event. `run` names the binding of a delegated turn."""
        return hook_groups(self.name, self.user_files[0], "|".join([self.writing_tools, *self.reading_tools]), run)

    @abstractmethod
    def save_hooks(self, home: Path, before: HookFile, after: HookFile) -> None:
        """Saves `after`, and adds or removes whatever goes with our hooks."""

    @abstractmethod
    def problems(
        self, home: Path, hooks: HookFile, project: Path | None, variables: Mapping[str, str]
    ) -> Iterator[str]:
        """Why our hook would not run, although it is in its settings."""

    @abstractmethod
    def switched_off_by(self, settings: Mapping[str, Any]) -> str:
        """The one of these settings that keeps hooks from running, or nothing."""

    @abstractmethod
    def mcp_servers(self, folder: Path, environment: Mapping[str, str]) -> Iterator[Mapping[str, object]]:
        """Every table of MCP servers that it may have read."""

    def mcp_tool(self, name: str) -> tuple[str, str] | None:
        """The server, and the tool's own name there."""
        words = name.split("__", 2)
        return (words[1], words[2]) if len(words) == 3 and words[0] == "mcp" else None

    @abstractmethod
    def tool_arguments(self, tool: str, given: dict[str, Any]) -> dict[str, Any]:
        """As the tool's counterpart names them."""

    def own_folders(self, session: str, roots: Sequence[Path], environment: Mapping[str, str]) -> list[Path]:
        """Where it keeps its plans, its memory of these projects and this session's scratch files."""
        return []

    def shell_environment(self, session: str, environment: Mapping[str, str]) -> Mapping[str, str]:
        """What its shell will have, given its hook's. For before any command has shown that."""
        return environment

    def shell_definitions(self, environment: Mapping[str, str]) -> ShellDefinitions:
        """What its shell has beyond its environment."""
        return ShellDefinitions()

    def is_shell(self, tool: str, given: object) -> bool:
        return tool == "Bash"

    @abstractmethod
    def time_limit(self, tool: str, call: ShellInput) -> float | None:
        """In seconds, or None for a command that is meant to keep running. Raises for one that must not run."""

    def wrapper_options(self, tool: str, seconds: float | None) -> dict[str, Any]:
        """The other arguments of its shell tool that our wrapper command needs, given the time limit."""
        return {}

    @abstractmethod
    def adapter_variables(self, run: str, workspace: Path) -> dict[str, str]:
        """These or the session's options make our hook live, and keep a project's settings from starting anything."""

    def session_options(self, run: str, title: str) -> dict[str, Any]:
        return {}
