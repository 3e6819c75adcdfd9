"""One command's snapshot: which changes are the command's, and how they are taken back."""

import contextlib
import dataclasses
import errno
import os
import stat
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from yologate.platform.atomic_rename import move
from yologate.platform.folders import make_private
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import UncontainableError
from yologate.sandbox.snapshot.displaced_files import DisplacedFiles, snapshot_folder
from yologate.sandbox.snapshot.touched_paths import INODE, TOUCHED, TouchedPaths
from yologate.sandbox.snapshot.workspace_copy import WorkspaceCopy
from yologate.text.translation import tr
from yologate.undo.files import DISK, Copier, remove_tree, scan
from yologate.undo.store import has_landed
from yologate.workspace.changes import Change, Chmod, Put, Remove
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.sensitive_paths import path_rule
from yologate.workspace.trees import opened_up
from yologate.workspace.workspace import Workspace

_RECORD = "running"
# A file that changed this long after the last call on record may have been edited since the crash.
_CRASH_SLACK_NS = 1_000_000_000


@contextlib.contextmanager
def _movable(*paths: Path) -> Iterator[None]:
    """A rename needs to write to both folders, and to a folder that it moves."""
    with contextlib.ExitStack() as stack:
        for path in paths:
            if DISK.is_folder(path) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                stack.enter_context(opened_up(path, path.lstat()))
        yield


def _transfer(source: Path, target: Path) -> None:
    """Moves, to another file system too. Nothing at `target` is replaced."""
    status = source.lstat()
    with _movable(source.parent, target.parent, source):
        try:
            move(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            Copier().copy(DISK, source, target)
            remove_tree(source)
        if stat.S_ISDIR(status.st_mode):
            target.chmod(stat.S_IMODE(status.st_mode))


class Snapshot:
    def __init__(self, copy: WorkspaceCopy, touches: TouchedPaths) -> None:
        self.copy = copy
        self.touches = touches
        self.kept = DisplacedFiles(copy.workspace)
        # What other commands changed while this one ran in the background.
        self.others: set[Path] = set()
        # Files that someone else wrote after the command had. They are judged, but never taken back.
        self.shared: set[Path] = set()

    @classmethod
    def take(
        cls, workspace: Workspace, slot: int, watched: bool, whole: bool, cancelled: threading.Event
    ) -> "Snapshot":
        """Each command that runs at the same time has a slot, and so a copy, of its own."""
        folder = snapshot_folder(workspace) / str(slot)
        try:
            _recover_slot(workspace, make_private(folder))
            copy = WorkspaceCopy(workspace, folder)
            copy.refresh(whole, cancelled)
            return cls(copy, TouchedPaths.begin(folder / _RECORD, workspace.roots, watched))
        except OSError as error:
            raise UncontainableError(tr("The workspace cannot be copied: {cause}", cause=error)) from error

    def touch(self, letter: str, path: str, inside: bool = True) -> None:
        """Called before the command's call goes ahead. What someone else did to the file until now is not its doing."""
        if inside and not self.touches.covers(path) and self.copy.is_behind(path):
            self.kept.keep_original(self.copy.view, Path(path))
            self.copy.catch_up(path)
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode) and (status.st_nlink > 1 or (inside and letter == TOUCHED)):
                self.touches.add(INODE, str(status.st_ino))
        if inside:
            self.touches.add(letter, path)

    def note_shared(self, paths: Iterable[str]) -> None:
        """An editor refreshes git's files and caches by itself, which is no edit of the user's."""
        self.shared = {
            path for path in map(Path, paths) if not is_internal(path) and not path_rule("cache").matches(path)
        }

    def keep_shared(self) -> str:
        """Keeps their earlier versions, and says so."""
        for path in self.shared:
            with contextlib.suppress(OSError):
                self.kept.keep_original(self.copy.view, path)
        if not (self.shared and self.kept.folder):
            return ""
        return tr(
            "Someone else edited {paths} meanwhile, so that cannot be taken back. The earlier files are in {folder}.",
            paths=", ".join(sorted(map(self.copy.workspace.show, self.shared))),
            folder=self.kept.folder / "before",
        )

    def _is_loss(self, change: Change) -> bool:
        old, new = self.copy.view.lstat(change.path), DISK.lstat(change.path)
        if old is None or isinstance(change, Chmod):
            return False
        if new is None or stat.S_IFMT(old.st_mode) != stat.S_IFMT(new.st_mode):
            return True
        return new.st_size < old.st_size / 2

    def _is_the_commands(self, change: Change, asks: bool, background: bool) -> bool:
        if self.touches.watched:
            # A command can mislead the watcher about a name, so no removal gets by on the watcher's word alone.
            doubted = asks and not background and self.touches.removes and isinstance(change, Remove)
            return doubted or self.touches.made(change)
        if not self.others.isdisjoint((change.path, *change.path.parents)):
            return False
        # Nothing tells the command's changes from the user's. They are all put to the user where that is possible,
        # and where few of the user's can be among them.
        return (asks and not background) or self._is_loss(change)

    def changes(self, asks: bool, background: bool) -> list[Change]:
        """The command's changes. The others are left alone, and what they replaced is kept."""
        found = []
        for change in self.copy.changes():
            if self._is_the_commands(change, asks, background):
                found.append(change)
            elif not isinstance(change, Chmod) and change.path not in self.others:
                with contextlib.suppress(OSError):
                    self.kept.keep_original(self.copy.view, change.path)
        return found

    def put_back(self, changes: Sequence[Change]) -> list[Change]:
        """Gives the same changes, staged. Until `end`, a failure or a crash loses nothing."""
        changes = [change for change in changes if isinstance(change, Remove) or change.path not in self.shared]
        refreshed = [index for index in self.copy.refreshed if not self.touches.watched or self.touches.made(index)]
        return self._put_back([*changes, *refreshed])[: len(changes)]

    def _put_back(self, changes: Sequence[Change]) -> list[Change]:
        before, copier, staged = self.copy.view, Copier(), list[Change]()
        try:
            for change in changes:
                if isinstance(change, Chmod):
                    change.path.chmod(stat.S_IMODE(before.real(change.path).lstat().st_mode))
            # All are copied first, so that a full disk stops it before anything has moved.
            originals = {
                change.path: self.kept.place_for(change.path, "returning")
                for change in changes
                if not isinstance(change, Chmod) and before.exists(change.path)
            }
            for path, place in originals.items():
                copier.copy(before, path, place)
            copier.flush()
            for change in changes:
                path = change.path
                if not isinstance(change, Chmod) and DISK.exists(path):
                    _transfer(path, place := self.kept.place_for(path, "displaced"))
                    change = Put(path, place) if isinstance(change, Put) else change
                if path in originals:
                    _transfer(originals[path], path)
                staged.append(change)
        except OSError as error:
            text = tr(
                "The workspace could not be put back: {cause}. Its files as they were are in {folder}.",
                cause=error,
                folder=self.copy.folder,
            )
            raise YologateError(text) from error
        return staged

    def end(self) -> None:
        self.touches.file.unlink(missing_ok=True)


def _recover_slot(workspace: Workspace, folder: Path) -> list[str]:
    if not (record := folder / _RECORD).exists():
        return []
    touches, last_call = TouchedPaths.read(record), record.stat().st_mtime_ns
    copy = WorkspaceCopy(dataclasses.replace(workspace, further=tuple(touches.roots)), folder)
    copy.read_back()
    snapshot = Snapshot(copy, touches)
    certain: list[Change] = []
    changes = snapshot.changes(asks=False, background=False)
    # It may have been cut off between becoming a step and clearing its record.
    for change in [] if has_landed(workspace, [it.path for it in changes], last_call / 1e9) else changes:
        # Putting back what is missing replaces nothing.
        since = [status.st_ctime_ns for _, status in scan(change.path)]
        if isinstance(change, Remove) or (touches.watched and max(since, default=0) < last_call + _CRASH_SLACK_NS):
            certain.append(change)
        elif not isinstance(change, Chmod):
            snapshot.kept.keep_original(copy.view, change.path)
    snapshot.put_back(certain)
    snapshot.end()
    snapshot.kept.close()
    kept = snapshot.kept.folder
    notices = []
    if certain:
        notices.append(tr("A command in {path} was cut off, and its changes were taken back.", path=workspace.root))
    if kept and (kept / "before").exists():
        notices.append(
            tr(
                "Changes that may be your own were left as they are. The earlier files are in {folder}.",
                folder=kept / "before",
            )
        )
    return notices


def recover(workspace: Workspace) -> list[str]:
    """Takes back what commands were doing when Yologate last ended. Gives what the user should be told.

    For start-up: no command may be running in this workspace.
    """
    slots = sorted(record.parent for record in snapshot_folder(workspace).glob(f"*/{_RECORD}"))
    return [notice for folder in slots for notice in _recover_slot(workspace, folder)]
