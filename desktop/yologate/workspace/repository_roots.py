"""The folders that come with one that is in a git repository: its whole work tree, and its git data."""

import contextlib
from pathlib import Path

from yologate.workspace.changes import FileView
from yologate.workspace.git.config import GitConfig
from yologate.workspace.git.discovery import WorkTrees, common_folder, is_internal
from yologate.workspace.temporary_files import temporary_folders
from yologate.workspace.workspace import objection_to

_DISK = FileView()


def may_come_along(folder: Path) -> bool:
    """Whether it can become part of a workspace although the user did not choose it by name."""
    return folder not in temporary_folders() and not objection_to(folder)


def _shared_data(top: Path, git_folder: Path) -> Path | None:
    """The assistant can point a `.git` file anywhere, so only the link back, which git keeps outside, counts."""
    common = common_folder(_DISK, git_folder)
    if common == git_folder:
        back = git_folder / GitConfig(_DISK, git_folder / "config").value("core.worktree") / ".git"
    elif git_folder.parent == common / "worktrees":
        back = git_folder / _DISK.text(git_folder / "gitdir").strip()
    else:
        return None
    # Nothing guards the hooks and settings in a git folder of another name, such as a bare repository.
    is_guarded = is_internal(common) and _DISK.is_folder(common / "objects")
    return common if is_guarded and _DISK.resolve(back, follow=False) == top / ".git" else None


def repository_roots(folder: Path) -> list[Path]:
    """The top of the work tree around a resolved path, then its git data if that lies elsewhere."""
    with contextlib.suppress(OSError, ValueError):
        if (found := WorkTrees(_DISK).of_folder(str(folder))) and may_come_along(top := Path(found[0])):
            data = None if found[1].is_relative_to(top) else _shared_data(top, found[1])
            return [top, data] if data and may_come_along(data) else [top]
    return []
