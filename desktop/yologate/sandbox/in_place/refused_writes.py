"""The writes that a command was refused, gathered so that one question can name them all."""

import errno
import os
from pathlib import Path

from yologate.platform.linux.libc import memfd_create
from yologate.protocol.effects import Effect
from yologate.sandbox.in_place.file_calls import FileCall, Name
from yologate.sandbox.in_place.zones import Zones, is_among
from yologate.sandbox.outside_attempts import STANDARD_FOLDERS, is_database, is_noise, write_effects

MAX_ATTEMPTS = 1000


class RefusedWrites:
    def __init__(self, zones: Zones) -> None:
        self._zones = zones
        # Each path, and whether it matters even if the command succeeds.
        self._writes: dict[str, bool] = {}
        self._unlinked: set[str] = set()
        # Files that it was let write to nowhere. An editor such as `sed -i` renames one over the file that it means.
        self._drafts: set[str] = set()

    def effects(self, failed: bool) -> list[Effect]:
        paths = [Path(path) for path, matters in self._writes.items() if matters or failed]
        return write_effects(self._zones.workspace, paths, self._unlinked)

    def note(self, path: str, matters: bool = True) -> None:
        noise = is_noise(path) and not is_among(path, self._zones.ours)
        # A program that cannot be pointed to another cache may fail without its own.
        if (not noise or "/.cache/" in path) and len(self._writes) < MAX_ATTEMPTS:
            self._writes[path] = (matters and not noise) or self._writes.get(path, False)

    def take_draft(self, path: str, is_renamed: bool) -> bool:
        if path not in self._drafts:
            return False
        self._drafts.remove(path)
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
        if call.operation == "open" and call.flags & os.O_EXCL and self._writes.get(path):
            self._drafts.add(path)
            call.answer_with(memfd_create("draft"))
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
