"""Puts a decoy in the place of each secret in the workspace, and of those that have a fixed place outside it."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.overlay.mount_table import MountKind, MountTable
from yologate.sandbox.secrets.decoys import MAX_SECRET_BYTES, Decoys, known_values
from yologate.sandbox.secrets.settings_files import blanked_settings
from yologate.sandbox.secrets.tracked import known_to_git
from yologate.workspace.changes import Chmod, Move, Remove
from yologate.workspace.secret_files import secrets_below
from yologate.workspace.sensitive_paths import is_secret, path_rules
from yologate.workspace.trees import outermost

# Of a secret folder such as ~/.ssh. The watcher refuses the rest as they are opened.
MAX_FILES_SHOWN = 16
_MAX_SHOWN_BYTES = 1 << 14


def _listed(folder: Path) -> list[str]:
    try:
        return sorted(f"{folder}/{name}" for name in os.listdir(folder))
    except OSError:
        return []


def _small_files(folder: Path, depth: int = 2) -> Iterator[Path]:
    entries = [Path(name) for name in _listed(folder)[: 4 * MAX_FILES_SHOWN]]
    yield from (path for path in entries if path.is_file() and path.stat().st_size <= _MAX_SHOWN_BYTES)
    for path in entries:
        if depth > 1 and path.is_dir() and not path.is_symlink():
            yield from _small_files(path, depth - 1)


def _fixed_secrets(home: Path) -> set[Path]:
    names = list(filter(is_secret, _listed(home)))
    # Those that lie deeper than the home folder's listing shows.
    deeper = (pattern for pattern in path_rules()["secret"]["patterns"] if "/" in pattern and "*" not in pattern)
    names += [f"{'' if pattern.startswith('etc/') else home}/{pattern}" for pattern in deeper]
    return {Path(os.path.realpath(name)) for name in names if os.access(name, os.R_OK)}


class SecretMasks:
    def __init__(self, job: CommandJob, table: MountTable, home: Path, store: Path) -> None:
        self._job, self._table = job, table
        # Holds what is mounted over real files and folders.
        self._store = store
        self.decoys = Decoys()
        # The credentials in each secret that the command sees as it really is.
        self.exposed: dict[Path, list[bytes]] = {}
        # Settings files that it sees without their credentials.
        self.blanked: set[Path] = set()
        # A secret's name in the workspace may be a link that leads out of it.
        found = {path for root in job.workspace.roots for path in secrets_below(root)}
        self._mask_workspace(set(filter(job.workspace.contains, found)))
        for path in filter(self._can_cover, outermost(found | _fixed_secrets(home))):
            with contextlib.suppress(PermissionError):
                self._cover(path)
        for path, content in blanked_settings(job, home).items():
            if self._can_cover(path):
                self._write(self._mount_over(path), content, path)
                self.blanked.add(path)

    def _mask_workspace(self, found: set[Path]) -> None:
        job = self._job
        secrets = [path for path in self._with_pending(found) if not self.is_allowed(path)]
        tracked = known_to_git(job, secrets)
        for path in secrets:
            if (content := self._read(job.view.real(path))) is None:
                continue
            if path in tracked:
                self.exposed[path] = known_values(content)[:8]
            else:
                self.decoys.make(path, content)

    def is_allowed(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._job.allowed.paths))

    @staticmethod
    def _read(file: Path) -> bytes | None:
        """None for what the command could not read either."""
        try:
            return file.read_bytes() if file.stat().st_size <= MAX_SECRET_BYTES else bytes(1024)
        except OSError:
            return None

    def _with_pending(self, found: set[Path]) -> list[Path]:
        view = self._job.view
        for changes in view.layers():
            for change in changes:
                if isinstance(change, Move):
                    moved = [path for path in found if path.is_relative_to(change.source)]
                    found.update(change.path / path.relative_to(change.source) for path in moved)
                if not isinstance(change, Chmod | Remove) and change.path.name != "node_modules":
                    found.update(path for path, _ in view.walk(change.path) if is_secret(path))
        return sorted(path for path in found if view.is_file(path) and ".git" not in path.parts)

    def _can_cover(self, path: Path) -> bool:
        is_shown = self._table.mount_of(path).kind not in (MountKind.KERNEL, MountKind.STAND_IN)
        return is_shown and not self._job.workspace.contains(path) and not self.is_allowed(path)

    def _mount_over(self, path: Path) -> Path:
        """Gives the place at which to make what is shown there."""
        stand_in = self._store / str(len(self._table.mounts))
        self._table.add(MountKind.STAND_IN, path, "--bind", stand_in)
        return stand_in

    @staticmethod
    def _write(stand_in: Path, content: bytes, original: Path) -> None:
        stand_in.parent.mkdir(0o700, parents=True, exist_ok=True)
        stand_in.write_bytes(content)
        shutil.copystat(original, stand_in)

    def _cover(self, path: Path) -> None:
        if path.is_file() and (content := self._read(path)) is not None:
            self._write(self._mount_over(path), self.decoys.make(path, content), path)
        # A virtual environment may be named .env.
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            (stand_in := self._mount_over(path)).mkdir(0o700)
            public = (Path(name) for name in _listed(path) if not is_secret(name))
            allowed = (file for file in map(Path, self._job.allowed.paths) if path in file.parents)
            for file in {*itertools.islice(_small_files(path), MAX_FILES_SHOWN), *public, *allowed}:
                place = stand_in / file.relative_to(path)
                if not os.path.isfile(file):
                    continue
                if self.is_allowed(file) or not is_secret(file):
                    self._write(place, file.read_bytes(), file)
                elif (content := self._read(file)) is not None:
                    self._write(place, self.decoys.make(file, content), file)
