"""Keeps the names of one file together. An overlay copies up only the name that is changed."""

import contextlib
import functools
import os
import stat
from collections import defaultdict
from pathlib import Path

from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.sandbox.overlay.sandbox_files import SandboxFiles, spare_name
from yologate.undo.files import scan


class HardLinks:
    def __init__(self, plan: MountPlan, inside: SandboxFiles) -> None:
        self._plan, self._inside = plan, inside

    @functools.cached_property
    def _names(self) -> dict[int, list[Path]]:
        """By inode. Finding them takes a walk, which only a command that changes such a file pays for."""
        names = defaultdict(list)
        for root in self._plan.uppers:
            for name, status in scan(root):
                if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
                    names[status.st_ino].append(root / name)
        return names

    def _is_below(self, path: Path, real: os.stat_result) -> bool:
        """Whether the command still sees the workspace's own file there."""
        seen = self._inside.lstat(path)
        if seen is None or path in self._plan.masks.decoys.contents or os.path.lexists(self._plan.upper_of(path)):
            return False
        return (seen.st_size, seen.st_mtime_ns) == (real.st_size, real.st_mtime_ns)

    def copy_up_together(self, path: Path, real: os.stat_result) -> None:
        if not self._is_below(path, real):
            return
        for other in [name for name in self._names.pop(real.st_ino, ()) if name != path and self._is_below(name, real)]:
            with (
                contextlib.suppress(OSError),
                self._inside.opened(path.parent) as source,
                self._inside.opened(other.parent) as target,
            ):
                spare = spare_name()
                os.link(path.name, spare, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
                os.rename(spare, other.name, src_dir_fd=target, dst_dir_fd=target)
