"""An agent's tools that make and remove a linked work tree. It runs git for that itself, outside containment."""

import contextlib
import filecmp
import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from yologate.features.agents.tools.base import AgentTool, let_through
from yologate.platform.folders import home_folder
from yologate.protocol.effects import Effect, Kind
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolContext
from yologate.workspace.generated_names import BYTE_CODE, DATA_FILE, DEPENDENCY_FOLDERS, TOOL_CACHES, is_generated_name
from yologate.workspace.git.config import GitConfig
from yologate.workspace.git.discovery import find_repository
from yologate.workspace.git.ignores import Ignores
from yologate.workspace.git.process import GitProcess
from yologate.workspace.sensitive_paths import is_secret

_CHECKOUT_HOOKS = ("post-checkout", "post-index-change", "reference-transaction")


def making_work_tree(context: ToolContext, folder: str) -> list[Effect]:
    """A hook of git's would run whatever the agent has written into the scripts that it calls."""
    view, show = context.view, context.workspace.show
    if not (found := find_repository(view, Path(os.path.realpath(folder)))):
        return [Effect("tool", folder, tr("Yologate cannot tell what this tool does, and undo cannot take it back."))]
    top, common = found
    hooks = str(common / "hooks")
    for file in (home_folder() / ".config/git/config", home_folder() / ".gitconfig", common / "config"):
        hooks = GitConfig(view, view.resolve(file)).value("core.hookspath", hooks)
    files = (top / os.path.expanduser(hooks) / name for name in _CHECKOUT_HOOKS)
    reason = tr("Git would run this hook outside containment.")
    effects = [Effect("system", show(file), reason) for file in files if os.access(file, os.X_OK)]
    kind: Kind = "use" if context.workspace.contains(common) else "system"
    return [*effects, Effect(kind, show(top, folder=True), tr("The agent adds a work tree and a branch to it."))]


class EnterWorkTree(AgentTool, frozen=True):
    name: ClassVar = "agent_tool"
    # Of one that exists, to which it only moves.
    path: str = ""

    def summary(self) -> str:
        return f"git worktree add {self.folder}" if not self.path else f"cd {self.path}"

    def propose(self, context: ToolContext) -> Action:
        return let_through([] if self.path else making_work_tree(context, self.folder))


class ExitWorkTree(AgentTool, frozen=True):
    """Unless told to discard them, the agent removes none with uncommitted files or commits of its own."""

    name: ClassVar = "agent_tool"
    action: str
    discard_changes: bool = False

    def summary(self) -> str:
        return f"git worktree {self.action} {self.folder}"

    def propose(self, context: ToolContext) -> Action:
        if self.action == "keep":
            return let_through([])
        folder, show = Path(os.path.realpath(self.folder)), context.workspace.show
        top, common = find_repository(context.view, folder) or (folder, folder)
        shown, reason = show(top, folder=True), tr("The folder is removed with these files.")
        # Its shell may have left the work tree, and then what goes is not known.
        if self.discard_changes or common.is_relative_to(top):
            reason = tr("The work tree is removed with its uncommitted files, and its branch with its commits.")
            return let_through([Effect("delete", shown if self.discard_changes else self.summary(), reason)])
        if lost := tuple(map(show, _ignored_files(context, top, common.parent))):
            return let_through([Effect("delete", shown, reason, files=lost)])
        return let_through([Effect("use", shown, tr("Git holds all that is in this work tree."))])


def _ignored_files(context: ToolContext, top: Path, main: Path) -> Iterator[Path]:
    """Those that are neither generated nor a copy of the main work tree's."""
    with contextlib.closing(GitProcess(context.workspace)) as git:
        ignores = Ignores(context.view, context.workspace, git)
        for parent, folders, names in os.walk(top):
            is_installed = DEPENDENCY_FOLDERS | TOOL_CACHES
            folders[:] = [
                it for it in folders if it not in is_installed and not Path(parent, it, "pyvenv.cfg").exists()
            ]
            for file in (Path(parent, name) for name in names if not BYTE_CODE.fullmatch(name)):
                inside = file.relative_to(top)
                may_be_users = DATA_FILE.fullmatch(file.name) or is_secret(file)
                is_output = any(map(is_generated_name, inside.parts)) and not may_be_users
                if not is_output and ignores.matches(str(file), False) and not _is_copy(file, main / inside):
                    yield file


def _is_copy(file: Path, other: Path) -> bool:
    return file.is_file() and other.is_file() and filecmp.cmp(file, other, shallow=False)
