"""What becomes of a change, by where it is: it is judged, dropped, or refused until the user says yes."""

import enum
import os
import stat
from pathlib import Path

from yologate.sandbox.outside_attempts import STANDARD_FOLDERS, is_noise
from yologate.workspace.git.index import is_index
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.trees import opened_up
from yologate.workspace.user_folders import is_ordinary
from yologate.workspace.workspace import Workspace


class Zone(enum.Enum):
    WORKSPACE = enum.auto()
    TEMPORARY = enum.auto()
    # Such as ~/Downloads, or another project.
    ORDINARY = enum.auto()
    # What programs write incidentally.
    DROPPED = enum.auto()
    REFUSED = enum.auto()


# The changes in these make up the change set.
KEPT = (Zone.WORKSPACE, Zone.TEMPORARY, Zone.ORDINARY)


class Zones:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.temporary = TemporaryFiles(workspace)

    def of(self, path: Path) -> Zone:
        if self._workspace.contains(path):
            return Zone.WORKSPACE
        if self.temporary.holds(path):
            return Zone.TEMPORARY
        is_incidental = is_noise(str(path)) and not is_index(str(path)) and not self._workspace.is_ours(path)
        # A git command lands whole or not at all.
        if (not is_incidental or ".git" in path.parts) and is_ordinary(self._workspace, path):
            return Zone.ORDINARY
        return Zone.DROPPED if is_incidental else Zone.REFUSED

    def worth_asking(self, path: Path, staged: Path) -> list[Path]:
        """Of something new in a refused place. A folder that only holds incidental writes is not."""
        if self.of(path) is Zone.DROPPED:
            return []
        if not stat.S_ISDIR((status := staged.lstat()).st_mode):
            return [path]
        with opened_up(staged, status):
            names = os.listdir(staged)
            below = (found for name in names for found in self.worth_asking(path / name, staged / name))
            if str(path).endswith(STANDARD_FOLDERS):
                return list(below)
            return [path] if not names or any(below) else []
