"""Handles file system calls on an overlay: records attempts outside the workspace, and works round overlayfs."""

import contextlib
import errno
import os
import re
import stat
from pathlib import Path

from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.write_syscalls import EXCHANGE, first_path, named_paths
from yologate.sandbox.outside_attempts import STANDARD_FOLDERS, Action, is_database, is_noise, would_change
from yologate.sandbox.overlay.hard_links import HardLinks
from yologate.sandbox.overlay.mount_plan import MountPlan, is_foreign
from yologate.sandbox.overlay.mount_table import Mount, MountKind
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.workspace.git.index import is_index, staged_content
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import is_within

MAX_ATTEMPTS = 200_000
_GIT_OBJECT = re.compile(r"\.git/(.+/)?objects/")


class OverlayFileSyscalls:
    """Used on the watcher's thread until the command has ended, and read after that."""

    def __init__(self, plan: MountPlan, inside: SandboxFiles) -> None:
        self._plan, self._table, self._inside = plan, plan.table, inside
        self._writable = [str(path) for path in plan.writable]
        self._hard_links = HardLinks(plan, inside)
        self._own_folders: set[str] = set()
        self._noisy_folders: set[str] = set()
        # What it did, or tried, at each path outside the workspace.
        self.outside: dict[str, set[Action]] = {}
        # Those of them that it removed, rather than renamed.
        self.unlinked: set[str] = set()
        # Names that something outside was to be moved to, which the overlay cannot show.
        self._unreached: set[str] = set()
        self.arrivals: set[str] = set()
        self.scratch_files: set[str] = set()
        self.refused_secrets: set[Path] = set()
        # Something in the workspace that it tried to change, and that an overlay cannot copy.
        self.foreign: str | None = None
        self.reached_out = False

    def handle(self, call: Syscall) -> None:
        try:
            paths = named_paths(call, self._inside.root)
        except OSError:
            # The kernel will give the right error.
            paths = []
        for action, path in paths:
            mount = self._table.mount_of(path)
            if action not in ("make", "make_folder", "remove") and self._plan.masks.unsearched:
                self._guard_secret(path, mount)
            if action == "read" or mount.kind is MountKind.KERNEL:
                continue
            if mount.kind is MountKind.WORKSPACE:
                self._check_folders(path)
                if action in ("write", "change", "remove"):
                    replaced = call.name.startswith(("unlink", "rename")) and path == paths[-1][1]
                    self._before_change(path, copies=not replaced)
            elif mount.kind is not MountKind.SCRATCH:
                self._note_outside(action, path, mount)
                if action == "remove" and len(paths) == 1 and path in self.outside:
                    self.unlinked.add(path)
            elif action in ("make", "write") and len(self.scratch_files) < MAX_ATTEMPTS:
                self.scratch_files.add(path)
        if paths and call.name.startswith(("rename", "link")):
            self._before_arrival(call, paths[-1][1])
        if paths and paths[0][0] == "remove" and self._help_remove(call, [path for _, path in paths]):
            call.succeed()
        else:
            call.proceed()

    def _guard_secret(self, path: str, mount: Mount) -> None:
        masks, file = self._plan.masks, Path(path)
        real = (
            mount.kind in (MountKind.TMP_OVERLAY, MountKind.READ_ONLY, MountKind.WRITABLE)
            and file not in masks.decoys.contents
        )
        if real and any(is_within(path, str(folder)) for folder in masks.unsearched) and is_secret(path):  # noqa: SIM102
            if "/.git/" not in path and file.is_file() and not masks.is_allowed(file) and file not in masks.exposed:
                self.refused_secrets.add(file)
                raise PermissionError(errno.EACCES, path)

    def _check_folders(self, path: str) -> None:
        folder = path.rpartition("/")[0]
        while folder not in self._own_folders and self._table.mount_of(folder).kind is MountKind.WORKSPACE:
            self._own_folders.add(folder)
            self._before_change(folder, copies=True)
            folder = folder.rpartition("/")[0]

    def _before_change(self, path: str, copies: bool) -> None:
        """`copies` says whether the overlay will have to copy it up."""
        try:
            real = os.lstat(path)
        except OSError:
            return
        if is_foreign(real):
            self.foreign = path
        elif copies and real.st_nlink > 1 and stat.S_ISREG(real.st_mode):
            self._hard_links.copy_up_together(Path(path), real)

    def _before_arrival(self, call: Syscall, path: str) -> None:
        self.arrivals.add(path)
        if call.name.startswith("link") and self._table.mount_of(path).kind is MountKind.WORKSPACE:
            source = first_path(call, self._inside.root)
            if _GIT_OBJECT.search(source) and self._plan.job.view.exists(Path(source)):
                # The copy up gives it another inode, which a local clone takes for foul play. Now git copies it.
                raise OSError(errno.EXDEV, source)
            if self._table.mount_of(source).kind is MountKind.WORKSPACE:
                self._before_change(source, copies=True)

    def _is_writable(self, path: str) -> bool:
        return any(is_within(path, allowed) for allowed in self._writable)

    def _note_outside(self, action: Action, path: str, mount: Mount) -> None:
        parent = Path(path).parent
        if mount.kind is MountKind.WRITABLE:
            if not self._plan.job.workspace.tampers(Path(path)) or not would_change(action, path):
                self.reached_out = True
                return
            self.outside.setdefault(path, set()).add(action)
            raise PermissionError(errno.EPERM, path)
        if mount.kind is MountKind.EMPTY and action != "remove" and os.path.isdir(parent):
            with contextlib.suppress(OSError):
                self._inside.make_folders(parent)
        if is_noise(path) and not is_index(path) and not self._is_writable(path):
            self._noisy_folders.update(map(str, Path(path).parents))
        elif (path in self.outside or would_change(action, path)) and len(self.outside) < MAX_ATTEMPTS:
            self.outside.setdefault(path, set()).add(action)
        if mount.kind is MountKind.READ_ONLY and Path(path).is_fifo():
            raise OSError(errno.EROFS, path)

    def _help_remove(self, call: Syscall, paths: list[str]) -> bool:
        """Prepares a removal or a rename. True if it has been done, or is to pass for done."""
        source, mount = paths[0], self._table.mount_of(paths[0])
        if source == mount.path and mount.kind is MountKind.WRITABLE and all(map(self._is_writable, paths)):
            # Inside, it is a mount point. Outside, it is not.
            if len(paths) == 2:
                os.rename(source, paths[1])
            else:
                (os.rmdir if os.path.isdir(source) else os.unlink)(source)
            for path in paths:
                self.outside.pop(path, None)
            return True
        if len(paths) == 2 and (source == mount.path or self._inside.lstat(source) is None) and os.path.lexists(source):
            self._unreached.add(paths[1])
        if source == mount.path:
            return mount.kind is MountKind.TMP_OVERLAY and len(paths) == 1
        if len(paths) == 2 and mount.kind is MountKind.SCRATCH and not self._table.shows(source):
            is_plain = call.name != "renameat2" or not call.arguments[4]
            if is_plain and self._table.mount_of(paths[1]).kind is MountKind.WORKSPACE:
                return self._inside.move_across(Path(source), Path(paths[1]))
        if len(paths) == 2 and mount.kind in (MountKind.WORKSPACE, MountKind.TMP_OVERLAY, MountKind.SCRATCH):
            swaps = call.name == "renameat2" and call.arguments[4] & EXCHANGE
            for path in paths if swaps else [source]:
                if self._needs_rebuilding(path, paths):
                    with contextlib.suppress(OSError):
                        self._inside.make_movable(path)
        return False

    def _needs_rebuilding(self, path: str, pair: list[str]) -> bool:
        status = self._inside.lstat(path)
        if status is None or not stat.S_ISDIR(status.st_mode) or self._table.has_mount_below(path):
            return False
        one_mount = self._table.mount_of(pair[0]) is self._table.mount_of(pair[1])
        return one_mount and self._plan.job.view.is_folder(Path(path))

    def _has_effect(self, path: str, actions: set[Action]) -> bool:
        """Not for what the command made and removed again, nor for a file that it only opened."""
        mount, inside = self._table.mount_of(path), self._inside.lstat(path)
        try:
            real = os.lstat(path)
        except OSError:
            unseen = mount.kind is MountKind.READ_ONLY or self._plan.job.workspace.is_ours(Path(path))
            return inside is not None or path in self._unreached or (unseen and os.path.isdir(os.path.dirname(path)))
        if "remove" in actions or inside is None:
            return True
        if is_index(path) and stat.S_ISREG(inside.st_mode):
            with self._inside.reach(Path(path)) as copy:
                return staged_content(copy.read_bytes()) != staged_content(Path(path).read_bytes())
        if mount.kind is MountKind.READ_ONLY:
            return not stat.S_ISREG(real.st_mode) or not is_database(path)
        return (inside.st_mode, inside.st_mtime_ns) != (real.st_mode, real.st_mtime_ns)

    def outside_changes(self) -> tuple[list[Path], list[Path]]:
        """The paths outside the workspace that it changed with the user's yes, and those it tried to without."""
        paths = {path for path, actions in self.outside.items() if self._has_effect(path, actions)}
        folders = {path for path in paths if self.outside[path] == {"make_folder"}}
        needed = {str(up) for path in paths - (folders & self._noisy_folders) for up in Path(path).parents}
        paths -= {
            path
            for path in folders
            if path.endswith(STANDARD_FOLDERS)
            or (path in self._noisy_folders and path not in needed)
            or any(is_within(allowed, path) and allowed != path for allowed in self._writable)
        }
        tampers = self._plan.job.workspace.tampers
        allowed = {path for path in paths if self._is_writable(path) and not tampers(Path(path))}
        return sorted(map(Path, allowed)), sorted(map(Path, paths - allowed))
