"""The files by which an agent could take our hook away. A guarded agent may not change them."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from yologate.host.language import tr
from yologate.protocol.agents import HOME_VARIABLES, AgentName
from yologate.protocol.effects import Effect
from yologate.runtime.guard.invocation import program
from yologate.workspace.changes import View
from yologate.workspace.place import Workspace

PROJECT_FILES: dict[AgentName, tuple[str, ...]] = {
    "claude": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/config.toml", ".codex/hooks.json"),
}
_USER_FILES: dict[AgentName, tuple[str, ...]] = {
    "claude": ("settings.json", "settings.local.json", "commands/yolo.md", "commands/safe.md"),
    "codex": ("hooks.json", "config.toml", "rules/yologate.rules"),
}
# In a project's settings: what switches hooks off, redirects ours, or adds one that could rewrite a call after ours.
# An escape could spell any of these.
_MEDDLES = re.compile(rb'hooks|"env"|shell_environment|yologate|\\[ux]', re.IGNORECASE)


def agent_home(agent: AgentName, environment: Mapping[str, str]) -> Path:
    """Spelt as Codex spells it, which resolves links only in a folder that is given."""
    given = environment.get(HOME_VARIABLES[agent])
    return Path(os.path.realpath(given)) if given else Path.home() / f".{agent}"


class Protection:
    def __init__(self, workspace: Workspace, environment: Mapping[str, str]) -> None:
        self._workspace, self._environment = workspace, environment

    def __call__(self, paths: Iterable[Path], after: View | None) -> list[Effect]:
        """Without `after`, the new content is not known."""
        homes = [(agent, agent_home(agent, given)) for agent in _USER_FILES for given in (self._environment, {})]
        named = [Path(os.path.realpath(home), name) for agent, home in set(homes) for name in _USER_FILES[agent]]
        files = {*named, *(Path(os.path.realpath(file)) for file in (*named, Path(program()[0])))}
        # Removing or replacing a folder takes its files with it.
        kept = {*files, *(folder for file in files if file.exists() for folder in file.parents[:2])}
        endings = tuple(f"/{name}" for names in PROJECT_FILES.values() for name in names)
        found = [
            path
            for path in dict.fromkeys(paths)
            if path in kept or (path.as_posix().lower().endswith(endings) and _meddles(path, after))
        ]
        reason = tr("It could take Yologate's hook away from the agent. Only you can change it.")
        return [Effect("tamper", self._workspace.show(path), reason) for path in found]


def _meddles(path: Path, after: View | None) -> bool:
    """Other changes to a project's settings ask, like any to a file that runs later."""
    if after is None:
        return True
    return after.exists(path) and (not after.is_file(path) or bool(_MEDDLES.search(after.real(path).read_bytes())))
