"""A command that has run in place: its changes as a change set, and what becomes of them after the verdict."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandRun
from yologate.sandbox.in_place.change_log import ChangeLog
from yologate.sandbox.in_place.change_set import folders_opened, is_unchanged, net_changes, view_before
from yologate.sandbox.in_place.file_calls import Name
from yologate.sandbox.in_place.originals import Originals, file_id
from yologate.sandbox.in_place.put_back import PutBack
from yologate.sandbox.in_place.shared_files import (
    DatabaseLocks,
    copy_database,
    database_of,
    is_open_elsewhere,
    repeat_changes,
    restore_rows,
)
from yologate.sandbox.outside_attempts import is_database
from yologate.sandbox.snapshot.displaced_files import LOG_FILE, DisplacedFiles, snapshot_folder
from yologate.text.translation import tr
from yologate.undo.files import DISK, Copier, remove_tree, scan, size_of
from yologate.undo.store import has_landed
from yologate.workspace.changes import Change, ChangeSet, FileView, Put
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.workspace import Workspace

# A file that changed this long after the last call on record may have been edited since the crash.
_CRASH_SLACK_NS = 1_000_000_000
_MAX_NAMED = 5


def _names(workspace: Workspace, paths: Iterable[str]) -> str:
    shown = sorted({workspace.show(Path(path)) for path in paths})
    return ", ".join([*shown[:_MAX_NAMED], *["…"] * (len(shown) > _MAX_NAMED)])


def _put_back(log: ChangeLog, changes: Sequence[Change], spared: Collection[str]) -> tuple[list[Change], list[str]]:
    """The changes, staged, and the originals that could not return."""
    try:
        return (putting := PutBack(log, spared)).run(changes), putting.stranded
    except Exception as error:
        text = tr(
            "The workspace could not be put back: {cause}. Its files as they were are in {folder}.",
            cause=error,
            folder=log.kept.folder,
        )
        raise YologateError(text) from error


class InPlaceRun(CommandRun):
    """Made on a worker thread."""

    def __init__(
        self, workspace: Workspace, originals: Originals, temporary: TemporaryFiles, locks: DatabaseLocks
    ) -> None:
        self._locks = locks
        self._workspace, self._originals, self._log = workspace, originals, originals.log
        # The copies of each open database, from before the command wrote to it and from after.
        self._databases: dict[str, tuple[str, str]] = {}
        self._keeps_folder = self._has_failed = False
        # Called once its changes are settled either way, and before they are taken back.
        self.on_settled: Callable[[], None] = lambda: None
        self.on_withholding: Callable[[], None] = lambda: None
        self.on_closed: Callable[[], None] = lambda: None
        # Lines to add to its output.
        self.output_notices: list[str] = []
        log = self._log
        with folders_opened(log) as were_closed:
            changes = self._with_databases(net_changes(log, temporary.holds))
            # A view cannot show a folder's earlier mode.
            self.needs_withholding = were_closed or any(before != mode for before, mode in log.modes.values())
            super().__init__(0, ChangeSet.of(changes, view_before(log)), in_place=True)
        self.is_final, self.temporary = log.is_final, temporary
        if others := originals.of_others:
            self._tell_kept(
                tr("It changed {paths}, which someone else had just saved.", paths=_names(workspace, others))
            )
        if superseded := self._keep_superseded(temporary):
            names = _names(workspace, superseded)
            self._tell_kept(tr("It removed {paths}, and someone else has saved another there since.", paths=names))
        # These hold whatever the verdict.
        self._first_notices = list(self.notices)

    def _tell_kept(self, sentence: str) -> None:
        self._keeps_folder = True
        self.notices.append(f"{sentence} {tr('The other versions are in {folder}.', folder=self._log.kept.folder)}")

    def _keep_superseded(self, temporary: TemporaryFiles) -> list[str]:
        """Removed originals whose place someone else has taken. That is no change of the command's to ask about."""
        log, found = self._log, []
        for original, place in log.departures.items():
            if not os.path.lexists(original) or log.origin(original) != original or temporary.holds(Path(original)):
                continue
            is_removed = log.is_kept(place) or temporary.holds(Path(place))
            if is_removed and database_of(original) == original and size_of(Path(place)):
                if not log.is_kept(place):
                    Copier().copy(DISK, Path(place), Path(log.new_place(original)))
                found.append(original)
        return found

    def _with_databases(self, changes: list[Change]) -> list[Change]:
        """An open database is read through SQLite, since its bytes say little and keep changing."""
        log = self._log
        live = {it for it in log.shared if log.place(it) == it and is_database(log.copies[it]) and is_database(it)}
        changes = [change for change in changes if str(change.path) not in live]
        written = (path for path in live if not self._locks.was_only_queried(path))
        return changes + [Put(Path(path), Path(self._copy_now(path))) for path in written]

    def _copy_now(self, database: str) -> str:
        if database not in self._databases:
            copy_database(self._locks.as_left(database), after := self._log.new_place(database))
            self._databases[database] = self._log.copies[database], after
        return self._databases[database][1]

    def is_shared(self, path: str) -> bool:
        log, originals = self._log, self._originals
        is_saved = originals.others.has_written(path) or originals.is_of_others(Name(path, DISK.lstat(Path(path))))
        return is_saved or path in originals.of_others or log.original_at(path) in log.shared

    def _shared_paths(self) -> set[str]:
        log, of_others = self._log, self._originals.others.found()
        written = {log.place(original) for original in log.copies}
        candidates = {it for it in written.union(log.arrivals) if not log.is_kept(it) and DISK.is_file(Path(it))}
        shared = {path for path in candidates if path in of_others or is_open_elsewhere(path)}
        shared |= candidates.intersection(map(log.place, log.shared))
        # To write back through another of its names would undo the same save.
        files = {file_id(os.lstat(path)) for path in shared}
        shared |= {path for path in candidates & written if file_id(os.lstat(path)) in files}
        databases = set(filter(is_database, map(database_of, shared))) & candidates
        return shared | {path for path in candidates if database_of(path) in databases}

    def _shared_and_removed(self) -> list[str]:
        """Those that the command wrote to first. Each comes back with what was written."""
        log = self._log
        removed = (it for it in log.shared if log.is_kept(log.place(it)) and not self._locks.was_only_queried(it))
        return [it for it in removed if database_of(it) == it and not is_unchanged(log.copies[it], log.place(it))]

    def _saved_by_others(self, changes: Iterable[Change]) -> list[str]:
        """Within the folders that the command made."""
        found, edited = [], self._originals.others.found()
        for change in changes:
            if isinstance(change, Put) and DISK.is_folder(change.path):
                names = (Name(f"{change.path}/{name}", status) for name, status in scan(change.path) if name)
                found += [
                    it.path for it in names if it.is_file and (it.path in edited or self._originals.is_of_others(it))
                ]
        return found

    def withhold(self) -> None:
        if not self.in_place or self.is_final:
            return
        self.on_withholding()
        self.in_place, self._has_failed, changes = False, True, self.changes
        try:
            shared, foreign = self._shared_paths(), self._saved_by_others(changes.changes)
            returning = self._shared_and_removed()
            unwatched = set(self._originals.with_unwatched_names()) - shared
            staged, stranded = _put_back(self._log, changes.changes, shared)
            self._has_failed = False
            lasting = [change for change in changes.changes if str(change.path) in shared]
            lasting += [Put(Path(path), Path(path)) for path in returning if path not in stranded]
            self.lasting = ChangeSet(lasting, changes.before, {})
            self._put_rows_back({str(change.path) for change in lasting})
            self.changes = ChangeSet.of([it for it in staged if str(it.path) not in stranded], FileView())
            self._log.close()
        finally:
            self.on_settled()
        if left := {str(change.path) for change in lasting}.union(stranded) - self._databases.keys():
            names = _names(self._workspace, left)
            self._tell_kept(tr("{paths} could not be put back, since another program has a part in it.", paths=names))
        if unwatched:
            self._tell_kept(
                tr("{paths} has another name outside the workspace.", paths=_names(self._workspace, unwatched))
            )
        if foreign:
            names = _names(self._workspace, foreign)
            self._tell_kept(tr("Someone else saved {paths} in a folder that had to be taken back.", paths=names))

    def _put_rows_back(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path in self._log.copies and is_database(self._log.copies[path]) and is_database(path):
                self._copy_now(path)
                shown = self._workspace.show(Path(path))
                if cause := restore_rows(path, *self._databases[path]) or self._locks.problems.get(path):
                    self._tell_kept(tr("Not all rows of {path} could be put back: {cause}.", path=shown, cause=cause))
                else:
                    text = tr(
                        "{path} is open in another program. Its lost rows were put back, and new ones stay.", path=shown
                    )
                    self._tell_kept(text)

    def complete(self) -> None:
        self.notices[:] = self._first_notices
        for path, copies in self._databases.items() if self.lasting else ():
            if is_database(path) and (cause := repeat_changes(path, *copies)):
                shown = self._workspace.show(Path(path))
                self._tell_kept(tr("Not all changes to {path} could be made: {cause}.", path=shown, cause=cause))

    def keep_originals(self) -> Path | None:
        self._keeps_folder = True
        return self._log.kept.folder

    def close(self) -> None:
        self.on_settled()
        self.on_closed()
        if self._has_failed:
            # Its log stays, so that the next start tries again.
            return
        self._log.close()
        if folder := self._log.kept.folder:
            with contextlib.suppress(OSError):
                # What was taken back is kept for a while, in case something of the user's was in it after all.
                for path in () if self._keeps_folder else list(folder.iterdir()):
                    if path.name != "displaced":
                        remove_tree(path)
                self._log.kept.close()


def _recover(workspace: Workspace, file: Path) -> list[str]:
    kept, last_call = DisplacedFiles(workspace, file.parent), file.stat().st_mtime_ns
    log, temporary, notices = ChangeLog.read(kept, file), TemporaryFiles(workspace), []
    with folders_opened(log):
        changes = net_changes(log, lambda path: temporary.top_of(path) is not None)
    # It may have been cut off between becoming a step and clearing its log.
    if has_landed(workspace, [it.path for it in changes if not temporary.holds(it.path)], last_call / 1e9):
        remove_tree(file.parent)
        return []
    edited = {
        str(change.path)
        for change in changes
        if isinstance(change, Put)
        and any(status.st_mtime_ns > last_call + _CRASH_SLACK_NS for _, status in scan(change.path))
    }
    is_busy = {path for path in map(log.place, log.copies) if DISK.is_file(Path(path)) and is_open_elsewhere(path)}
    is_busy |= {path for path in log.arrivals if database_of(path) in is_busy}
    spared = edited | is_busy | set(map(log.place, log.shared))
    stranded = _put_back(log, changes, spared)[1]
    log.close()
    if any(str(change.path) not in spared for change in changes):
        notices.append(tr("A command in {path} was cut off, and its changes were taken back.", path=workspace.root))
    if spared or stranded:
        text = tr(
            "{paths} could not be put back, since another program has a part in it.",
            paths=_names(workspace, [*spared, *stranded]),
        )
        notices.append(text)
    if os.listdir(file.parent):
        notices.append(tr("The other versions are in {folder}.", folder=file.parent))
    kept.close()
    return [" ".join(notices)] * bool(notices)


def recover(workspace: Workspace) -> list[str]:
    """Takes back what foreground commands were doing when Yologate last ended. Gives what the user should be told."""
    logs = sorted(snapshot_folder(workspace).glob(f"kept/*/{LOG_FILE}"), reverse=True)
    return [notice for file in logs for notice in _recover(workspace, file)]
