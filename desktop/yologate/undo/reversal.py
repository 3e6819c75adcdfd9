"""Undo and redo, by one mechanism: each reverses a step's UndoRecord, and stores the record that reverses that."""

import contextlib
import os
import sqlite3
from collections import Counter
from pathlib import Path

import msgspec

from yologate.platform.file_system import flush, folder_identity
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.text.translation import tr
from yologate.undo.commit_plan import CommitPlan
from yologate.undo.files import DISK
from yologate.undo.formats import RecordEntry, StepOutcome, StepReversal, TurnReversal, decode, encode
from yologate.undo.preconditions import BusyError, refuse_open_files
from yologate.undo.reconcile import Reconciler, UnmergeableError
from yologate.undo.record_plan import relative
from yologate.undo.source_mtimes import with_new_times
from yologate.undo.store import UndoStore, show
from yologate.undo.transaction import ChangedError, unfinished
from yologate.workspace.changes import ConflictError
from yologate.workspace.git.discovery import is_internal

# Disk space that is set aside for each step of a turn, to take it back with should the disk fill up half-way.
_RESERVE_BYTES, _MAX_RESERVE_BYTES = 128 << 10, 4 << 20
_SHOWN_PATHS = 5
_FAILURES = (ConflictError, OSError, sqlite3.Error)


def read_turn_reversal(folder: Path) -> TurnReversal | None:
    file = folder / "goal"
    return decode(file.read_bytes(), TurnReversal) if file.exists() else None


def finish_turn_reversal(store: UndoStore) -> None:
    """Ends the undo or redo of a turn that was cut off between two steps."""
    if (turn := read_turn_reversal(store.folder)) and turn.identity in ("", folder_identity(store.workspace.root)):
        with contextlib.suppress(*_FAILURES):
            _reverse_turn(store, turn)


def reverse_steps(store: UndoStore, number: int | None, whole_turn: bool, undone: bool) -> list[Step]:
    step = store.index.latest(not undone) if number is None else store.step(number)
    if step is None:
        raise YologateError(tr("There is nothing to undo.") if undone else tr("There is nothing to redo."))
    unit = store.index.turn_of(step) if whole_turn else _with_other_parts(store, step)
    steps = [each.id for each in unit if each.undone != undone]
    if not steps:
        raise YologateError(
            tr("Step {step} has already been undone.", step=step.id)
            if undone
            else tr("Step {step} has not been undone.", step=step.id)
        )
    if len(steps) == 1:
        return [_reverse(store, steps[0], undone, alone=True)]
    root = store.workspace.root
    turn = TurnReversal(root, steps[::-1] if undone else steps, undone, folder_identity(root))
    draft = store.folder / "goal.new"
    try:
        draft.write_bytes(encode(turn))
        (store.folder / "reserve").write_bytes(os.urandom(min(len(steps) * _RESERVE_BYTES, _MAX_RESERVE_BYTES)))
        flush([draft])
        draft.replace(store.folder / "goal")
        return _reverse_turn(store, turn)
    finally:
        (store.folder / "reserve").unlink(missing_ok=True)


def _with_other_parts(store: UndoStore, step: Step) -> list[Step]:
    if not (call := store.index.record(step.id).part_of):
        return [step]
    return [it for it in store.index.turn_of(step) if store.index.record(it.id).part_of == call]


def _reverse_turn(store: UndoStore, turn: TurnReversal) -> list[Step]:
    """Reverses all of its steps or, if one cannot be, none."""
    try:
        steps = [_reverse(store, step, turn.undone) for step in turn.steps]
    except _FAILURES:
        (store.folder / "reserve").unlink(missing_ok=True)
        try:
            for step in reversed(turn.steps):
                _reverse(store, step, not turn.undone)
        except ConflictError as error:
            # Edits are in the way on both sides. Each step is whole, and the timeline says how it stands.
            (store.folder / "goal").unlink()
            raise YologateError(tr("Only some steps of the turn were reversed. {cause}", cause=error)) from error
        except (OSError, sqlite3.Error) as error:
            raise unfinished(error) from error
        (store.folder / "goal").unlink()
        raise
    (store.folder / "goal").unlink()
    return steps


def _last_step(store: UndoStore, path: Path) -> int:
    return store.index.last_touch(relative(path, store.workspace.root))[0]


def _reverse(store: UndoStore, number: int, undone: bool, alone: bool = False) -> Step:
    if (step := store.step(number)).undone == undone:
        return step
    root, record = store.workspace.root, store.index.record(number)
    try:
        with store.transaction() as transaction:
            # A step that closed a folder must not thereby lock undo out of it.
            transaction.open_folders(root / change.path for change in record.modes)
            reconciler = Reconciler(record, transaction, lambda path: _last_step(store, path) > number)
            reconciler.reverse()
            if alone and reconciler.kept and not reconciler.changes:
                raise ChangedError(reconciler.kept[0])
            refuse_open_files(reconciler.changes, removed_too=True)
            changes = with_new_times(reconciler.changes, record, number, store.index, transaction)
            commit = CommitPlan(changes, transaction).make()
            commit.record.part_of = record.part_of
            data, intent = encode(commit.record), transaction.intent
            gathered = {gather.path for gather in intent.gathers}
            held = (transaction.held / name for name in record.held_names())
            intent.garbage = [path for path in held if path not in gathered]
            intent.outcome = StepOutcome(
                data, commit.size + len(data), reversal=StepReversal(number, undone, reconciler.exact)
            )
            transaction.run()
    except ChangedError as error:
        raise ConflictError(_conflict_message(store, error, number)) from None
    kept = [store.workspace.show(path) for path in reconciler.kept]
    taken = [entry for entry in commit.record.entries if entry.held and undone]
    displaced, linked = _shown(store, taken), _shown(store, _linked_elsewhere(transaction.held, taken))
    return msgspec.structs.replace(step, undone=undone, kept=kept, displaced=displaced, linked=linked)


def _linked_elsewhere(folder: Path, held: list[RecordEntry]) -> list[RecordEntry]:
    """Replaced or removed files that have more names than the store now holds."""
    found = [(entry, status) for entry in held if entry.copy and (status := DISK.lstat(folder / entry.held))]
    names = Counter(status.st_ino for _, status in found)
    return [entry for entry, status in found if status.st_nlink > names[status.st_ino]]


def _shown(store: UndoStore, entries: list[RecordEntry]) -> list[str]:
    paths = [store.workspace.root / entry.path for entry in entries]
    shown = [store.workspace.show(path) for path in paths if not is_internal(path)]
    return shown if len(shown) <= _SHOWN_PATHS else [*shown[:_SHOWN_PATHS], "…"]


def _conflict_message(store: UndoStore, error: ChangedError, step: int) -> str:
    path = show(store.workspace, error.path)
    if isinstance(error, BusyError):
        return tr("Another program has {path} open for writing, so nothing was changed.", path=path)
    if (later := _last_step(store, error.path)) > step:
        return tr("Step {later} has also changed {path}. Undo that step first.", later=later, path=path)
    if isinstance(error, UnmergeableError):
        return tr(
            "{path} has changed since step {step}, so nothing was changed. Its other version is kept at {held}.",
            path=path,
            step=step,
            held=show(store.workspace, error.original),
        )
    return tr("{path} has changed since step {step}, so nothing was changed.", path=path, step=step)
