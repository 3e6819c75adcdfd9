"""Puts a decoy in the place of every secret that a command could see."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.overlay.mount_table import MountKind, MountTable
from yologate.sandbox.secrets.decoys import MAX_SECRET_BYTES, Decoys, known_values
from yologate.sandbox.secrets.tracked import known_to_git
from yologate.workspace.changes import Chmod, Move, Remove
from yologate.workspace.secret_files import TooManyFilesError, secret_files, secrets_below
from yologate.workspace.sensitive_paths import is_secret, path_rules
from yologate.workspace.trees import outermost

# In a mounted folder with more entries or secrets than this, every open is watched instead.
MAX_SEARCHED_ENTRIES = 30_000
MAX_MASKED_SECRETS = 100
# Of a secret folder such as ~/.ssh.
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


class SecretMasks:
    def __init__(self, job: CommandJob, table: MountTable, home: Path, writable: Sequence[Path], store: Path) -> None:
        self._job, self._table, self._home, self._writable = job, table, home, writable
        # Holds the decoys that are mounted over real files.
        self._store = store
        self._named: list[Path] = []
        self.decoys = Decoys()
        # Files to write into the sandbox.
        self.injected: dict[Path, bytes] = {}
        # Mounted folders whose secrets could not all be found.
        self.unsearched: list[Path] = []
        # The credentials in each secret that the command sees as it really is.
        self.exposed: dict[Path, list[bytes]] = {}
        secrets = [path for path in self._in_workspace() if not self.is_allowed(path)]
        tracked = known_to_git(job, secrets)
        for path in secrets:
            if (content := self._read(job.view.real(path))) is None:
                continue
            if path in tracked:
                self.exposed[path] = known_values(content)[:8]
            else:
                self.decoys.make(path, content)

    def is_allowed(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._job.allowed.read))

    @staticmethod
    def _read(file: Path) -> bytes | None:
        """None for what the command could not read either."""
        try:
            return file.read_bytes() if file.stat().st_size <= MAX_SECRET_BYTES else bytes(1024)
        except OSError:
            return None

    def _in_workspace(self) -> list[Path]:
        view, found = self._job.view, set(secret_files(self._job.workspace))
        for changes in view.layers():
            for change in changes:
                if isinstance(change, Move):
                    moved = [path for path in found if path.is_relative_to(change.source)]
                    found.update(change.path / path.relative_to(change.source) for path in moved)
                if not isinstance(change, Chmod | Remove) and change.path.name != "node_modules":
                    found.update(path for path, _ in view.walk(change.path) if is_secret(path))
        return sorted(path for path in found if view.is_file(path) and ".git" not in path.parts)

    def cover_outside(self, readable: Sequence[Path], toolchains: Sequence[Path]) -> None:
        self._named = [*self._writable, *readable, *map(Path, self._job.allowed.read)]
        names = [name for folder in (self._home, *toolchains) for name in _listed(folder) if is_secret(name)]
        # The secrets that lie deeper in a home folder than its listing shows.
        names += [f"{self._home}/{it}" for it in path_rules()["secret"]["patterns"] if "/" in it and "*" not in it]
        names += [f"{folder}/credentials.toml" for folder in toolchains]
        found = {self._table.follow(name) for name in names if os.access(name, os.F_OK)}
        found.update(path for path in readable if is_secret(path))
        projects = [path for path in toolchains if not path.name.startswith(".") and (path / ".git").exists()]
        for folder in [Path("/etc"), *projects, *(path for path in readable if path.is_dir() and not is_secret(path))]:
            found.update(self._search(folder))
        # Where a secret's name in the workspace is a link that leads out of it.
        found.update(path for root in self._job.workspace.roots for path in secrets_below(root))
        workspace = self._job.workspace
        for path in outermost(found):
            if not (workspace.contains(path) or workspace.is_ours(path)):
                with contextlib.suppress(PermissionError):
                    self._cover(path)

    def _search(self, folder: Path) -> list[Path]:
        if folder.name.endswith(".git"):
            return []
        # The repository around the workspace is mounted for every command, so its search pays for itself.
        around = folder in self._job.workspace.root.parents and not self._home.is_relative_to(folder)
        limit = None if around and (folder / ".git").exists() else MAX_SEARCHED_ENTRIES
        with contextlib.suppress(TooManyFilesError):
            files = [path for path in secrets_below(folder, limit) if self._table.shows(path)]
            if len(files) <= MAX_MASKED_SECRETS:
                return files
        self.unsearched.append(folder)
        return []

    def _cover(self, path: Path) -> None:
        table = self._table
        if table.mount_of(path).kind is MountKind.KERNEL:
            return
        if self.is_allowed(path):
            if path.is_file() and table.mount_of(path).kind is MountKind.EMPTY:
                self.injected[path] = path.read_bytes()
        elif path.is_dir():
            self._cover_folder(path)
        elif path.is_file() and (content := self._read(path)) is not None:
            if path in self._writable:
                # The user has let it be changed, which a decoy would spoil.
                self.exposed[path] = known_values(content)[:8]
                if table.mount_of(path).kind is MountKind.EMPTY:
                    self.injected[path] = path.read_bytes()
                return
            decoy = self.decoys.make(path, content)
            if table.mount_of(path).kind is MountKind.EMPTY:
                self.injected[path] = decoy
            else:
                source = self._store / str(len(self.decoys.contents))
                source.write_bytes(decoy)
                shutil.copymode(path, source)
                table.read_only(path, source)

    def _cover_folder(self, folder: Path) -> None:
        if (folder / "pyvenv.cfg").exists():
            return
        if self._table.mount_of(folder).kind is MountKind.WRITABLE and folder in self._writable:
            for file in self._search(folder):
                self._cover(file)
            return
        if self._table.mount_of(folder).kind is not MountKind.EMPTY:
            self._table.empty(folder)
        opened = [path for path in self._named if folder in path.parents]
        for file in {*itertools.islice(_small_files(folder), MAX_FILES_SHOWN), *opened}:
            if is_secret(file):
                self._cover(file)
            elif (content := self._read(file)) is not None:
                self.injected[file] = content
