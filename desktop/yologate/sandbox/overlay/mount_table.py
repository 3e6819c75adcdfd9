"""The file system that a command sees, as a table of mounts and as bubblewrap's arguments."""

import enum
import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from yologate.workspace.trees import is_within


class MountKind(enum.Enum):
    # Copy-on-write, with the upper layer in the stage: a root of the workspace, and a folder outside it.
    WORKSPACE = enum.auto()
    OUTSIDE = enum.auto()
    # The real thing.
    READ_ONLY = enum.auto()
    # In place of something hidden. What is written there goes nowhere.
    STAND_IN = enum.auto()
    # With writes kept in a folder of Yologate's.
    CACHE = enum.auto()
    # /dev and /proc.
    KERNEL = enum.auto()


STAGED = (MountKind.WORKSPACE, MountKind.OUTSIDE)


@dataclass(frozen=True)
class Mount:
    kind: MountKind
    path: str
    # Bubblewrap's arguments, but for the path.
    options: Sequence[str | Path]


class _HostMount(NamedTuple):
    device: str
    # Which folder of that device it shows.
    root: str
    point: str


def overlay_options(lowers: Sequence[Path], upper: Path, work: Path) -> list[str | Path]:
    return [*(word for lower in lowers for word in ("--overlay-src", lower)), "--overlay", upper, work]


def _unescape(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))


class MountTable:
    def __init__(self) -> None:
        self.mounts = {"/": Mount(MountKind.READ_ONLY, "/", ("--ro-bind", "/"))}

    @functools.cached_property
    def _host_mounts(self) -> list[_HostMount]:
        with open("/proc/self/mountinfo", "rb") as table:
            return [_HostMount(*map(_unescape, line.split()[2:5])) for line in table]

    def mount_inside(self, folder: Path) -> str | None:
        """The kernel refuses to overlay a folder that has another file system mounted in it."""
        prefix = os.path.join(folder, "")
        return next((mount.point for mount in self._host_mounts if mount.point.startswith(prefix)), None)

    def names_of(self, folder: Path) -> set[Path]:
        """Every path at which this computer shows the folder, since a disk can be mounted twice."""
        around = [mount for mount in reversed(self._host_mounts) if is_within(str(folder), mount.point)]
        names = {folder}
        if own := max(around, key=lambda mount: len(mount.point), default=None):
            on_device = own.root / folder.relative_to(own.point)
            for mount in self._host_mounts:
                if mount.device == own.device and is_within(str(on_device), mount.root):
                    names.add(mount.point / on_device.relative_to(mount.root))
        return {name for name in names if os.path.isdir(name) and name.samefile(folder)}

    def add(self, kind: MountKind, path: Path | str, *options: str | Path) -> None:
        self.mounts[str(path)] = Mount(kind, str(path), options)

    def empty(self, folder: Path | str) -> None:
        self.add(MountKind.STAND_IN, folder, "--tmpfs")

    def mount_of(self, path: Path | str) -> Mount:
        path = str(path)
        while (mount := self.mounts.get(path or "/")) is None:
            path = path.rpartition("/")[0]
        return mount

    def has_mount_below(self, folder: str) -> bool:
        return any(is_within(path, folder) for path in self.mounts)

    def arguments(self) -> Iterator[str]:
        for path in sorted(self.mounts):
            yield from map(str, self.mounts[path].options)
            yield path
