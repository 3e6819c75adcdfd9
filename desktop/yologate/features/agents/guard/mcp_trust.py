"""What is known of an agent's MCP tool. A hook shows only its name, so that comes from the user's trust in the
very same server in Yologate."""

import asyncio
import contextlib
import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from yologate.features.agents.commands import HOME_VARIABLES, AgentName
from yologate.features.agents.guard.protected_files import agent_home
from yologate.features.agents.hooks.payload import HookPayload
from yologate.features.agents.hooks.settings_files import SettingsText, errors_about
from yologate.features.mcp import config
from yologate.features.mcp.tools import Servers
from yologate.protocol.errors import YologateError
from yologate.runtime.core import Core


def _tables(agent: AgentName, folder: Path, environment: Mapping[str, str]) -> Iterator[dict[str, object]]:
    """Every table of servers that the agent may have read."""
    places, home = (folder, *folder.parents), agent_home(agent, environment)
    if agent == "codex":
        for path in (home / "config.toml", *(place / ".codex" / "config.toml" for place in places)):
            yield tomllib.loads(SettingsText(path).text).get("mcp_servers", {})
        return
    own = (home if environment.get(HOME_VARIABLES[agent]) else home.parent) / ".claude.json"
    for path in (own, *(place / ".mcp.json" for place in places)):
        saved = json.loads(SettingsText(path).text or "{}")
        scopes = [saved, *(saved.get("projects", {}).get(str(place), {}) for place in places)]
        yield from (scope.get("mcpServers", {}) for scope in scopes)


def _is_ours_too(name: str, agent: AgentName, folder: Path, environment: Mapping[str, str]) -> bool:
    ours = config.table_of(config.parse(config.read_text()))
    if name not in ours:
        return False
    with errors_about(folder):
        theirs = [table[name] for table in _tables(agent, folder, environment) if name in table]
    starts = {(entry.command, entry.args, entry.url) for entry in map(config.entry_of, (ours[name], *theirs))}
    return bool(theirs) and len(starts) == 1


async def trusted_claim(core: Core, agent: AgentName, payload: HookPayload, environment: Mapping[str, str]) -> str:
    """What a server that the user trusts says of this tool, or nothing."""
    match payload.tool_name.split("__", 2):
        case ["mcp", server, name]:
            with contextlib.suppress(YologateError):
                if await asyncio.to_thread(_is_ours_too, server, agent, Path(payload.cwd), environment):
                    tool = await core.services.service(Servers).look_up(server, name)
                    return tool.claim if tool and tool.trust == "yes" else ""
    return ""
