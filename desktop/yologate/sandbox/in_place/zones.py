"""What a command may do with each path: as lists for Landlock, and as answers for the supervisor."""

import functools
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.in_place.readable import Readable
from yologate.sandbox.outside_attempts import is_kernels, is_noise
from yologate.workspace.sensitive_paths import is_secret, runs_later
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.user_folders import is_ordinary
from yologate.workspace.workspace import RULES_FILE

# `direct` is left to Landlock: private caches and devices. `opened` is what a yes has named, and `ordinary` another
# folder of the user's. We change no path that is `direct` or `closed`.
Zone = Literal["workspace", "temporary", "opened", "ordinary", "direct", "closed"]

_DEVICES = "null zero full random urandom tty ptmx pts"


def prefixes(folders: Collection[Path | str]) -> tuple[str, ...]:
    return tuple(f"{folder}/".replace("//", "/") for folder in folders)


def is_among(path: str, folders: tuple[str, ...]) -> bool:
    """Whether it is one of these `prefixes`, or below one."""
    return f"{path}/".startswith(folders)


class Zones:
    def __init__(
        self,
        job: CommandJob,
        temporary: TemporaryFiles,
        cache: Path,
        opened: Sequence[Path],
        certificates: Path,
        readable: Readable | None = None,
    ) -> None:
        """`readable` is given for processes that Landlock binds already."""
        workspace = self.workspace = job.workspace
        self.temporary = temporary
        direct = [cache, *(path for path in opened if is_kernels(str(path)))]
        shown = [path for name in job.allowed.paths if not workspace.is_ours(path := Path(os.path.realpath(name)))]
        self.inside, self.direct, self.opened = prefixes(workspace.roots), prefixes(direct), prefixes(opened)
        self.ours, self.shown = prefixes(workspace.ours), prefixes([*shown, certificates])
        self._holds_our_files = any(map(workspace.contains, workspace.fixed))
        self._own_temporary = prefixes([temporary.folder()])
        self._is_ordinary = functools.lru_cache(1000)(lambda path: is_ordinary(workspace, Path(path)))

        self.writable = [*direct, *(Path("/dev", name) for name in _DEVICES.split())]
        self.readable = readable or Readable(workspace, [cache, certificates], shown)

    def of(self, path: str) -> Zone:
        if path.startswith(self._own_temporary):
            return "temporary"
        if is_among(path, self.inside):
            is_ours = path.lower().endswith(f"/{RULES_FILE}") or (
                self._holds_our_files and self.workspace.tampers(Path(path))
            )
            return "closed" if is_ours else "workspace"
        if is_among(path, self.direct) or is_kernels(path):
            return "direct"
        if self.workspace.tampers(Path(path)):
            return "closed"
        if self.temporary.holds(Path(path)):
            return "temporary"
        if is_among(path, self.opened):
            return "opened"
        is_special = is_noise(path) or is_secret(path) or runs_later(path)
        return "ordinary" if not is_special and self._is_ordinary(path) else "closed"

    def is_kept_real(self, path: str) -> bool:
        """Whether no private copy may stand for this closed path."""
        folder = os.path.dirname(path)
        # A draft beside what a yes has opened is renamed onto it.
        is_near = any(
            it.startswith(f"{path}/") or (os.path.dirname(it[:-1]) == folder and "/." in folder) for it in self.opened
        )
        return is_near or is_among(path, self.ours) or is_among(path, self.shown)

    def open(self, paths: Collection[str]) -> None:
        self.opened += prefixes(paths)

    def holds_a_root(self, path: str) -> bool:
        return any(root.startswith(f"{path}/") for root in self.inside)
