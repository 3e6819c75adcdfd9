"""The writes that a command was refused, gathered so that one question can name them all."""

import errno
import os
from pathlib import Path

from yologate.platform.linux.libc import memfd_create
from yologate.protocol.effects import Effect
from yologate.sandbox.in_place.file_calls import FileCall, Name
from yologate.sandbox.in_place.zones import Zones, is_among
from yologate.sandbox.outside_attempts import (
    STANDARD_FOLDERS,
    could_succeed,
    is_database,
    is_noise,
    is_saved_again,
    write_effects,
)

MAX_ATTEMPTS = 1000
MAX_DRAFTS = 100


class RefusedWrites:
    def __init__(self, zones: Zones) -> None:
        self._zones = zones
        # Each path, and whether it matters even if the command succeeds.
        self._writes: dict[str, bool] = {}
        self._unlinked: set[str] = set()
        # Files that it was let write to nowhere. An editor such as `sed -i` renames one over the file that it means.
        self._drafts: dict[str, int] = {}

    def attempts(self, failed: bool) -> tuple[list[Path], set[str]]:
        """The paths that need a yes, and those of them that it tried to remove."""
        return [Path(path) for path, matters in self._writes.copy().items() if matters or failed], self._unlinked

    def question(self, call: FileCall, name: Name) -> Effect | None:
        """For a call that can wait for a yes. None if it is not worth one, or no yes would do."""
        if is_noise(name.path) or self._zones.workspace.tampers(Path(name.path)) or _is_incidental(call, name):
            return None
        if not could_succeed(Path(name.path)):
            return None
        unlinked = [name.path] * (call.operation in ("unlink", "rmdir"))
        return write_effects(self._zones.workspace, [Path(name.path)], unlinked)[0]

    def note(self, path: str, matters: bool = True) -> None:
        noise = is_noise(path) and not is_among(path, self._zones.ours)
        if not noise and len(self._writes) < MAX_ATTEMPTS:
            self._writes[path] = (matters and could_succeed(Path(path))) or self._writes.get(path, False)

    def changes_nothing(self, source: str, target: str) -> bool:
        """Of a rename onto a file that it may not change."""
        draft = f"/proc/self/fd/{self._drafts[source]}" if source in self._drafts else source
        return self._zones.of(target) == "closed" and is_saved_again(Path(draft), Path(target))

    def close(self) -> None:
        while self._drafts:
            os.close(self._drafts.popitem()[1])

    def take_draft(self, path: str, is_renamed: bool) -> bool:
        if path not in self._drafts:
            return False
        os.close(self._drafts.pop(path))
        self._writes[path] = False
        if is_renamed:
            del self._writes[path]
        return True

    def refuse(self, call: FileCall, name: Name, may_pretend: bool) -> None:
        """`may_pretend` holds for a run that will be made again after a yes."""
        path = name.path
        # Looking into one of our own databases would drop this process's locks on it.
        self.note(path, is_among(path, self._zones.ours) or not _is_incidental(call, name))
        is_removal = call.operation in ("unlink", "rmdir") and path in self._writes
        if is_removal:
            self._unlinked.add(path)
        if (
            call.operation == "open"
            and call.flags & os.O_EXCL
            and self._writes.get(path)
            and len(self._drafts) < MAX_DRAFTS
        ):
            self.take_draft(path, is_renamed=False)
            self._drafts[path], self._writes[path] = memfd_create("draft"), True
            call.answer_with(os.dup(self._drafts[path]))
        elif is_removal and may_pretend and self._is_all_removed(name):
            # Then `rm -r` comes to the folder itself, and the script to its end.
            call.call.succeed()
        else:
            call.call.fail(errno.EACCES)

    def _is_all_removed(self, name: Name) -> bool:
        """A yes to removing a folder opens all of it, so the command must have gone for all that is in it."""
        children = os.listdir(name.path) if name.is_folder else []
        is_whole = all(f"{name.path}/{child}" in self._unlinked for child in children)
        return is_whole and not is_among(name.path, self._zones.ours)


def _is_incidental(call: FileCall, name: Name) -> bool:
    if call.operation == "mkdir":
        return name.path.endswith(STANDARD_FOLDERS)
    may_only_read = call.operation == "open" and not call.flags & (os.O_TRUNC | os.O_WRONLY)
    return may_only_read and name.is_file and is_database(name.path)
