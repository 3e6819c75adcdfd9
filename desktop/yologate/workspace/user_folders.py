"""Tells the user's ordinary folders, such as Downloads or another project, from settings and the system."""

import os
from pathlib import Path

from yologate.platform.folders import home_folder
from yologate.workspace.workspace import Workspace

# In the home folder, these hold programs and their settings, as hidden folders do.
_NOT_DOCUMENTS = {"bin", "snap", "Library", "AppData"}
_SYSTEM = {
    *("bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "nix", "opt", "proc", "run", "sbin", "snap", "sys", "usr"),
    *("var", "Applications", "Library", "System", "Windows", "Program Files", "Program Files (x86)", "ProgramData"),
}
# Where the system's folders hold people's own files.
_WITHIN_SYSTEM = ("/dev/shm", "/run/media", "/var/home", "/var/mnt", "/var/tmp", "/var/www")


def _is_git_folder(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))


def is_ordinary(workspace: Workspace, path: Path) -> bool:
    """For a resolved path outside the workspace. A write to a bare repository is a push, so that is not ordinary."""
    if workspace.tampers(path) or any(root.is_relative_to(path) for root in workspace.roots):
        return False
    if path.is_relative_to(home := Path(os.path.realpath(home_folder()))):
        names = path.relative_to(home).parts
        is_reserved = not names or names[0] in _NOT_DOCUMENTS
    else:
        names = path.parts[1:]
        is_reserved = len(names) < 2 or (names[0] in _SYSTEM and not any(map(path.is_relative_to, _WITHIN_SYSTEM)))
    if is_reserved or names[0].startswith("."):
        return False
    return not any(_is_git_folder(folder) for folder in (path, *path.parents) if folder.name != ".git")
