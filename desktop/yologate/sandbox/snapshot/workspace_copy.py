"""The copy of a workspace that a command runs beside. Only what has changed since last time is copied again."""

import contextlib
import hashlib
import marshal
import os
import shutil
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from yologate.platform.file_system import copy_status
from yologate.platform.folders import make_private
from yologate.sandbox.backend import UncontainableError
from yologate.sandbox.snapshot import listing as listings
from yologate.sandbox.snapshot.listing import (
    LEFT_OUT,
    Listing,
    Stamp,
    differences,
    is_folder,
    list_roots,
    settled,
    with_contents,
)
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.undo.files import DISK, Copier, remove_tree
from yologate.workspace.changes import Change, Chmod, FileView, Put, Remove
from yologate.workspace.git.index import is_index, staged_content
from yologate.workspace.trees import is_within, opened_up, outermost, same_bytes
from yologate.workspace.workspace import Workspace

MAX_COPIED_BYTES = 8_000_000_000
# The share of the free space that one refresh may take.
MAX_SHARE_OF_DISK = 0.8


class WorkspaceCopy:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.roots = outermost(workspace.roots)
        self._files, self._saved = folder / "files", folder / "listing"
        self._places = {str(root): self._files / hashlib.sha256(bytes(root)).hexdigest()[:8] for root in self.roots}
        # The workspace as it was when each entry was copied.
        self._listing: Listing = {"": {}}
        # Indexes of git's that `changes` found rewritten, with the same things staged.
        self.refreshed: list[Change] = []
        # The file system with the copy in the workspace's place.
        self.view = FileView().after([Put(Path(root), place) for root, place in self._places.items()])

    def place_of(self, path: str) -> Path:
        root = next(root for root in self._places if is_within(path, root))
        return self._places[root] / path[len(root) + 1 :]

    def _slot(self, path: str) -> tuple[dict[str, Stamp] | None, str]:
        """The entries among which `path` belongs, and its name there."""
        folder, name = ("", path) if path in self._places else os.path.split(path)
        return self._listing.get(folder), name

    def _note(self, path: str, stamp: Stamp | None) -> None:
        entries, name = self._slot(path)
        if entries is not None and stamp:
            entries[name] = stamp
        elif entries is not None:
            entries.pop(name, None)

    def _load(self) -> None:
        with contextlib.suppress(FileNotFoundError, EOFError, ValueError, TypeError):
            roots, listing = marshal.loads(self._saved.read_bytes())
            if roots == list(self._places) and self._files.exists():
                self._listing = listing
                return
        remove_tree(self._files)
        make_private(self._files)

    def _save(self) -> None:
        draft = self._saved.with_suffix(".new")
        # Without it, the next refresh only takes longer.
        with contextlib.suppress(OSError):
            draft.write_bytes(marshal.dumps((list(self._places), self._listing)))
            draft.replace(self._saved)

    def refresh(self, whole: bool, cancelled: threading.Event) -> None:
        """Raises UncontainableError for what it cannot copy or, unless it has to be `whole`, leaves that out."""
        self._load()
        seen, now = time.time_ns(), list_roots(self.roots)
        for path in self._listing.keys() - now.keys():
            self._note(path, LEFT_OUT)
        stale = list(differences(self._listing, now))
        wanted = [
            entry
            for path, old, new in stale
            if new and not (is_folder(old) and is_folder(new))
            for entry in with_contents(now, path, new)
        ]
        left_out = self._beyond_limits(wanted, now, whole)
        if not stale:
            return
        self._saved.unlink(missing_ok=True)
        copier, folders = Copier(), {os.path.dirname(path) for path, *_ in stale if path not in self._places}
        folders &= self._listing.keys()
        failure = None
        try:
            for folder in sorted(folders):
                self.place_of(folder).chmod(0o700)
            for path, old, new in stale:
                if is_folder(old) and is_folder(new):
                    self._note(path, new)
                    folders.add(path)
                else:
                    self._drop(path)
            for path, stamp in wanted:
                if cancelled.is_set():
                    break
                self._note(path, LEFT_OUT)
                if path not in left_out and (failure := self._take(copier, path, settled(stamp, seen))) and whole:
                    break
                if is_folder(stamp):
                    folders.add(path)
        finally:
            for folder in sorted(folders & self._listing.keys(), reverse=True):
                with contextlib.suppress(FileNotFoundError):
                    copy_status(Path(folder), self.place_of(folder))
        copier.flush()
        self._save()
        if failure and whole:
            raise failure

    def _beyond_limits(self, wanted: list[tuple[str, Stamp]], now: Listing, whole: bool) -> set[str]:
        closed = {path for path, stamp in wanted if is_folder(stamp) and path not in now and os.path.isdir(path)}
        if whole and sum(map(len, now.values())) > listings.MAX_ENTRIES:
            text = tr("The workspace has more than {count} files, too many to copy.", count=f"{listings.MAX_ENTRIES:,}")
            raise UncontainableError(text)
        if whole and closed:
            raise UncontainableError(
                tr("{path} cannot be read, so it cannot be copied.", path=self.workspace.show(Path(min(closed)), True))
            )
        size = sum(stamp[2] for _, stamp in wanted)
        room = min(MAX_COPIED_BYTES, shutil.disk_usage(self.folder).free * MAX_SHARE_OF_DISK)
        if whole and size > MAX_COPIED_BYTES:
            raise UncontainableError(tr("The workspace is too large to copy: {size}.", size=size_text(size)))
        if whole and size > room:
            raise UncontainableError(tr("There is no room for a copy of {size}.", size=size_text(size)))
        for path, stamp in sorted(wanted, key=lambda entry: -entry[1][2]) if size > room else ():
            if size > room:
                size -= stamp[2]
                closed.add(path)
        return closed

    def _drop(self, path: str) -> None:
        remove_tree(self.place_of(path))
        for below, _ in list(with_contents(self._listing, path, LEFT_OUT)):
            self._listing.pop(below, None)
        self._note(path, None)

    def _take(self, copier: Copier, path: str, stamp: Stamp) -> UncontainableError | None:
        place = self.place_of(path)
        try:
            if is_folder(stamp):
                place.mkdir(0o700)
                self._listing[path] = {}
            else:
                copier.copy(DISK, Path(path), place)
        except OSError as error:
            remove_tree(place)
            if not os.path.lexists(path):
                self._note(path, None)
                return None
            shown = self.workspace.show(Path(path))
            return UncontainableError(tr("{path} cannot be copied: {cause}", path=shown, cause=error.strerror))
        self._note(path, stamp)
        return None

    def read_back(self) -> None:
        """After a crash, takes the copy's own files as the record of what was there."""
        self._saved.unlink(missing_ok=True)
        for root, place in self._places.items():
            listing = list_roots([place])
            self._note(root, listing.pop("").get(str(place)))
            for folder, entries in listing.items():
                self._listing[root + folder.removeprefix(str(place))] = entries

    def changes(self) -> list[Change]:
        """What differs from the copy, whoever did it. Each Put is staged at its own path."""
        self.refreshed = []
        with contextlib.ExitStack() as opened:

            def entering(folder: str, stamp: Stamp) -> bool:
                # A loss may lie behind a mode that shuts us out.
                if folder in self._listing and stamp[0] & 0o500 != 0o500:
                    with contextlib.suppress(OSError):
                        opened.enter_context(opened_up(folder, os.lstat(folder)))
                return folder in self._listing

            return list(self._changes(list_roots(self.roots, entering)))

    def _changes(self, now: Listing) -> Iterator[Change]:
        for name, old, new in differences(self._listing, now):
            path = Path(name)
            if old == LEFT_OUT:
                continue
            if new is None:
                yield Remove(path)
            elif is_folder(old) and is_folder(new):
                yield Chmod(path, stat.S_IMODE(new[0]))
            elif old is None or not self._is_same(path, old, new):
                yield Put(path, path)

    def _is_same(self, path: Path, old: Stamp, new: Stamp) -> bool:
        place = self.place_of(str(path))
        try:
            # A file that has gained another name has to be applied with it.
            if old[0] != new[0] or (old[1] == new[1] and old[5] < new[5]):
                return False
            if stat.S_ISLNK(new[0]):
                return os.readlink(place) == os.readlink(path)
            if is_index(path.as_posix()) and (before := place.read_bytes()) != (after := path.read_bytes()):
                if refreshed := staged_content(before) == staged_content(after):
                    self.refreshed.append(Put(path, path))
                return refreshed
            return old[2:4] == new[2:4] and stat.S_ISREG(new[0]) and same_bytes(place, path)
        except OSError:
            return False
