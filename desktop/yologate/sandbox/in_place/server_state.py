"""The files that are a server's own business: its credentials, its caches, and its state in hidden folders.

Landlock gives its processes no more than a command's rights. We make these calls for them, and keep nothing.
"""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from yologate.network.permissions import NetworkPermissions
from yologate.platform.linux.libc import open_in_root
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.in_place import metadata_syscalls
from yologate.sandbox.in_place.change_log import ChangeLog
from yologate.sandbox.in_place.file_calls import FileCall, LeftToKernelError, Name, name_at, rename
from yologate.sandbox.in_place.file_syscalls import FileSupervisor
from yologate.sandbox.in_place.held_calls import HeldCalls
from yologate.sandbox.in_place.originals import Originals
from yologate.sandbox.in_place.other_writers import OtherWriters
from yologate.sandbox.in_place.secret_reads import SecretReads
from yologate.sandbox.in_place.zones import Zone, Zones, is_among
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.snapshot.displaced_files import DisplacedFiles


class _Unwatched(OtherWriters):
    def opening(self, path: str, matters: bool) -> None:
        pass

    def renaming(self, source: str, target: str, swaps: bool, matters: bool) -> None:
        pass


class _Unguarded(SecretReads):
    def refuse(self, name: Name) -> None:
        pass


class _Unkept(Originals):
    def needs_copy(self, name: Name) -> bool:
        return False

    def note_own(self, status: os.stat_result) -> None:
        pass

    def note_mode(self, name: Name, mode: int) -> None:
        pass

    def note_link(self, source: Name) -> None:
        pass

    @contextlib.contextmanager
    def making(self, path: str, is_own: bool = True) -> Iterator[None]:
        yield

    def remove(self, name: Name) -> None:
        (os.rmdir if name.is_folder else os.unlink)(name.path)

    def rename(self, source: Name, target: Name, flags: int) -> None:
        rename(source.path, target.path, flags)


class StateZones(Zones):
    """Opens what a command is refused, but for Yologate's own. The workspace here is the server's private folder."""

    def __init__(self, job: CommandJob, first: Zones, cache: Path, certificates: Path) -> None:
        super().__init__(job, first.temporary, cache, (), certificates, first.readable)
        # Those of the latest call.
        self.judged = first
        # What the server has made in the temporary folders. It may run code from there, so it is not the assistant's.
        self.temporary_names: set[Path] = set()

    def of(self, path: str) -> Zone:
        if is_among(path, self.inside) or self.is_temporary(path):
            return "opened"
        zone, workspace = self.judged.of(path), self.judged.workspace
        if zone == "direct":
            return zone
        return "opened" if zone == "closed" and not workspace.tampers(Path(path)) else "closed"

    def is_temporary(self, path: str) -> bool:
        top = self.judged.temporary.top_of(Path(path))
        return top is not None and (top in self.temporary_names or not os.path.lexists(top))


class SharedZones(StateZones):
    """Opens only the temporary files that the server has made for the programs that it starts."""

    def of(self, path: str) -> Zone:
        return "opened" if self.temporary.top_of(Path(path)) in self.temporary_names else "closed"


class UnkeptFiles(FileSupervisor):
    """Makes the changes that its zones open."""

    zones: StateZones

    def __init__(self, job: CommandJob, zones: StateZones) -> None:
        originals = _Unkept(ChangeLog(DisplacedFiles(job.workspace), is_final=True), (), set(), _Unwatched())
        held = HeldCalls(job.workspace, lambda changes, effects: True, lambda: originals, lambda path: None)
        secrets = _Unguarded(job, zones, lambda secret: None, NetworkPermissions(job), lambda effect: False)
        super().__init__(zones, secrets, held, originals)

    def note_umask(self) -> None:
        self._umasks.note_change()


class ServerState(UnkeptFiles):
    """Answers the server's own processes: all their reads, and the changes that are to its state."""

    def _read_file(self, call: Syscall, path: str, flags: int) -> None:
        zones = self.zones
        if is_among(path, zones.ours):
            if not is_among(path, (*zones.inside, *zones.shown)):
                raise PermissionError(errno.EACCES, path)
        elif (zones.readable.is_withheld(path) or zones.readable.lacks_rule(path)) and name_at(path).is_file:
            return call.succeed_with_descriptor(open_in_root(self.root, path, os.O_RDONLY), bool(flags & os.O_CLOEXEC))
        return call.proceed()

    def changed_by(self, call: Syscall) -> list[Name]:
        """The names that a call would change. None for one that is sure to fail, or that changes no file."""
        if call.name in metadata_syscalls.METADATA_CALLS:
            with metadata_syscalls.target_of(call) as pin:
                name = Name(os.readlink(pin), status := os.stat(pin))
                return [name] if name.path.startswith("/") and status.st_nlink else []
        try:
            target = (file_call := FileCall(call, self.root)).target()
            if file_call.operation == "open" and file_call.flags & os.O_TMPFILE == os.O_TMPFILE:
                return [Name(f"{target.path}/unnamed", None)]
            if file_call.operation == "mkdir" and target.status:
                return []
            return [file_call.source(), target] if file_call.operation == "rename" else [target]
        except LeftToKernelError:
            return []
