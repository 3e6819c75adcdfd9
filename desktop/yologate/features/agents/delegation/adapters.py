"""How each agent's ACP adapter is found and started, with nothing that a workspace could have it run."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yologate.approval.result_log import clip
from yologate.features.agents.commands import AGENT_TITLES, AgentName
from yologate.features.skills.tools import instruction_file, named_in, read_text
from yologate.policy.writable_code import WritableCode, launch_folder
from yologate.protocol.errors import YologateError
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.workspace.redaction import Redactor
from yologate.workspace.workspace import open_workspace

MAX_GUIDANCE = 40_000


class AcpAdapter:
    name: AgentName
    program: str
    packages: str
    sign_in: str
    # The files with a project's instructions, of which the first that exists counts.
    guides: tuple[str, ...]
    # In which nothing but a read runs without a permission request; and the one for work behind our hook.
    strict_mode: str
    working_mode: str

    @property
    def title(self) -> str:
        return AGENT_TITLES[self.name]

    def variables(self, settings: Mapping[str, Any], workspace: Path) -> dict[str, str]:
        """`settings` are those that make our hook live."""
        return {}

    def session_options(self, settings: Mapping[str, Any], title: str) -> dict[str, Any]:
        return {}

    def how_to_install(self) -> str:
        return tr(
            "Install Node.js 22 or later, run `npm install -g {packages}`, and sign in with `{command}`.",
            packages=self.packages,
            command=self.sign_in,
        )

    def guidance(self, folder: str) -> str:
        """An agent that ignores a project's settings ignores its instructions too, so we pass them on."""
        workspace = open_workspace(folder)
        for path in filter(None, (named_in(workspace.root, name) for name in self.guides)):
            text = Redactor.of(workspace, os.environ).redact(read_text(instruction_file(workspace, path)))
            return f"\n\n[The project's {path.name} follows.]\n{clip(text, MAX_GUIDANCE)}"
        return ""

    def locate(self, writable: WritableCode) -> tuple[str, dict[str, str]]:
        """The program, and the user's environment, which holds the agent's own keys but not ours."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("YOLOGATE_")}
        environment = writable.without_code(inherited)
        if not (program := writable.program(self.program, environment["PATH"], launch_folder())):
            missing = tr(
                "{agent} needs {program}, which is not on Yologate's PATH.", agent=self.title, program=self.program
            )
            raise YologateError(f"{missing} {self.how_to_install()}")
        writable.check([program], environment, launch_folder())
        return program, environment


class _Claude(AcpAdapter):
    name, program = "claude", "claude-agent-acp"
    packages = "@anthropic-ai/claude-code @agentclientprotocol/claude-agent-acp"
    sign_in = "claude auth login"
    guides = "CLAUDE.md", "AGENTS.md"
    strict_mode = working_mode = "default"

    def variables(self, settings: Mapping[str, Any], workspace: Path) -> dict[str, str]:
        # It would read an `@file` of the task by itself, past the hook.
        return {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}

    def session_options(self, settings: Mapping[str, Any], title: str) -> dict[str, Any]:
        # A project's own settings can start hooks and MCP servers.
        options = {"settings": settings, "settingSources": ["user"], "allowDangerouslySkipPermissions": False}
        # With no title, it would have a model make one out of the hook's probe.
        return {"claudeCode": {"options": options | {"title": f"Yologate: {title}"}}}


class _Codex(AcpAdapter):
    name, program = "codex", "codex-acp"
    packages = "@openai/codex @agentclientprotocol/codex-acp"
    sign_in = "codex login"
    guides = ("AGENTS.md",)
    # From inside its own sandbox, a command could not reach our containment.
    strict_mode, working_mode = "read-only", "agent-full-access"

    def variables(self, settings: Mapping[str, Any], workspace: Path) -> dict[str, str]:
        # The adapter trusts a project unless told not to, and a trusted one's settings can start MCP servers.
        projects = {str(folder): {"trust_level": "untrusted"} for folder in (workspace, *workspace.parents)}
        return {"CODEX_CONFIG": json.dumps({**settings, "projects": projects}), "INITIAL_AGENT_MODE": self.strict_mode}


ADAPTERS: dict[str, AcpAdapter] = {adapter.name: adapter for adapter in (_Claude(), _Codex())}


def usable_agents(store: Store) -> list[str]:
    """Those whose adapter is installed. Only a run can tell whether one is signed in. For a worker thread."""
    found, writable = [], WritableCode(store)
    for name, adapter in ADAPTERS.items():
        with contextlib.suppress(YologateError):
            adapter.locate(writable)
            found.append(name)
    return found


def adapter_named(name: str) -> AcpAdapter:
    for adapter in ADAPTERS.values():
        if name.strip().lower().startswith(adapter.name):
            return adapter
    raise YologateError(tr("There is no agent {name}. They are: {names}.", name=name, names=", ".join(ADAPTERS)))
