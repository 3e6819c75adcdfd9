"""Carries out an Intent, all or nothing, and finishes or reverses one that was cut off.

First everything that will move is gathered under temporary names, and then it is placed. One marker file's name says
which of the two is under way, and the temporary names say how far it got. Neither needs free space, and the
user edits neither, so the way back is open on a full disk and after any crash.
"""

import contextlib
import errno
import functools
import itertools
import os
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from yologate.platform.atomic_rename import merge_into, move, rename, spare_name, swap
from yologate.platform.file_system import MAX_FLUSHED, flush
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.undo.crash_markers import GATHERING, LANDED, PLACING, REVERSED, is_interrupted, store_folder
from yologate.undo.files import DISK, remove_tree
from yologate.undo.formats import FileStamp, Gather, Intent, OpenedFolder, Placement
from yologate.undo.index import StepIndex
from yologate.workspace.workspace import Workspace

_IN_THE_WAY = (errno.EEXIST, errno.ENOTEMPTY, errno.ENOENT, errno.ENOTDIR)


class ChangedError(Exception):
    """What is at this path is not what the plan was made for."""

    def __init__(self, path: Path) -> None:
        self.path = path


def mark_ended(folder: Path) -> None:
    """For a transaction that was cut off with nothing left to do."""
    if is_interrupted(folder):
        for marker in (folder / "marker").iterdir():
            marker.replace(marker.with_suffix(f".{LANDED}"))


def unfinished(cause: Exception) -> YologateError:
    return YologateError(
        tr("A change could be neither finished nor taken back, and will be tried again first: {cause}", cause=cause)
    )


def _stamp(path: Path) -> FileStamp | None:
    status = DISK.lstat(path)
    return status and FileStamp.of(status)


def _expect(path: Path, stamp: FileStamp | None) -> None:
    if stamp and _stamp(path) != stamp:
        raise ChangedError(path)


def _put_beside(temp: Path, path: Path) -> None:
    """Where someone else has taken its name or removed its folder meanwhile, both versions stay."""
    folder = next(parent for parent in path.parents if DISK.is_folder(parent))
    names = (folder / f"{path.name[:60]}.recovered-{number}" for number in itertools.count(1))
    rename(temp, next(name for name in names if not DISK.exists(name)))


def _put_back(temp: Path, path: Path) -> None:
    try:
        rename(temp, path)
    except OSError as error:
        if error.errno not in _IN_THE_WAY:
            raise
        _put_beside(temp, path)


def _ungather(gather: Gather) -> None:
    if not DISK.exists(gather.temp):
        return
    if DISK.is_folder(gather.temp) and gather.stamp and _stamp(gather.path) == gather.stamp:
        # It was being moved piece by piece.
        merge_into(gather.temp, gather.path, _put_back)
    else:
        _put_back(gather.temp, gather.path)


def _is_placed(place: Placement) -> bool:
    """Ends a swap that stopped half-way, and says which way round it is."""
    if place.replaces is None:
        return not DISK.exists(place.temp)
    if DISK.exists(spare := spare_name(place.temp)):
        _put_back(spare, place.path if DISK.exists(place.temp) else place.temp)
    return _stamp(place.temp) != place.stamp


def _place(place: Placement) -> None:
    _expect(place.path, place.replaces)
    (swap if place.replaces else rename)(place.temp, place.path)


def _set_modes(folders: Iterable[tuple[OpenedFolder, int]], opening: bool = False) -> None:
    """Opens from the top down and closes from the bottom up, so that each can be reached."""
    places = [(path, folder.inode, mode) for folder, mode in folders for path in folder.places]
    for path, inode, mode in sorted(places, reverse=not opening):
        try:
            status = DISK.lstat(path)
        except PermissionError:
            continue
        if status and FileStamp.of(status) == FileStamp(inode) and stat.S_IMODE(status.st_mode) != mode:
            # Where a folder cannot be opened, the rename that needed it says so.
            with contextlib.suppress(OSError) if opening else contextlib.nullcontext():
                path.chmod(mode)


class Transaction:
    def __init__(self, workspace: Workspace, index: StepIndex, intent: Intent | None = None) -> None:
        self.intent = intent or Intent(os.urandom(8).hex())
        self.root, self.state, folder = workspace.root, workspace.state, store_folder(workspace.state)
        # Gives a folder for temporary files, which is made on first use.
        self.stage = functools.cache(workspace.new_stage)
        self.held = folder / "held"
        # Run once all is gathered, when nobody else can reach it by name any more. They raise ChangedError.
        self.checks: list[Callable[[], None]] = []
        self._markers = folder / "marker"
        self._index = index
        self._numbers = itertools.count()

    def new_name(self) -> str:
        return f"{self.intent.token}.{next(self._numbers)}"

    def _phase(self) -> str | None:
        prefix = f"{self.intent.token}."
        return next((name.removeprefix(prefix) for name in os.listdir(self._markers) if name.startswith(prefix)), None)

    def _mark(self, phase: str) -> None:
        marker = self._markers / f"{self.intent.token}.{phase}"
        if earlier := next(self._markers.iterdir(), None):
            earlier.replace(marker)
        else:
            marker.touch()
        if self.intent.scratch:
            # Nothing else orders this against renames on another file system.
            flush([self._markers])

    def save(self) -> None:
        self._index.intend(self.intent)
        self._mark(GATHERING)

    def track(self, path: Path, status: os.stat_result) -> OpenedFolder:
        mode = stat.S_IMODE(status.st_mode)
        self.intent.folders.append(folder := OpenedFolder([path], FileStamp.of(status).inode, mode, mode))
        return folder

    def open_folders(self, paths: Iterable[Path]) -> None:
        """Lets us change those of our own folders that are read-only or closed, until the transaction ends."""
        waiting = {path for path in paths if not os.access(path, os.R_OK | os.W_OK | os.X_OK)}
        while waiting:
            found = []
            for path in sorted(waiting):
                with contextlib.suppress(PermissionError):
                    status = DISK.lstat(path)
                    waiting.remove(path)
                    if status and stat.S_ISDIR(status.st_mode) and status.st_mode & 0o700 != 0o700:
                        found.append(self.track(path, status))
            if not found:
                return
            self.save()
            _set_modes(((folder, folder.before | 0o700) for folder in found), opening=True)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Plan and `run` inside this."""
        try:
            yield
        except BaseException:
            self._reverse()
            raise
        # It has landed. Recovery clears whatever is left.
        with contextlib.suppress(OSError):
            self._clear(LANDED)

    def run(self) -> int:
        """Returns the step."""
        self.save()
        for gather in self.intent.gathers:
            _expect(gather.path, gather.stamp)
            move(gather.path, gather.temp)
        for check in self.checks:
            check()
        if self.intent.scratch:
            self._flush_folders()
        self._mark(PLACING)
        for place in self.intent.places:
            _place(place)
        _set_modes((folder, folder.after) for folder in self.intent.folders)
        return self._commit()

    def drop(self, steps: list[int]) -> None:
        self.intent.scratch = [self.held / name for step in steps for name in self._index.record(step).held_names()]
        self._index.drop(steps, self.intent)
        self._mark(GATHERING)
        self._clear(LANDED)

    def recover(self) -> None:
        phase, intent = self._phase(), self.intent
        if intent.outcome is None or phase not in (PLACING, LANDED):
            self._reverse()
        elif phase == LANDED:
            # The power failed before the index reached the disk.
            self._commit()
        else:
            with contextlib.suppress(OSError, sqlite3.Error), self.all_or_nothing():
                self._finish()

    def _finish(self) -> None:
        self._reopen()
        for place in self.intent.places:
            if not _is_placed(place):
                try:
                    _place(place)
                except (ChangedError, FileExistsError, FileNotFoundError, NotADirectoryError):
                    _put_beside(place.temp, place.path)
        _set_modes((folder, folder.after) for folder in self.intent.folders)
        self._commit()

    def _reopen(self) -> None:
        _set_modes(((folder, folder.before | 0o700) for folder in self.intent.folders), opening=True)

    def _flush_folders(self) -> None:
        folders = [place.path.parent for place in self.intent.places]
        folders += [gather.path.parent for gather in self.intent.gathers if gather.stamp]
        flush(itertools.islice(dict.fromkeys(folders), MAX_FLUSHED))

    def _commit(self) -> int:
        intent = self.intent
        assert intent.outcome
        self._flush_folders()
        leftovers = [*intent.scratch, *intent.garbage]
        # A temporary name may be in a read-only folder, which has to be opened once more to remove it.
        folders = [OpenedFolder(folder.places, folder.inode, folder.after, folder.after) for folder in intent.folders]
        clearing = Intent(intent.token, folders, scratch=leftovers)
        step = self._index.commit(intent.outcome, clearing if leftovers else None)
        self.intent = clearing
        return step

    def _reverse(self) -> None:
        try:
            if (phase := self._phase()) in (GATHERING, PLACING):
                self._reopen()
                if phase == PLACING:
                    self._unplace()
                    self._mark(GATHERING)
                for gather in reversed(self.intent.gathers):
                    _ungather(gather)
                self._close()
            self._clear(REVERSED)
        except OSError as error:
            raise unfinished(error) from error
        if self._index.intent():
            self._forget()

    def _close(self) -> None:
        _set_modes((folder, folder.before) for folder in self.intent.folders)

    def _unplace(self) -> None:
        for place in reversed(self.intent.places):
            if not _is_placed(place):
                continue
            # A folder that was moved piece by piece has another inode.
            if _stamp(place.path) != place.stamp and not (place.stamp.is_folder and DISK.is_folder(place.path)):
                if place.replaces:
                    _put_back(place.temp, place.path)
            elif place.replaces:
                swap(place.temp, place.path)
            else:
                rename(place.path, place.temp)

    def _clear(self, phase: str) -> None:
        if self.intent.scratch:
            self._reopen()
            for path in self.intent.scratch:
                # What cannot be removed only takes up space.
                with contextlib.suppress(OSError):
                    remove_tree(path)
            self._close()
        if self._phase():
            self._mark(phase)
        if self.intent.scratch:
            self._forget()

    def _forget(self) -> None:
        # On a full disk the intent stays, and the marker says that it is over.
        with contextlib.suppress(sqlite3.Error):
            self._index.intend(None)
