"""The file system that a command sees, as a table of mounts and as bubblewrap's arguments."""

import enum
import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from yologate.workspace.changes import MAX_LINKS
from yologate.workspace.trees import is_within


class MountKind(enum.Enum):
    # Copy-on-write, with the upper layer in the stage.
    WORKSPACE = enum.auto()
    # The real thing, read-only.
    READ_ONLY = enum.auto()
    # The real thing, with writes going to memory.
    TMP_OVERLAY = enum.auto()
    # Empty and in memory, as the root is.
    EMPTY = enum.auto()
    # Temporary files and caches, in a folder of Yologate's.
    SCRATCH = enum.auto()
    # The real thing, which the user has let the command change.
    WRITABLE = enum.auto()
    # /dev and /proc.
    KERNEL = enum.auto()


@dataclass(frozen=True)
class Mount:
    kind: MountKind
    path: str
    # Bubblewrap's arguments, but for the path.
    options: Sequence[str | Path]


def overlay_options(lowers: Sequence[Path], upper: Path, work: Path) -> list[str | Path]:
    return [*(word for lower in lowers for word in ("--overlay-src", lower)), "--overlay", upper, work]


class MountTable:
    def __init__(self) -> None:
        self.mounts = {"/": Mount(MountKind.EMPTY, "/", ())}
        self._links: dict[str, str] = {}

    @functools.cached_property
    def _host_mounts(self) -> list[str]:
        with open("/proc/self/mountinfo", "rb") as table:
            points = [line.split()[4] for line in table]
        return [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), p)) for p in points]

    def mount_inside(self, folder: Path) -> str | None:
        """The kernel refuses to overlay a folder that has another file system mounted in it."""
        prefix = f"{folder}/"
        return next((point for point in self._host_mounts if point.startswith(prefix)), None)

    def add(self, kind: MountKind, path: Path | str, *options: str | Path) -> None:
        self.mounts[str(path)] = Mount(kind, str(path), options)

    def read_only(self, path: Path | str, source: Path | None = None) -> None:
        self.add(MountKind.READ_ONLY, path, "--ro-bind", source or path)

    def tmp_overlay(self, folder: Path) -> None:
        if self.mount_inside(folder):
            self.read_only(folder)
        else:
            self.add(MountKind.TMP_OVERLAY, folder, "--overlay-src", folder, "--tmp-overlay")

    def empty(self, folder: Path | str) -> None:
        self.add(MountKind.EMPTY, folder, "--tmpfs")

    def mount_of(self, path: Path | str) -> Mount:
        path = str(path)
        while (mount := self.mounts.get(path or "/")) is None:
            path = path.rpartition("/")[0]
        return mount

    def shows(self, path: Path | str) -> bool:
        """Whether what is really there can be seen."""
        mount = self.mount_of(path)
        return mount.kind is not MountKind.EMPTY and (
            mount.kind is not MountKind.SCRATCH or "--overlay" in mount.options
        )

    def has_mount_below(self, folder: str) -> bool:
        return any(is_within(path, folder) for path in self.mounts)

    def follow(self, path: Path | str) -> Path:
        """The resolved path. The links on the way to it will be there inside too."""
        resolved, waiting, links = "", str(path).split("/")[::-1], 0
        while waiting and links <= MAX_LINKS:
            if (name := waiting.pop()) in ("", "."):
                continue
            parent, resolved = resolved, resolved.rpartition("/")[0] if name == ".." else f"{resolved}/{name}"
            # Links in these lead to our own files, and not to the command's.
            if name != ".." and not resolved.startswith(("/dev/", "/proc/")) and os.path.islink(resolved):
                target = self._links[resolved] = os.readlink(resolved)
                resolved, links = "" if target.startswith("/") else parent, links + 1
                waiting += target.split("/")[::-1]
        return Path(resolved or "/")

    def arguments(self) -> Iterator[str]:
        for path in sorted(self.mounts)[1:]:
            yield from map(str, self.mounts[path].options)
            yield path
        for path, target in self._links.items():
            if self.mount_of(path).kind is MountKind.EMPTY and not self.has_mount_below(path):
                yield from ("--symlink", target, path)
