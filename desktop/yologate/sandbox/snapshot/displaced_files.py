"""Whatever a command in place displaces stays here for a while, under the name that it had."""

import contextlib
import errno
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from yologate.platform.atomic_rename import move, rename, same_mount
from yologate.platform.folders import make_private
from yologate.undo.files import DISK, Copier, remove_tree, size_of
from yologate.workspace.changes import FileView
from yologate.workspace.trees import opened_up
from yologate.workspace.workspace import Workspace

KEPT_SECONDS = 14 * 24 * 3600
MAX_KEPT_BYTES = 2_000_000_000
# Written once a run has ended. Until then its folder may hold changes that wait for a yes.
_SIZE_FILE = "size"
# There for as long as a command that runs in place has changes that are not settled.
LOG_FILE = "log"


def snapshot_folder(workspace: Workspace) -> Path:
    return workspace.state / "snapshot-1"


@contextlib.contextmanager
def _movable(*paths: Path) -> Iterator[None]:
    """A rename needs to write to both folders, and to a folder that it moves."""
    with contextlib.ExitStack() as stack:
        for path in paths:
            if DISK.is_folder(path) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                stack.enter_context(opened_up(path, path.lstat()))
        yield


def transfer(source: Path, target: Path) -> None:
    """Moves, to another file system too. Nothing at `target` is replaced."""
    status = source.lstat()
    with _movable(source.parent, target.parent, source):
        try:
            # Piece by piece it would fail half-way between two mounts.
            is_near = not stat.S_ISDIR(status.st_mode) or same_mount(source.parent, target.parent)
            (move if is_near else rename)(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            Copier().copy(DISK, source, target)
            remove_tree(source)
        if stat.S_ISDIR(status.st_mode):
            target.chmod(stat.S_IMODE(status.st_mode))


class DisplacedFiles:
    """One run's folder, made when first needed."""

    def __init__(self, workspace: Workspace, folder: Path | None = None) -> None:
        self._workspace = workspace
        self._all = snapshot_folder(workspace) / "kept"
        self.folder = folder

    def make(self) -> Path:
        if self.folder is None:
            self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=make_private(self._all)))
        return self.folder

    def place_for(self, path: Path, group: str) -> Path:
        root = self._workspace.root
        name = path.relative_to(root.parent if path.is_relative_to(root) else path.anchor)
        place = self.make() / group / name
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
                is_in_use = folder == self.folder or (folder / LOG_FILE).exists()
                if not is_in_use and (is_old or (size and total > MAX_KEPT_BYTES)):
                    remove_tree(folder)
