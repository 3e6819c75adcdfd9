"""What Landlock lets a command read: all but the known secrets and Yologate's own folders.

Landlock can only allow, so a folder that holds one of these is split: each other name in it gets a rule, which sticks
to that file. We open for the command what comes there later. To be run as a program it needs a rule of its own, so a
few spare files and folders have one, and take the place of the first names that the command makes there.
"""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from yologate.platform.atomic_rename import rename
from yologate.platform.folders import make_private
from yologate.sandbox.snapshot.contained_command import known_secrets
from yologate.sandbox.snapshot.displaced_files import snapshot_folder
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import path_and_parents
from yologate.workspace.workspace import Workspace

SPARE_FILES, SPARE_FOLDERS = 8, 4


def _is_public(folder: Path, path: Path) -> bool:
    """Such as `.ssh/known_hosts`."""
    return is_secret(folder) and not is_secret(path) and not path.is_symlink() and path.is_file()


class Readable:
    def __init__(self, workspace: Workspace, further: Sequence[Path], shown: Sequence[Path]) -> None:
        secrets = [path for path in known_secrets() if not workspace.contains(path)]
        self._holes = {str(path) for path in (*secrets, *workspace.ours)}
        self._split = {folder for hole in self._holes for folder in path_and_parents(os.path.dirname(hole))}
        self._folders: set[str] = set()
        self.paths: list[Path | str] = [*self._around("/", self._holes), *further]
        for path in shown:
            self.paths += self._around(str(path), set(map(str, workspace.ours)))
        for folder in secrets:
            with contextlib.suppress(OSError):
                self.paths += [path for path in folder.iterdir() if _is_public(folder, path)]
        pool = snapshot_folder(workspace) / "spares"
        self._spares = {
            is_folder: [f"{pool}/{is_folder:d}-{number}" for number in range(count)]
            for is_folder, count in ((False, SPARE_FILES), (True, SPARE_FOLDERS))
        }
        present = set(os.listdir(make_private(pool)))
        for is_folder, spares in self._spares.items():
            for spare in (it for it in spares if os.path.basename(it) not in present):
                with contextlib.suppress(FileExistsError):
                    (os.mkdir if is_folder else os.mknod)(spare)
            self.paths += spares

    def _around(self, top: str, holes: Collection[str]) -> Iterator[str]:
        start = f"{top.rstrip('/')}/"
        if top in holes or os.path.islink(top):
            return
        if not (leading := {hole[len(start) :].partition("/")[0] for hole in holes if hole.startswith(start)}):
            self._folders.add(top)
            yield top
            return
        with contextlib.suppress(OSError), os.scandir(top) as entries:
            for entry in entries:
                if entry.name not in leading and not entry.is_symlink():
                    self._folders.update([entry.path] * entry.is_dir())
                    yield entry.path
        for name in leading:
            yield from self._around(start + name, holes)

    def lacks_rule(self, path: str) -> bool:
        """Whether Landlock may refuse it only because it was not there at the start."""
        end = 0
        while (end := path.find("/", end + 1)) > 0 and path[:end] in self._split:
            pass
        top = path if end < 0 else path[:end]
        return top not in self._folders and top not in self._holes

    def is_withheld(self, path: str) -> bool:
        return not self._holes.isdisjoint(path_and_parents(path))

    def forget(self, path: str) -> None:
        """Another folder has come to this name."""
        self._folders.discard(path)

    def take_spare(self, path: str, is_folder: bool) -> bool:
        """Whether one is at this new name now."""
        self.forget(path)
        while os.path.dirname(path) in self._split and self._spares[is_folder]:
            with contextlib.suppress(OSError):
                rename(Path(self._spares[is_folder].pop()), Path(path))
                os.utime(path)
                return True
        return False
