"""The undo journal: commits changes to a workspace, all or nothing, and keeps what undo and redo need."""

import contextlib
import functools
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from yologate.config.key_masking import without_keys
from yologate.platform.folders import data_folder
from yologate.platform.sqlite_errors import is_damage
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.text.translation import tr
from yologate.undo.commit_plan import CommitPlan
from yologate.undo.crash_markers import is_interrupted, store_folder, untidy_states
from yologate.undo.external_edits import ExternalEdit, keep_originals, pending_edits
from yologate.undo.files import DISK, scan
from yologate.undo.formats import Manifest, NewStep, StepOutcome, encode
from yologate.undo.manifest import is_unchanged
from yologate.undo.preconditions import BusyError, displaced_bytes, refuse_changed, refuse_open_files
from yologate.undo.record_plan import InPlacePlan, RecordPlan, relative
from yologate.undo.retention import RetentionLimits
from yologate.undo.reversal import finish_turn_reversal, read_turn_reversal, reverse_steps
from yologate.undo.store import UndoStore, clear_stages, set_aside, show
from yologate.undo.summary import StepsSummary, summarise
from yologate.undo.transaction import ChangedError, Transaction
from yologate.workspace.changes import Change, ChangeSet, ConflictError, FileInUseError, FileView, Put
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.git.index import is_index
from yologate.workspace.sensitive_paths import path_rule
from yologate.workspace.workspace import Workspace

SHOWN_PATHS = 8

# One for each store, however many Journals are open on it.
_locks: WeakValueDictionary[Path, threading.RLock] = WeakValueDictionary()


@dataclass(frozen=True)
class StepLabel:
    conversation: str
    turn: str
    summary: str
    by_command: bool = False
    # Nothing but caches: it lands all or nothing, and is no step. One that displaces anything else is a step anyway.
    incidental: bool = False
    part_of: str = ""


class Journal:
    """Opening it finishes or reverses what a crash cut off, and clears all stages: open it before staging."""

    def __init__(self, workspace: Workspace, max_bytes: int, max_age_seconds: float) -> None:
        self.workspace, self.max_bytes, self.max_age_seconds = workspace, max_bytes, max_age_seconds
        self._root = workspace.root
        self._folder = store_folder(workspace.state)
        self._lock = _locks.setdefault(self._folder, threading.RLock())
        # When each current period of yolo began, by conversation. It is asked only where steps have to go.
        self.protected: Callable[[], Mapping[str, float]] = dict
        self._manifests = functools.lru_cache(maxsize=16)(self._read_manifests)
        # For a conversation and one of its latest turns: `ChangeHints.turn_sizes`.
        self.turn_sizes = functools.lru_cache(maxsize=64)(lambda conversation, turn: dict[str, int]())
        self._open: UndoStore | None = None
        with self._locked(), contextlib.ExitStack() as failing:
            failing.callback(self.close)
            # Nothing is adopted here: whoever opens it only to recover has given no real limits.
            self._store.recover()
            finish_turn_reversal(self._store)
            clear_stages(workspace.state)
            failing.pop_all()

    @property
    def _store(self) -> UndoStore:
        """A new one, once a damaged one has been set aside."""
        self._open = self._open or UndoStore(self.workspace)
        return self._open

    def close(self) -> None:
        with self._lock:
            self._manifests.cache_clear()
            if self._open:
                self._open.close()

    def land(self, changes: ChangeSet, label: StepLabel) -> Step:
        """Raises ConflictError, with nothing changed, if someone else got there first. Uses up the staged files."""
        with self._locked():
            self._recover(due=changes.expected)
            with self._renewing_external_edits():
                return self._add_step(changes, label, in_place=False)

    def adopt(self, changes: ChangeSet, label: StepLabel) -> Step:
        """Makes a step of changes that are in the workspace already, with the originals from `changes.before`.

        Those in the workspace's state folder are hard-linked, not copied: remove them afterwards, never write to them.
        """
        with self._locked():
            self._recover(due=changes.expected)
            return self._add_step(changes, label, in_place=True)

    def expect(self, changes: ChangeSet, label: StepLabel, key: str) -> None:
        """Keeps the originals for changes that another program is about to make. What it makes becomes a step."""
        with self._locked():
            self._recover(due=changes.expected)
            try:
                refuse_changed(changes.expected)
            except ChangedError as error:
                raise self._conflict(error.path) from None
            keep_originals(self._folder, changes.expected, label.conversation, label.turn, label.summary, key)

    def settle(self, conversation: str, prefix: str) -> None:
        """That program is done with the calls whose keys start so."""
        with self._locked():
            self._recover(lambda it: it.note.conversation == conversation and it.note.key.startswith(prefix))

    def has_room(self, changes: ChangeSet) -> bool:
        """Makes room if that can be done without dropping what is protected."""
        with self._locked():
            self._recover()
            size, limits = displaced_bytes(changes.changes, changes.before), self._limits()
            fits = limits.fits(size)
            self._store.drop(limits.to_drop(size if fits else None))
            return fits

    def steps(self, limit: int) -> list[Step]:
        with self._locked():
            self._adopt_external_edits()
            return self._store.index.newest(limit)

    def undo(self, step: int | None = None, whole_turn: bool = False) -> list[Step]:
        """The steps undone, newest first. Raises ConflictError, with nothing changed, if an edit is in the way."""
        return self._reverse_steps(step, whole_turn, undone=True)

    def redo(self, step: int | None = None, whole_turn: bool = False) -> list[Step]:
        """As `undo`, oldest first."""
        return self._reverse_steps(step, whole_turn, undone=False)

    def summary(self, conversation: str, since: float) -> StepsSummary:
        with self._locked():
            self._adopt_external_edits()
            return summarise(self._store.index.touches_since(conversation, since), self.workspace)

    def made_by_command(self, path: Path, view: FileView = DISK) -> bool:
        """Whether commands made it and all that is in it in `view`, and nobody else has changed any of that since."""
        with self._locked():
            return bool((real := view.locate(path)) and self._is_made(path, real))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                names = [Path(os.fsdecode(name)) for name in (error.filename, error.filename2) if isinstance(name, str)]
                path = next((name for name in names if not self.workspace.is_ours(name)), self._folder)
                raise YologateError(
                    tr(
                        "Nothing was changed. {path}: {cause}",
                        path=show(self.workspace, path),
                        cause=error.strerror or error,
                    )
                ) from error
            except (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
                raise self._set_aside() if is_damage(error) else _unusable(self._folder, error) from error

    def _set_aside(self) -> YologateError:
        self.close()
        self._open = None
        try:
            aside = set_aside(self._folder)
        except OSError as error:
            return _unusable(self._folder, error)
        return YologateError(
            tr(
                "The undo store was damaged, and is kept in {path}. Earlier steps can no longer be undone. "
                "Look at the files, and try again.",
                path=aside,
            )
        )

    def _recover(self, is_done: Callable[[ExternalEdit], bool] = lambda _: False, due: Collection[Path] = ()) -> None:
        self._store.recover()
        finish_turn_reversal(self._store)
        self._adopt_external_edits(is_done, due)

    def _adopt_external_edits(
        self, is_done: Callable[[ExternalEdit], bool] = lambda _: False, due: Collection[Path] = ()
    ) -> None:
        # Of two calls that may have changed a file, it was the one that says so, or else the later.
        edits = sorted(pending_edits(self._folder), key=lambda it: (not is_done(it), -it.note.time))
        while edits:
            note, done = (edit := edits.pop(0)).note, is_done(edit)
            # One that cannot be made a step now is tried again, and holds nothing else up.
            with contextlib.suppress(YologateError, OSError):
                if (changes := edit.changes(done, due)).changes:
                    self._store.recover()
                    self._add_step(changes, StepLabel(note.conversation, note.turn, note.summary), in_place=True)
                if done or edit.is_stale:
                    edit.drop()
                elif changes.changes:
                    edit.update(changes.expected, keep={})
                for other in edits if changes.changes else ():
                    other.renew(changes.expected)

    @contextlib.contextmanager
    def _renewing_external_edits(self) -> Iterator[None]:
        """Around a change of our own, which is not the other program's, and which that may yet overwrite."""
        waiting = []
        for edit in pending_edits(self._folder):
            with contextlib.suppress(OSError):
                waiting.append((edit, edit.unchanged()))
        try:
            yield
        finally:
            for edit, unchanged in waiting:
                with contextlib.suppress(OSError):
                    edit.renew(unchanged)

    def _conflict(self, path: Path) -> ConflictError:
        return ConflictError(
            tr("Nothing landed: someone else changed {path} meanwhile.", path=show(self.workspace, path))
        )

    def _reverse_steps(self, step: int | None, whole_turn: bool, undone: bool) -> list[Step]:
        with self._locked():
            self._recover()
            self._manifests.cache_clear()
            with self._renewing_external_edits():
                return reverse_steps(self._store, step, whole_turn, undone)

    def _limits(self) -> RetentionLimits:
        return RetentionLimits(self._store.index, self.max_bytes, self.max_age_seconds, self.protected)

    def _plan(self, changes: ChangeSet, in_place: bool, transaction: Transaction) -> RecordPlan:
        if in_place:
            return InPlacePlan(changes.changes, transaction).make(changes.before)
        refuse_open_files(changes.changes, removed_too=False)
        refuse_changed(changes.expected)
        return CommitPlan(_resolved(changes.changes), transaction).make()

    def _add_step(self, changes: ChangeSet, label: StepLabel, in_place: bool) -> Step:
        with self._locked():
            try:
                with self._store.transaction() as transaction:
                    plan = self._plan(changes, in_place, transaction)
                    if label.by_command:
                        self._mark_made(plan, changes, in_place)
                    new = self._describe(plan, label, surplus=not self._limits().fits(plan.size))
                    if label.incidental and all(_is_cache(touch.path) for touch in new.touches if touch.existed):
                        transaction.intent.garbage = [transaction.held / name for name in plan.record.held_names()]
                        transaction.intent.outcome = StepOutcome(b"", 0)
                    else:
                        plan.record.part_of = label.part_of
                        record = encode(plan.record)
                        transaction.intent.outcome = StepOutcome(record, plan.size + len(record), step=new)
                    step = transaction.run()
            except BusyError as error:
                text = tr(
                    "Nothing landed: another program has {path} open for writing.",
                    path=show(self.workspace, error.path),
                )
                raise FileInUseError(text) from None
            except (ChangedError, FileExistsError) as error:
                path = error.path if isinstance(error, ChangedError) else Path(error.filename2 or error.filename)
                raise self._conflict(path) from None
            # It has landed, so a failure to prune must not be reported as a failure to land.
            with contextlib.suppress(OSError, sqlite3.Error, YologateError):
                self._store.drop(self._limits().to_drop(None if new.surplus else 0, keep=step))
            return Step(step, new.time, new.conversation, new.turn, new.summary, new.paths, len(new.touches))

    def _mark_made(self, plan: RecordPlan, changes: ChangeSet, in_place: bool) -> None:
        for change in changes.changes:
            if isinstance(change, Put) and (touch := plan.touches.get(change.path)):
                original = changes.before.locate(change.path) if in_place else change.path
                touch.made = not touch.existed or bool(original and self._is_made(change.path, original))

    def _describe(self, plan: RecordPlan, label: StepLabel, surplus: bool) -> NewStep:
        touches = sorted(plan.touches.values(), key=lambda touch: (is_internal(touch.path), str(touch.path)))
        paths = [self.workspace.show(self._root / touch.path, touch.folder) for touch in touches[:SHOWN_PATHS]]
        summary = without_keys(label.summary).encode(errors="backslashreplace").decode()
        return NewStep(time.time(), label.conversation, label.turn, summary, paths, touches, surplus)

    def _read_manifests(self, step: int) -> dict[Path, Manifest]:
        return {entry.path: entry.left for entry in self._store.index.record(step).entries}

    def _is_made(self, top: Path, real: Path) -> bool:
        for name, status in scan(real):
            path = relative(top / name, self._root)
            step, made = self._store.index.last_touch(path)
            manifests = self._manifests(step) if made else {}
            above = next((place for place in (path, *path.parents) if place in manifests), None)
            below = path.relative_to(above).as_posix() if above and above != path else ""
            item = above and manifests[above].get(os.fsencode(below))
            if not item or not is_unchanged(item, real / name, status):
                return False
        return DISK.exists(real)


def _is_cache(path: Path) -> bool:
    return path_rule("cache").matches(path) or is_index(str(path))


def _resolved(changes: Sequence[Change]) -> list[Change]:
    folders = functools.cache(lambda folder: Path(os.path.realpath(folder)))
    return [Put(c.path, folders(c.staged.parent) / c.staged.name) if isinstance(c, Put) else c for c in changes]


def _unusable(folder: Path, error: Exception) -> YologateError:
    return YologateError(tr("The undo store {path} cannot be used: {cause}", path=folder, cause=error))


def recover_all() -> list[YologateError]:
    """For start-up. Returns what went wrong, so that one damaged store does not keep the others from recovery."""
    problems = []
    for state in untidy_states():
        folder = store_folder(state)
        try:
            turn = read_turn_reversal(folder)
            if turn or is_interrupted(folder):
                # Only a turn's reversal needs the root: an intent has its paths in full.
                Journal(Workspace(turn.root if turn else state, state, (data_folder(),)), 0, 0).close()
            else:
                clear_stages(state)
        except YologateError as error:
            problems.append(error)
        except (OSError, msgspec.DecodeError) as error:
            problems.append(_unusable(folder, error))
    return problems
