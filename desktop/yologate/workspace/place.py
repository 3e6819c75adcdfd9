"""A workspace: the folder that the assistant works in, and what Yologate keeps for it."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from yologate.host.autostart import entry_file
from yologate.host.folders import config_folder, data_folder, home_folder, make_private
from yologate.host.language import tr
from yologate.host.own_program import bundle_paths
from yologate.protocol.errors import YologateError

RULES_FILE = ".yologate.toml"


@dataclass(frozen=True)
class Workspace:
    """Every path given to it is absolute and resolved."""

    root: Path
    # This workspace's part of the data folder: its journal, stages and caches.
    state: Path
    # Yologate's own folders.
    ours: tuple[Path, ...]
    # Folders that the user's rules make part of the workspace.
    further: tuple[Path, ...] = ()
    # The bundle that is running, and the entry that starts it at log-in. They may be read.
    fixed: tuple[Path, ...] = ()

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.root, *self.further)

    def contains(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.roots)

    def is_ours(self, path: Path) -> bool:
        """Whether it is in Yologate's own folders, which the model can neither read nor change."""
        return any(path.is_relative_to(folder) for folder in self.ours)

    def tampers(self, path: Path) -> bool:
        """Whether changing or removing it would change Yologate's own settings, rules, undo store or log."""
        return (
            self.is_ours(path)
            or path.name.lower() == RULES_FILE
            or any(own.is_relative_to(path) for own in self.ours)
            or any(
                path.is_relative_to(it) or (it.is_relative_to(path) and self.root in path.parents) for it in self.fixed
            )
        )

    def show(self, path: Path, folder: bool = False) -> str:
        """Relative inside the root, in full elsewhere, and as valid Unicode whatever the name's bytes."""
        text = (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()
        text = os.fsencode(text).decode(errors="backslashreplace")
        return text.rstrip("/") + "/" if folder else text

    def new_stage(self) -> Path:
        """An empty folder for changes that have not landed. Recovery clears those that a crash left."""
        return Path(tempfile.mkdtemp(dir=make_private(self.state / "stages")))


def checked_folder(folder: str | Path) -> Path:
    """The resolved path of a folder that can be a workspace."""
    root = Path(os.path.realpath(os.path.expanduser(folder)))
    if not root.is_dir():
        raise YologateError(tr("The workspace {path} is not a folder.", path=folder))
    if str(root).encode(errors="replace").decode() != str(root):
        raise YologateError(tr("The name of a workspace must be valid UTF-8."))
    if root == root.parent or home_folder().is_relative_to(root):
        raise YologateError(tr("{path} is too wide to be a workspace. Choose a project's folder.", path=root))
    if any(root.is_relative_to(own) or own.is_relative_to(root) for own in (config_folder(), data_folder())):
        raise YologateError(tr("{path} overlaps Yologate's own data, so it cannot be a workspace.", path=root))
    return root


def open_workspace(folder: str | Path, further: tuple[Path, ...] = ()) -> Workspace:
    root = checked_folder(folder)
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    entry = entry_file()
    fixed = (*bundle_paths(), Path(os.path.realpath(entry.parent), entry.name))
    return Workspace(root, data_folder() / "workspaces" / name, (config_folder(), data_folder()), further, fixed)
