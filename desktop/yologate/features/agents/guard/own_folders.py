"""An agent's plans, memory and scratch files. Their folders join the workspace when a call first names one."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from yologate.features.agents.agent import Agent
from yologate.features.agents.hooks.payload import HookPayload
from yologate.platform.conventions import home_in
from yologate.policy.changes.changed_files import walk
from yologate.policy.folders import add_folder, workspace_of
from yologate.store.store import Store
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import objection_to


def take_in_own_folders(
    store: Store, conversation: str, agent: Agent, payload: HookPayload, environment: Mapping[str, str]
) -> bool:
    """Whether the workspace has grown. For a worker thread."""
    given = payload.tool_input if isinstance(payload.tool_input, dict) else {}
    text = str(given.get("file_path") or given.get("command") or "")
    if not any(name in text for name in agent.own_folder_names):
        return False
    workspace, home, has_grown = workspace_of(store, conversation), home_in(environment), False
    for folder in agent.own_folders(payload.session_id, workspace.roots, environment):
        # However the home folder is spelt.
        if (folder.relative_to(home) if folder.is_relative_to(home) else folder).as_posix() not in text:
            continue
        real = Path(os.path.realpath(folder.parent), folder.name)
        if real.is_symlink() or objection_to(real):
            continue
        with contextlib.suppress(OSError):
            if not workspace.contains(real):
                real.mkdir(parents=True, exist_ok=True)
                add_folder(store, conversation, real)
                has_grown = True
            if (file := Path(os.path.realpath(text))).is_relative_to(real) and file.is_file():
                _count_as_its_own(store, conversation, file)
    return has_grown


def _count_as_its_own(store: Store, conversation: str, file: Path) -> None:
    """A note from an earlier chat may be rewritten. A later file may be one of the user's that was moved there."""
    if file.stat().st_ctime < store.conversations.created(conversation):
        store.facts(conversation).add("authored", [it.digest for it in walk(FileView(), file)])
