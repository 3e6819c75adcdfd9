"""The overlay layer between the workspace and a command: changes not yet applied, and decoys for secrets."""

import contextlib
import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from yologate.workspace.changes import Chmod, FileView, Move

MARKERS = "user.overlay."
OPAQUE = MARKERS + "opaque"


def attributes(path: Path) -> dict[str, bytes]:
    """The extended attributes that a user can set, as far as they can be read."""
    with contextlib.suppress(OSError):
        names = (name for name in os.listxattr(path) if name.startswith(("user.", "system.posix_acl")))
        return {name: os.getxattr(path, name) for name in names if not name.startswith(MARKERS)}
    return {}


def copy_metadata(source: Path, target: Path) -> None:
    for inherited in attributes(target):
        os.removexattr(target, inherited)
    shutil.copystat(source, target)


class _Layer:
    def __init__(self, root: Path, top: Path, view: FileView) -> None:
        self._root, self._top, self._view = root, top, view
        self._folders: dict[Path, os.stat_result] = {}

    def _place(self, path: Path) -> Path:
        return self._top / path.relative_to(self._root)

    def add_folder(self, path: Path) -> None:
        if path not in self._folders:
            if path != self._root:
                self.add_folder(path.parent)
            self._place(path).mkdir()
            self._folders[path] = os.lstat(self._view.real(path))

    def add(self, top: Path) -> None:
        """Hides whatever is there in the workspace behind what the view has."""
        self.add_folder(top.parent)
        if not self._view.exists(top):
            os.mknod(self._place(top), stat.S_IFCHR)
        for path, status in self._view.walk(top):
            real = self._view.real(path)
            if stat.S_ISDIR(status.st_mode):
                self.add_folder(path)
                os.setxattr(self._place(path), OPAQUE, b"y")
            elif not real.is_relative_to(self._root):
                os.link(real, self._place(path), follow_symlinks=False)
            elif stat.S_ISFIFO(status.st_mode):
                os.mkfifo(self._place(path), stat.S_IMODE(status.st_mode))
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                # A link would show in the user's own file.
                shutil.copy2(real, self._place(path), follow_symlinks=False)

    def mask(self, path: Path, decoy: bytes) -> None:
        self.add_folder(path.parent)
        place = self._place(path)
        place.unlink(missing_ok=True)
        place.write_bytes(decoy)
        copy_metadata(self._view.real(path), place)

    def finish(self) -> bool:
        for path, status in reversed(self._folders.items()):
            copy_metadata(self._view.real(path), self._place(path))
            self._place(path).chmod(folder_mode(self._view, path, status))
        return bool(self._folders)


def folder_mode(view: FileView, path: Path, status: os.stat_result) -> int:
    """A folder's permissions, with any change to them that is pending."""
    for changes in reversed(view.layers()):
        for change in changes:
            if isinstance(change, Chmod) and change.path == path:
                return stat.S_IMODE(change.mode)
    return stat.S_IMODE(status.st_mode)


def build_layer(root: Path, top: Path, view: FileView, decoys: Mapping[Path, bytes]) -> bool:
    """Makes `top` into an overlay layer for this root. False if there is nothing to put in one."""
    layer = _Layer(root, top, view)
    changes = [change for changes in view.layers() for change in changes]
    touched = {change.path for change in changes if not isinstance(change, Chmod)}
    touched.update(change.source for change in changes if isinstance(change, Move))
    for path in touched:
        if root in path.parents and touched.isdisjoint(path.parents):
            layer.add(path)
    for change in changes:
        if isinstance(change, Chmod) and change.path.is_relative_to(root) and view.is_folder(change.path):
            layer.add_folder(change.path)
    for path, decoy in decoys.items():
        if path.is_relative_to(root):
            layer.mask(path, decoy)
    return layer.finish()
