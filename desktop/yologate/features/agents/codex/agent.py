"""Codex: its settings, its tools and its ACP adapter."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from yologate.approval.external_calls import NO_TIME_LIMIT
from yologate.features.agents.agent import Agent
from yologate.features.agents.codex.patches import ApplyPatch
from yologate.features.agents.codex.shell_snapshot import with_exports
from yologate.features.agents.codex.trust import trust_entry, trust_of, with_trust
from yologate.features.agents.hooks.settings_files import HookFile, SettingsText, errors_about, is_our_hook
from yologate.features.agents.hooks.settings_probe import ask_program
from yologate.features.agents.tools.base import ShellInput
from yologate.features.agents.tools.reading import AgentRead
from yologate.platform.conventions import SHELL_IS_POSIX
from yologate.platform.own_executable import program
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

# What Codex calls the settings that it is started with.
SESSION_FLAGS = "/<session-flags>/config.toml"
# Codex does not say that a command is meant to stay. Any other that does has to start again once that shows.
_SERVES = re.compile(
    r"(^|[;&|(\n]) {0,20}((\w{1,80}=\S{0,200}|exec|nohup|env|npx|(uv|poetry|pipenv) run|bundle exec) ){0,9}"
    r"(\S{1,200}/)?(python[\d.]* (-u )?(-m )?)?"
    r"((npm|pnpm|yarn|bun|make|next|nuxt|astro|vite|hugo|jekyll|mkdocs|rails|ng) (run )?"
    r"(dev|start|serve|server|preview|watch)"
    r"|serve|http\.server|\S{0,200}manage\.py runserver|uvicorn|gunicorn|(flask|streamlit) run)(?![\w.-])"
)


class Codex(Agent):
    user_files = "hooks.json", "config.toml", "rules/yologate.rules"
    project_files = (".codex/config.toml",)

    tools: ClassVar = {"apply_patch": ApplyPatch, "view_image": AgentRead}
    writing_tools = "apply_patch"
    # It joins a tool's namespace to its name.
    internal_tools = (
        "(collaboration)?((close|interrupt|resume|spawn|wait)_agent|list_agents|list_agent_models)"
        "|collaboration(followup_task|send_message)|clock(curr_time|sleep)|list_mcp_resource(s|_templates)"
        "|request_user_input(_async)?|send_input|send_message_to_user_async|tool_search|update_plan|wait|web_search"
    )
    command_tools = "Bash", "apply_patch"
    takes_plain_allow = False

    adapter, sign_in = "codex-acp", "codex login"
    packages = "@openai/codex @agentclientprotocol/codex-acp"
    # From inside its own sandbox, a command could not reach our containment.
    strict_mode, working_mode = "read-only", "agent-full-access"

    def save_hooks(self, home: Path, before: HookFile, after: HookFile) -> None:
        if after.ours() and not SHELL_IS_POSIX:
            raise YologateError(tr("On Windows, Codex can be guarded only inside WSL."))
        config = SettingsText(home / "config.toml")
        with errors_about(config.path):
            text = with_trust(config, before, after)
            tomllib.loads(text)
        if text != config.text:
            config.check_writable()
        if after.ours():
            # Codex cannot read it with one.
            after.saved.bom = ""
        after.save()
        config.save(text if text.strip() else "")
        SettingsText(home / "rules" / "yologate.rules").save(_rule() if after.ours() else "")

    def problems(
        self, home: Path, hooks: HookFile, project: Path | None, variables: Mapping[str, str]
    ) -> Iterator[str]:
        config = _config(home / "config.toml")
        state = config.get("hooks", {}).get("state", {})
        entries = [(state.get(key, {}), digest) for key, digest in (trust_of(hooks, it) for it in hooks.ours())]
        is_trusted = all(it.get("trusted_hash") == digest and it.get("enabled", True) for it, digest in entries)
        places = [*reversed(project.parents), project] if project else []
        files = dict.fromkeys([home / "config.toml", *(place / ".codex" / "config.toml" for place in places)])
        off = [path for path in files if self.switched_off_by(_config(path))]
        for path in off:
            yield tr("{setting} in {path} switches the hook off.", setting="features.hooks", path=path)
        # Its own word counts, since a later version may work out trust in another way.
        if not off and (listed := _listed_by_codex(home, project or home, variables)):
            ours = [hook for hook in listed["hooks"] if is_our_hook(hook) and hook.get("enabled")]
            if not ours and (mistakes := " ".join(map(str, listed.get("warnings", ())))):
                yield tr("{agent} ignores {path}: {cause}", agent=self.title, path=hooks.saved.path, cause=mistakes)
                return
            is_trusted = sum(hook.get("trustStatus") == "trusted" for hook in ours) >= len(entries)
        if not is_trusted:
            yield tr(
                "Codex has not trusted the hook, so it skips it. Connect again, or trust it under /hooks in Codex."
            )
        if SettingsText(home / "rules" / "yologate.rules").text != _rule():
            yield tr("The rule that lets Yologate's command out of Codex's sandbox is missing. Connect again.")

    def switched_off_by(self, settings: Mapping[str, Any]) -> str:
        features = settings.get("features", {})
        return "features.hooks" if False in (features.get("hooks"), features.get("codex_hooks")) else ""

    def mcp_servers(self, folder: Path, environment: Mapping[str, str]) -> Iterator[Mapping[str, object]]:
        for place in (self.home(environment), *(it / ".codex" for it in (folder, *folder.parents))):
            yield _config(place / "config.toml").get("mcp_servers", {})

    def tool_arguments(self, tool: str, given: dict[str, Any]) -> dict[str, Any]:
        return {"file_path": given.get("path")} if tool == "view_image" else given

    def shell_environment(self, session: str, environment: Mapping[str, str]) -> Mapping[str, str]:
        return with_exports(environment, self.home(environment), session)

    def time_limit(self, tool: str, call: ShellInput) -> float | None:
        if re.match(r"\s*(cd \S+ && )?apply_?patch\b", call.command):
            raise YologateError(tr("Use the apply_patch tool for a patch, not the shell."))
        return None if _SERVES.search(call.command) else NO_TIME_LIMIT

    def adapter_variables(self, run: str, workspace: Path) -> dict[str, str]:
        groups = self.hook_groups(run)
        trust = (trust_entry(SESSION_FLAGS, event, 0, 0, group) for event, group in groups.items())
        state = {key: {"trusted_hash": digest} for key, digest in trust}
        hooks = {**{event: [group] for event, group in groups.items()}, "state": state}
        # The adapter trusts a project unless told not to, and a trusted one's settings can start MCP servers.
        projects = {str(folder): {"trust_level": "untrusted"} for folder in (workspace, *workspace.parents)}
        config = {"hooks": hooks, "features.hooks": True, "projects": projects}
        return {"CODEX_CONFIG": json.dumps(config), "INITIAL_AGENT_MODE": self.strict_mode}


def _rule() -> str:
    """Codex's sandbox would keep our command from the socket."""
    return (
        "# From `yologate connect codex`. Yologate contains these commands itself, and does the asking.\n"
        f'prefix_rule(pattern={json.dumps([*program(), "exec", "--ticket"], ensure_ascii=False)}, decision="allow")\n'
    )


def _config(path: Path) -> dict[str, Any]:
    with errors_about(path):
        return tomllib.loads(SettingsText(path).text)


def _listed_by_codex(home: Path, folder: Path, environment: Mapping[str, str]) -> dict[str, Any] | None:
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "yologate", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    ]
    return ask_program(["codex", "app-server"], environment, home, messages, lambda it: dict(it["result"]["data"][0]))
