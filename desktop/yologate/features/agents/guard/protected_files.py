"""The files by which an agent could take our hook away. A guarded agent may not change them."""

import contextlib
import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from yologate.features.agents.commands import HOME_VARIABLES, AgentName
from yologate.platform.own_executable import program
from yologate.protocol.effects import Effect
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import Workspace

PROJECT_FILES: dict[AgentName, tuple[str, ...]] = {
    "claude": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/config.toml",),
}
_USER_FILES: dict[AgentName, tuple[str, ...]] = {
    "claude": ("settings.json", "settings.local.json", "commands/yolo.md", "commands/safe.md"),
    "codex": ("hooks.json", "config.toml", "rules/yologate.rules"),
}


def agent_home(agent: AgentName, environment: Mapping[str, str]) -> Path:
    """Spelt as Codex spells it, which resolves links only in a folder that is given."""
    given = environment.get(HOME_VARIABLES[agent])
    home = environment.get("HOME") if os.name == "posix" else None
    return Path(os.path.realpath(given)) if given else Path(home or Path.home(), f".{agent}")


def switched_off_by(settings: Mapping[str, Any]) -> str:
    """The setting, of either agent, that keeps hooks from running, or nothing."""
    if settings.get("disableAllHooks"):
        return "disableAllHooks"
    if settings.get("env", {}).get("CLAUDE_CODE_SIMPLE"):
        return "CLAUDE_CODE_SIMPLE"
    features = settings.get("features", {})
    return "features.hooks" if False in (features.get("hooks"), features.get("codex_hooks")) else ""


class ProtectedFiles:
    def __init__(self, workspace: Workspace, environment: Mapping[str, str]) -> None:
        self._workspace, self._environment = workspace, environment

    def __call__(self, paths: Iterable[Path], after: FileView | None) -> list[Effect]:
        """Without `after`, the new content is not known."""
        homes = {(agent, agent_home(agent, given)) for agent in _USER_FILES for given in (self._environment, {})}
        named = [Path(os.path.realpath(home), name) for agent, home in homes for name in _USER_FILES[agent]]
        files = {*named, *(Path(os.path.realpath(file)) for file in (*named, Path(program()[0])))}
        # Removing or replacing a folder takes its files with it.
        kept = {*files, *(folder for file in files if file.exists() for folder in file.parents[:2])}
        # Other changes to a project's settings ask, like any to a file that runs later.
        changed, names = set(paths), [name for names in PROJECT_FILES.values() for name in names]
        # An agent may be started in any folder of the workspace.
        below = {path.parents[1] for path in changed if path.parent.name in (".claude", ".codex")}
        for file in (folder / name for folder in {self._workspace.root, *below} for name in names):
            if after is None or _switches_off(after, file):
                kept |= {file, file.parent, (after or FileView()).resolve(file)}
        reason = tr("It could take Yologate's hook away from the agent. Only you can change it.")
        return [Effect("tamper", self._workspace.show(path), reason) for path in sorted(kept & changed)]


def _switches_off(view: FileView, file: Path) -> bool:
    # What the agent cannot read either switches nothing.
    with contextlib.suppress(OSError, ValueError, AttributeError, RecursionError):
        if view.is_file(path := view.resolve(file)):
            text = view.real(path).read_text(encoding="utf-8-sig", errors="replace")
            return bool(switched_off_by(tomllib.loads(text) if file.suffix == ".toml" else json.loads(text)))
    return False
