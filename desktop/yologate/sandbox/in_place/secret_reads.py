"""A command's reads of secrets. Each gets a decoy, and settings come without their credentials."""

import errno
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from yologate.network.permissions import NetworkPermissions
from yologate.platform.linux.libc import memfd_create
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.in_place.file_calls import Name, name_at
from yologate.sandbox.in_place.held_calls import MustWaitError
from yologate.sandbox.in_place.zones import Zones, is_among
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.outside_attempts import privilege_effect
from yologate.sandbox.secrets.decoys import MAX_SECRET_BYTES, Decoys, known_values
from yologate.sandbox.secrets.leaks import SecretLeaks, regular_files
from yologate.sandbox.secrets.loads import SecretLoads
from yologate.sandbox.secrets.settings_files import blanked_settings
from yologate.sandbox.secrets.tracked import known_to_git
from yologate.workspace.changes import Change, Put
from yologate.workspace.secret_files import secret_files
from yologate.workspace.sensitive_paths import is_secret

MAX_PINS = 32
_is_secret = functools.lru_cache(20_000)(is_secret)


def _content(path: Path | str) -> bytes:
    with open(path, "rb") as file:
        return bytes(1024) if len(content := file.read(MAX_SECRET_BYTES + 1)) > MAX_SECRET_BYTES else content


class SecretReads:
    """Made on a worker thread. `on_decoy` is told of each decoy that is read, on the supervisor's thread."""

    def __init__(
        self,
        job: CommandJob,
        zones: Zones,
        on_decoy: Callable[[Path], None],
        permissions: NetworkPermissions,
        wait_for_permit: Callable[[Effect], bool],
    ) -> None:
        self._job, self._zones, self._on_decoy = job, zones, on_decoy
        found = [
            it for it in secret_files(job.workspace) if not is_among(str(it), zones.shown) and os.access(it, os.R_OK)
        ]
        # A secret's name in the workspace may be a link that leads out of it.
        self._linked_to = {str(path) for path in found if not job.workspace.contains(path)}
        found = list(filter(job.workspace.contains, found))
        tracked = self._tracked = known_to_git(job, found)
        # By inode, since the command may give one another name.
        self._withheld: dict[int, tuple[int, Path]] = {}
        self._names: set[str] = set()
        # While one is open, no other file can be given its inode.
        self._pins: list[int] = []
        for path in found:
            if path not in tracked:
                self._withhold(path, path.stat())
        self.decoys = Decoys()
        self.leaks = SecretLeaks(self.decoys, {path: known_values(_content(path))[:8] for path in tracked})
        self.loads = SecretLoads(job, self.decoys, self.leaks, permissions, wait_for_permit)
        for path in found:
            self.loads.watch_folder_of(path)
        self._blanked = {str(path): it for path, it in blanked_settings(job, job.home).items()}
        self.read: set[Path] = set()
        self._has_other_names = False
        self.refused: set[Path] = set()
        self._wants_root = False
        self._terminals = {f"/dev/pts/{name}" for name in os.listdir("/dev/pts") if name.isdigit()}

    def _withhold(self, path: Path, status: os.stat_result) -> None:
        self._names.add(str(path))
        if not self._secret(status):
            self._withheld[status.st_ino] = status.st_dev, path
            if len(self._pins) < MAX_PINS:
                self._pins.append(os.open(path, os.O_PATH))

    def close(self) -> None:
        while self._pins:
            os.close(self._pins.pop())

    def _secret(self, status: os.stat_result | None) -> Path | None:
        device, path = self._withheld.get(status.st_ino, (0, None)) if status else (0, None)
        return path if status and status.st_dev == device else None

    def note_saved(self, path: str, is_the_commands: Callable[[Name], bool]) -> None:
        """Before a file is opened. The user may have saved a secret there since the command started."""
        if not (path in self._names or _is_secret(path)) or not is_among(path, self._zones.inside):
            return
        if "/.git/" in path or is_among(path, self._zones.shown) or Path(path) in self._tracked:
            return
        if (name := name_at(path)).status and name.is_file and not is_the_commands(name):
            self._withhold(Path(path), name.status)

    def note_renaming(self) -> None:
        self._has_other_names = bool(self._withheld)

    def refuse(self, name: Name) -> None:
        """For a way of getting at a file's content that no decoy can serve."""
        is_outside = not is_among(name.path, self._zones.inside)
        secret = self._secret(name.status) or (is_outside and self._outside_secret(name.path))
        if secret or name.path in self._blanked:
            self.refused.add(secret or Path(name.path))
            raise PermissionError(errno.EACCES, name.path)

    def is_hidden(self, path: str) -> bool:
        return is_among(path, self._zones.ours) or path in self._terminals

    def is_withheld(self, path: str) -> bool:
        return self.is_hidden(path) or _is_secret(path) or path in self._linked_to or path in self._blanked

    def handle(self, call: Syscall, path: str, closes_on_exec: bool) -> bool:
        """False, with the call unanswered, if it may have the real file. Raises MustWaitError."""
        self.loads.note_open(path)
        secret = self._secret_at(path) if self._has_other_names or path in self._names else None
        if secret is None and not is_among(path, self._zones.inside):
            secret = self._outside_secret(path)
        if secret:
            content = self._content_for(call, path, secret)
        elif content := self._blanked.get(path, b""):
            self.loads.blanked.add(Path(path))
        else:
            return False
        os.pwrite(descriptor := memfd_create("decoy"), content, 0)
        # An editor or an archiver gives its copy the same mode and time.
        os.chmod(descriptor, (status := os.stat(path)).st_mode & 0o777)
        os.utime(descriptor, ns=(status.st_atime_ns, status.st_mtime_ns))
        call.succeed_with_descriptor(descriptor, closes_on_exec)
        return True

    def _secret_at(self, path: str) -> Path | None:
        return self._secret(os.stat(path)) if os.path.isfile(path) else None

    def _content_for(self, call: Syscall, path: str, secret: Path) -> bytes:
        content, decoy = _content(path), self.decoys.contents.get(secret)
        if decoy is None or self.decoys.restore(decoy) != content:
            decoy = self.decoys.make(secret, content)
        if (choice := self.loads.choose(call.thread, secret)) == "ask":
            raise MustWaitError(functools.partial(self.loads.ask, secret))
        if choice == "real":
            return Path(path).read_bytes()
        if secret not in self.read and self.decoys.mark in decoy:
            self.read.add(secret)
            self._on_decoy(secret)
        return decoy

    def _outside_secret(self, path: str) -> Path | None:
        """Raises for what it may not open at all."""
        zones = self._zones
        self._wants_root |= path in ("/etc/sudo.conf", "/etc/doas.conf")
        if (
            not self.is_withheld(path)
            or path in self._blanked
            or is_among(path, zones.shown)
            or path.startswith("/proc/")
        ):
            return None
        if is_among(path, zones.direct) or zones.temporary.holds(Path(path)):
            return None
        if self.is_hidden(path):
            raise PermissionError(errno.EACCES, path)
        return Path(path) if os.path.isfile(path) and os.access(path, os.R_OK) else None

    def has_decoys(self, changes: Sequence[Change]) -> bool:
        search = SecretLeaks(self.decoys, {})
        puts = (change.staged for change in changes if isinstance(change, Put))
        return any(search.holds_decoy(file) for staged in puts for file in regular_files(staged))

    def wanted(self, failed: bool, has_changed: bool, blocked: Sequence[Effect]) -> set[Path]:
        """The secrets that the command has to be run again with."""
        for effect in blocked if self.read else ():
            self.leaks.search_text(f"{effect.target} {effect.text} {effect.fields}")
        return self.leaks.secrets(self.read) | self.loads.wanted(self.read, failed, has_changed, blocked) | self.refused

    def effects(self, wanted: set[Path], blocked: Sequence[Effect]) -> list[Effect]:
        return self.loads.effects(wanted, blocked) + [privilege_effect("sudo")] * self._wants_root
