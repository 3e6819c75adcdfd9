"""The files by which an agent could take our hook away. A guarded agent may not change them."""

import contextlib
import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from yologate.features.agents.registry import load_agents
from yologate.platform.own_executable import program
from yologate.protocol.effects import Effect
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import Workspace


class ProtectedFiles:
    def __init__(self, workspace: Workspace, environment: Mapping[str, str]) -> None:
        self._workspace, self._environment = workspace, environment

    def __call__(self, paths: Iterable[Path], after: FileView | None) -> list[Effect]:
        """Without `after`, the new content is not known."""
        agents = load_agents().values()
        homes = {(agent, os.path.realpath(agent.home(given))) for agent in agents for given in (self._environment, {})}
        named = [Path(home, name) for agent, home in homes for name in agent.user_files]
        files = {*named, *(Path(os.path.realpath(file)) for file in (*named, Path(program()[0])))}
        # Removing or replacing a folder takes its files with it.
        kept = {*files, *(folder for file in files if file.exists() for folder in file.parents[:2])}
        # Other changes to a project's settings ask, like any to a file that runs later.
        changed, names = set(paths), [Path(name) for agent in agents for name in agent.project_files]
        # An agent may be started in any folder of the workspace.
        folders = {name.parent.name for name in names}
        below = {path.parents[1] for path in changed if path.parent.name in folders}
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
            settings = tomllib.loads(text) if file.suffix == ".toml" else json.loads(text)
            return any(agent.switched_off_by(settings) for agent in load_agents().values())
    return False
