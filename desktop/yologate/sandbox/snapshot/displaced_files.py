"""Whatever the snapshot backend displaces stays here for a while, under the name that it had."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from yologate.platform.folders import make_private
from yologate.undo.files import Copier, remove_tree, size_of
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import Workspace

KEPT_SECONDS = 14 * 24 * 3600
MAX_KEPT_BYTES = 2_000_000_000
# Written once a run has ended. Until then its folder may hold changes that wait for a yes.
_SIZE_FILE = "size"


def snapshot_folder(workspace: Workspace) -> Path:
    return workspace.state / "snapshot-1"


class DisplacedFiles:
    """One run's folder, made when first needed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._all = snapshot_folder(workspace) / "kept"
        self.folder: Path | None = None

    def place_for(self, path: Path, group: str) -> Path:
        if self.folder is None:
            self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=make_private(self._all)))
        root = self._workspace.root
        name = path.relative_to(root.parent if path.is_relative_to(root) else path.anchor)
        place = self.folder / group / name
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def keep_original(self, before: FileView, path: Path) -> None:
        if before.is_file(path) or before.is_folder(path):
            remove_tree(place := self.place_for(path, "before"))
            Copier().copy(before, path, place)

    def close(self) -> None:
        if self.folder is None:
            return
        if size := size_of(self.folder):
            (self.folder / _SIZE_FILE).write_text(str(size))
        else:
            remove_tree(self.folder)
        self._prune()

    def _prune(self) -> None:
        total = 0
        for folder in sorted(self._all.iterdir(), reverse=True):
            size = 0
            with contextlib.suppress(FileNotFoundError, ValueError):
                size = int((folder / _SIZE_FILE).read_text())
            total += size
            with contextlib.suppress(OSError):
                is_old = os.stat(folder).st_mtime < time.time() - KEPT_SECONDS
                if folder != self.folder and (is_old or (size and total > MAX_KEPT_BYTES)):
                    remove_tree(folder)
