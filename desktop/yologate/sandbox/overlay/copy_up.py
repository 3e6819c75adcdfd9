"""An overlay copies a file up before it is changed or renamed. This finds where a copy will not do for the real one."""

import contextlib
import functools
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from yologate.platform.open_files import open_for_writing
from yologate.sandbox.overlay.mount_plan import MountPlan, foreign_owner_reason, is_foreign
from yologate.sandbox.overlay.mount_table import Mount
from yologate.sandbox.overlay.sandbox_files import SandboxFiles, spare_name
from yologate.sandbox.overlay.zones import Zone
from yologate.text.translation import tr
from yologate.undo.files import scan
from yologate.workspace.trees import outermost

# For one rename.
MAX_COPIED_BYTES = 8 << 20
_ENTRY_BYTES = 4096


def rename_reason(path: str) -> str:
    return tr("{path} can be moved only on the real files.", path=path)


class CopyUp:
    """`give_up` raises NeedsRealFilesError, or returns if the command cannot be run again."""

    def __init__(self, plan: MountPlan, inside: SandboxFiles, give_up: Callable[[str], None]) -> None:
        self._plan, self._inside, self._give_up = plan, inside, give_up
        self._checked_folders: set[str] = set()

    def _cannot(self, path: str, reason: str) -> None:
        if self._plan.zones.of(Path(path)) is not Zone.DROPPED:
            self._give_up(reason)

    def before_open(self, path: str) -> None:
        """Even a query has to share the locks and the log of a database that is open elsewhere."""
        if os.access(f"{path}-wal", os.F_OK):
            self._check_writers(path)

    def check_folders(self, path: str, mount: Mount) -> None:
        """The folders above a change are copied up with it."""
        folder = path.rpartition("/")[0]
        while folder not in self._checked_folders and len(folder) > len(mount.path):
            with contextlib.suppress(OSError):
                if is_foreign(os.lstat(folder)):
                    self._cannot(path, foreign_owner_reason(folder))
                    return
            self._checked_folders.add(folder)
            folder = folder.rpartition("/")[0]

    def before_change(self, path: str, copies: bool) -> None:
        """`copies` is false for a file that is only removed or replaced."""
        try:
            real = os.lstat(path)
        except OSError:
            return
        if is_foreign(real):
            self._cannot(path, foreign_owner_reason(path))
        elif copies and stat.S_ISREG(real.st_mode) and self._is_below(path):
            self._check_writers(path)
            if real.st_nlink > 1 and self._plan.job.view.locate(Path(path)) == Path(path):
                self._copy_up_together(path, real)

    def before_rename(self, top: str) -> Iterator[str]:
        """Gives each file that will be copied."""
        size = 0
        for path, real, status in self._plan.job.view.scan(Path(top)):
            if not self._is_below(path):
                continue
            size += _ENTRY_BYTES + status.st_size
            splits_links = path != top and path == real and stat.S_ISREG(status.st_mode) and status.st_nlink > 1
            if size > MAX_COPIED_BYTES or splits_links:
                self._cannot(top, rename_reason(top))
            self.before_change(path, copies=True)
            yield path

    def _is_below(self, path: Path | str) -> bool:
        """Whether the command still sees the real file there."""
        return not os.path.lexists(self._plan.upper_of(path)) and self._inside.lstat(path) is not None

    def _check_writers(self, path: str) -> None:
        if os.path.isfile(path) and open_for_writing([Path(path)]):
            self._cannot(path, tr("Another program has {path} open for writing.", path=path))

    @functools.cached_property
    def _names(self) -> dict[tuple[int, int], list[Path]]:
        """By inode. Finding them takes a walk, which only a command that changes a file with several pays for."""
        names = defaultdict(list)
        for root in outermost(self._plan.job.workspace.roots):
            for name, status in scan(root):
                if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
                    names[status.st_dev, status.st_ino].append(root / name)
        return names

    def _copy_up_together(self, name: str, real: os.stat_result) -> None:
        """An overlay copies up only the name that is changed."""
        path, view, decoys = Path(name), self._plan.job.view, self._plan.masks.decoys.contents
        names = self._names[real.st_dev, real.st_ino] if self._plan.job.workspace.contains(path) else []
        if len(names) < real.st_nlink or len({self._plan.table.mount_of(other).path for other in names}) > 1:
            self._cannot(name, tr("{path} has hard links outside the workspace.", path=path))
        for other in names:
            if other != path and other not in decoys and view.locate(other) == other and self._is_below(other):
                with (
                    contextlib.suppress(OSError),
                    self._inside.opened(path.parent) as source,
                    self._inside.opened(other.parent) as target,
                ):
                    spare = spare_name()
                    os.link(path.name, spare, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
                    os.rename(spare, other.name, src_dir_fd=target, dst_dir_fd=target)
