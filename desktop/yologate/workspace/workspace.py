"""A workspace: the folders that the assistant works in, and what Yologate keeps for it."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from yologate.platform.autostart import entry_file
from yologate.platform.folders import config_folder, data_folder, home_folder, make_private
from yologate.platform.own_executable import bundle_paths
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.workspace.state_folder import state_folder

RULES_FILE = ".yologate.toml"


def _is_in(path: Path, folder: Path) -> bool:
    """As `Path.is_relative_to`, which before Python 3.12 takes ten times as long."""
    return (os.path.normcase(path) + os.sep).startswith(os.path.normcase(folder).rstrip(os.sep) + os.sep)


@dataclass(frozen=True)
class Workspace:
    """Every path given to it is absolute and resolved."""

    # Where relative paths start. The undo history is this folder's.
    root: Path
    # This workspace's part of the data folder: its journal, stages and caches.
    state: Path
    # Yologate's own folders.
    ours: tuple[Path, ...]
    # The folders that the user added, and the repository around each root. One root may lie in another.
    further: tuple[Path, ...] = ()
    # The bundle that is running, and the entry that starts it at log-in. They may be read.
    fixed: tuple[Path, ...] = ()
    # Files elsewhere that the user attached, which may be changed where they lie.
    attached: frozenset[Path] = frozenset()

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.root, *self.further)

    def contains(self, path: Path) -> bool:
        return any(_is_in(path, root) for root in self.roots)

    def overlaps(self, other: "Workspace") -> bool:
        return any(map(self.contains, other.roots)) or any(map(other.contains, self.roots))

    def is_ours(self, path: Path) -> bool:
        """Whether it is in Yologate's own folders, which the model can neither read nor change."""
        return any(_is_in(path, folder) for folder in self.ours)

    def tampers(self, path: Path) -> bool:
        """Whether changing or removing it would change Yologate's own settings, rules, undo store or log."""
        return (
            self.is_ours(path)
            or path.name.lower() == RULES_FILE
            or any(_is_in(own, path) for own in self.ours)
            or any(_is_in(path, it) or (_is_in(it, path) and self.root in path.parents) for it in self.fixed)
        )

    def show(self, path: Path, folder: bool = False) -> str:
        """Relative inside the root, in full elsewhere, and as valid Unicode whatever the name's bytes."""
        text = (path.relative_to(self.root) if _is_in(path, self.root) else path).as_posix()
        text = os.fsencode(text).decode(errors="backslashreplace")
        return text.rstrip("/") + "/" if folder else text

    def new_stage(self) -> Path:
        """An empty folder for changes that have not landed. Recovery clears those that a crash left."""
        return Path(tempfile.mkdtemp(dir=make_private(self.state / "stages")))


def objection_to(root: Path) -> str:
    """Why a resolved path can never be a workspace. Empty if it can."""
    if str(root).encode(errors="replace").decode() != str(root):
        return tr("The name of a workspace must be valid UTF-8.")
    if root == root.parent or _is_in(home_folder(), root):
        return tr("{path} is too wide to be a workspace. Choose a project's folder.", path=root)
    if any(_is_in(root, own) or _is_in(own, root) for own in (config_folder(), data_folder())):
        return tr("{path} overlaps Yologate's own data, so it cannot be a workspace.", path=root)
    return ""


def checked_folder(folder: str | Path) -> Path:
    """The resolved path of a folder that can be a workspace."""
    root = Path(os.path.realpath(os.path.expanduser(folder)))
    if not root.is_dir():
        raise YologateError(tr("The workspace {path} is not a folder.", path=folder))
    if objection := objection_to(root):
        raise YologateError(objection)
    return root


def open_workspace(folder: str | Path) -> Workspace:
    """That folder alone, which is enough for its journal. `policy.folders` gives a conversation's whole workspace."""
    root = checked_folder(folder)
    return workspace_at(root, state_folder(root))


def workspace_at(root: Path, state: Path) -> Workspace:
    entry = entry_file()
    fixed = (*bundle_paths(), Path(os.path.realpath(entry.parent), entry.name))
    return Workspace(root, state, (config_folder(), data_folder()), (), fixed)
