"""Lands changes in a workspace, all or nothing, and keeps what is needed to undo and redo them."""

import contextlib
import functools
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from yologate.host.display import one_line
from yologate.host.folders import data_folder
from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Step
from yologate.workspace.backend import ConflictError
from yologate.workspace.changes import Change, ChangeSet, Put
from yologate.workspace.journal import git
from yologate.workspace.journal.checks import BusyError, Inspection, displaced_bytes, refuse_open_files
from yologate.workspace.journal.files import DISK, flush, remove_tree, scan
from yologate.workspace.journal.formats import Goal, NewStep, Outcome, Reversal, Tree, decode, encode
from yologate.workspace.journal.limits import Budget
from yologate.workspace.journal.manifest import is_unchanged
from yologate.workspace.journal.plan import Adoption, Landing, Plan, relative
from yologate.workspace.journal.reconcile import Reconciler
from yologate.workspace.journal.summary import Summary, summarise
from yologate.workspace.journal.transaction import ChangedError, Transaction, is_cut_off, open_store, recover
from yologate.workspace.place import Workspace

__all__ = ["Journal", "Label", "Summary", "recover_all"]

SHOWN_PATHS = 8

# One for each store, however many Journals are open on it.
_locks: dict[Path, threading.RLock] = {}


@dataclass(frozen=True)
class Label:
    conversation: str
    turn: str
    summary: str
    by_command: bool = False


class Journal:
    """Opening it finishes or reverses what a crash cut off, and clears all stages: open it before staging."""

    def __init__(self, workspace: Workspace, max_bytes: int, max_age_seconds: float) -> None:
        self.workspace, self.max_bytes, self.max_age_seconds = workspace, max_bytes, max_age_seconds
        self._root = workspace.root
        self._folder = Path(os.path.realpath(workspace.state / "journal"))
        self._lock = _locks.setdefault(self._folder, threading.RLock())
        self._protected: Mapping[str, float] = {}
        self._trees = functools.lru_cache(maxsize=8)(self._read_trees)
        with self._guard(), contextlib.ExitStack() as failing:
            self._index = failing.enter_context(contextlib.closing(open_store(self._folder)))
            self._recover()
            _clear_stages(workspace.state)
            failing.pop_all()

    def close(self) -> None:
        with self._lock:
            self._index.close()

    def land(self, changes: ChangeSet, label: Label, protected: Mapping[str, float] | None = None) -> Step:
        """Raises ConflictError, with nothing changed, if someone else got there first. Uses up the staged files."""

        def plan(transaction: Transaction, stage: Callable[[], Path]) -> Plan:
            inspection = Inspection()
            inspection.expect(changes.expected)
            refuse_open_files(changes.changes, removed_too=False)
            landing = Landing(_resolved(changes.changes), transaction, self._root, stage)
            landing.make(inspection.size)
            return landing

        return self._add_step(plan, changes, label, protected, in_place=False)

    def adopt(self, changes: ChangeSet, label: Label, protected: Mapping[str, float] | None = None) -> Step:
        """Makes a step of changes that are in the workspace already, copying the originals from `changes.before`."""

        def plan(transaction: Transaction, stage: Callable[[], Path]) -> Plan:
            adoption = Adoption(changes.changes, transaction, self._root, stage)
            adoption.make(changes.before)
            return adoption

        return self._add_step(plan, changes, label, protected, in_place=True)

    def has_room(self, changes: ChangeSet, protected: Mapping[str, float]) -> bool:
        """Makes room if that can be done without dropping what these conversations did since these times."""
        with self._guard():
            self._recover()
            size, budget = displaced_bytes(changes.changes, changes.before), self._budget(protected)
            fits = budget.fits(size)
            self._drop(budget.to_drop(size if fits else None))
            return fits

    def steps(self, limit: int) -> list[Step]:
        with self._guard():
            return self._index.newest(limit)

    def undo(self, step: int | None = None, whole_turn: bool = False) -> list[Step]:
        """The steps undone, newest first. Raises ConflictError, with nothing changed, if an edit is in the way."""
        return self._turn_round(step, whole_turn, undone=True)

    def redo(self, step: int | None = None, whole_turn: bool = False) -> list[Step]:
        """As `undo`, oldest first."""
        return self._turn_round(step, whole_turn, undone=False)

    def summary(self, conversation: str, since: float) -> Summary:
        with self._guard():
            return summarise(self._index.stretch(conversation, since), self.workspace)

    def made_by_command(self, path: Path) -> bool:
        """Whether commands made it and all that is in it, and nobody else has changed any of that since."""
        with self._guard():
            return self._is_made(path, path)

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                names = [Path(os.fsdecode(name)) for name in (error.filename, error.filename2) if isinstance(name, str)]
                path = next((name for name in names if not self.workspace.is_ours(name)), self._folder)
                raise YologateError(
                    tr("Nothing was changed. {path}: {cause}", path=self._show(path), cause=error.strerror or error)
                ) from error
            except (sqlite3.Error, msgspec.DecodeError) as error:
                raise YologateError(
                    tr("The undo store {path} cannot be used: {cause}", path=self._folder, cause=error)
                ) from error

    def _show(self, path: Path) -> str:
        return one_line(self.workspace.show(path))

    def _recover(self) -> None:
        recover(self._folder, self._index)
        if goal := _read_goal(self._folder):
            with contextlib.suppress(ConflictError):
                self._pursue(goal)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[tuple[Transaction, Callable[[], Path]]]:
        """With a stage of its own, which is made when it is first asked for."""
        transaction, stage = Transaction(self._folder, self._index), functools.cache(self.workspace.new_stage)
        try:
            with transaction.all_or_nothing():
                yield transaction, stage
        finally:
            if stage.cache_info().currsize and not is_cut_off(self._folder):
                remove_tree(stage())

    def _budget(self, protected: Mapping[str, float] | None) -> Budget:
        self._protected = self._protected if protected is None else dict(protected)
        return Budget(self._index, self.max_bytes, self.max_age_seconds, self._protected)

    def _drop(self, steps: list[int]) -> None:
        if steps:
            Transaction(self._folder, self._index).drop(steps)

    def _step(self, number: int) -> Step:
        if (step := self._index.step(number)) is None:
            raise YologateError(tr("There is no step {step} in this workspace's history.", step=number))
        return step

    def _add_step(
        self,
        make_plan: Callable[[Transaction, Callable[[], Path]], Plan],
        changes: ChangeSet,
        label: Label,
        protected: Mapping[str, float] | None,
        in_place: bool,
    ) -> Step:
        with self._guard():
            self._recover()
            try:
                with self._transaction() as (transaction, stage):
                    plan = make_plan(transaction, stage)
                    for change in changes.changes if label.by_command else ():
                        if isinstance(change, Put) and (touch := plan.touches.get(change.path)):
                            original = changes.before.locate(change.path) if in_place else change.path
                            touch.made = not touch.existed or bool(original and self._is_made(change.path, original))
                    new = self._describe(plan, label, surplus=not self._budget(protected).fits(plan.size))
                    record = encode(plan.record)
                    transaction.intent.outcome = Outcome(record, plan.size + len(record), step=new)
                    step = transaction.run()
            except BusyError as error:
                text = tr("Nothing landed: another program has {path} open for writing.", path=self._show(error.path))
                raise ConflictError(text) from None
            except (ChangedError, FileExistsError) as error:
                path = error.path if isinstance(error, ChangedError) else Path(error.filename2 or error.filename)
                text = tr("Nothing landed: someone else changed {path} meanwhile.", path=self._show(path))
                raise ConflictError(text) from None
            # It has landed, so a failure to prune must not be reported as a failure to land.
            with contextlib.suppress(OSError, sqlite3.Error):
                self._drop(self._budget(protected).to_drop(None if new.surplus else 0, keep=step))
            return self._step(step)

    def _describe(self, plan: Plan, label: Label, surplus: bool) -> NewStep:
        touches = sorted(plan.touches.values(), key=lambda touch: (git.is_internal(touch.path), str(touch.path)))
        paths = [self.workspace.show(self._root / touch.path, touch.folder) for touch in touches[:SHOWN_PATHS]]
        summary = label.summary.encode(errors="backslashreplace").decode()
        return NewStep(time.time(), label.conversation, label.turn, summary, paths, touches, surplus)

    def _turn_round(self, number: int | None, whole_turn: bool, undone: bool) -> list[Step]:
        with self._guard():
            self._recover()
            step = self._index.latest(not undone) if number is None else self._step(number)
            if step is None:
                raise YologateError(tr("There is nothing to undo.") if undone else tr("There is nothing to redo."))
            steps = [each.id for each in (self._index.turn_of(step) if whole_turn else [step]) if each.undone != undone]
            if not steps:
                raise YologateError(
                    tr("Step {step} has already been undone.", step=step.id)
                    if undone
                    else tr("Step {step} has not been undone.", step=step.id)
                )
            goal = Goal(self._root, steps[::-1] if undone else steps, undone)
            if len(steps) > 1:
                (draft := self._folder / "goal.new").write_bytes(encode(goal))
                flush([draft])
                draft.replace(self._folder / "goal")
            self._pursue(goal)
            return [self._step(each) for each in goal.steps]

    def _pursue(self, goal: Goal) -> None:
        """Reverses all of its steps or, if one cannot be, none."""
        try:
            for step in goal.steps:
                self._reverse(step, goal.undone)
        except (ConflictError, OSError, sqlite3.Error):
            for step in reversed(goal.steps):
                self._reverse(step, not goal.undone)
            raise
        finally:
            (self._folder / "goal").unlink(missing_ok=True)

    def _reverse(self, step: int, undone: bool) -> None:
        if self._step(step).undone == undone:
            return
        record = self._index.record(step)
        self._trees.cache_clear()
        try:
            with self._transaction() as (transaction, stage):
                # A step that closed a folder must not thereby lock undo out of it.
                transaction.open_folders(self._root / change.path for change in record.modes)
                reconciler = Reconciler(
                    record, self._root, transaction.held, stage, lambda path: self._last_step(path) > step
                )
                reconciler.reverse()
                refuse_open_files(reconciler.changes, removed_too=True)
                landing = Landing(reconciler.changes, transaction, self._root, stage)
                landing.make(Inspection().size)
                data, intent = encode(landing.record), transaction.intent
                gathered = {gather.path for gather in intent.gathers}
                held = (transaction.held / name for name in record.held_names())
                intent.garbage = [path for path in held if path not in gathered]
                reversal = Reversal(step, undone, reconciler.exact)
                intent.outcome = Outcome(data, landing.size + len(data), reversal=reversal)
                transaction.run()
        except ChangedError as error:
            raise ConflictError(self._in_the_way(error, step)) from None

    def _last_step(self, path: Path) -> int:
        return self._index.last_touch(relative(path, self._root))[0]

    def _in_the_way(self, error: ChangedError, step: int) -> str:
        path = self._show(error.path)
        if isinstance(error, BusyError):
            return tr("Nothing was changed: another program has {path} open for writing.", path=path)
        if (later := self._last_step(error.path)) > step:
            return tr(
                "Nothing was changed: step {later} has also changed {path}. Undo that first.", later=later, path=path
            )
        return tr(
            "Nothing was changed: {path} has changed since step {step}, and that would be lost.", path=path, step=step
        )

    def _read_trees(self, step: int) -> dict[Path, Tree]:
        return {entry.path: entry.left for entry in self._index.record(step).entries}

    def _is_made(self, top: Path, real: Path) -> bool:
        for name, status in scan(real):
            path = relative(top / name, self._root)
            step, made = self._index.last_touch(path)
            trees = self._trees(step) if made else {}
            above = next((place for place in (path, *path.parents) if place in trees), None)
            item = above and trees[above].get(b"" if above == path else os.fsencode(path.relative_to(above).as_posix()))
            if not item or not is_unchanged(item, real / name, status):
                return False
        return DISK.exists(real)


def _resolved(changes: Sequence[Change]) -> list[Change]:
    folders = functools.cache(lambda folder: Path(os.path.realpath(folder)))
    return [Put(c.path, folders(c.staged.parent) / c.staged.name) if isinstance(c, Put) else c for c in changes]


def _read_goal(folder: Path) -> Goal | None:
    file = folder / "goal"
    return decode(file.read_bytes(), Goal) if file.exists() else None


def _clear_stages(state: Path) -> None:
    for stage in (state / "stages").glob("*"):
        with contextlib.suppress(OSError):
            remove_tree(stage)


def recover_all() -> list[YologateError]:
    """For start-up. Returns what went wrong, so that one damaged store does not keep the others from recovery."""
    problems = []
    for state in (data_folder() / "workspaces").glob("*"):
        folder = state / "journal"
        try:
            goal = _read_goal(folder)
            if goal or is_cut_off(folder):
                # Only a goal needs the root: an intent has its paths in full.
                Journal(Workspace(goal.root if goal else state, state, (data_folder(),)), 0, 0).close()
            else:
                _clear_stages(state)
        except YologateError as error:
            problems.append(error)
    return problems
