"""Which of the effects predicted from a command's text are judged before it runs, and which are left to the run."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from yologate.policy.verdict import SENDING_KINDS, is_other_folder, is_unnamed_loss
from yologate.protocol.effects import REFUSED_KINDS, ROUTINE_KINDS, Access, Effect
from yologate.sandbox.backend import Backend
from yologate.text.translation import tr
from yologate.workspace.changes import ChangeSet
from yologate.workspace.workspace import Workspace

_ASKS_BEFORE_RUNNING = (*SENDING_KINDS, "fetch", "rule", *REFUSED_KINDS)


def access_of(effects: Sequence[Effect]) -> Access:
    return functools.reduce(Access.__or__, (effect.opens for effect in effects), Access())


def reaches_outside(access: Access) -> bool:
    """Whether a run with it can do what cannot be taken back, unlike reading a secret or changing files."""
    return replace(access, read=(), write=(), load=()) != Access()


def can_run_first(predicted: Sequence[Effect], backend: Backend) -> bool:
    """What reaches outside would only be blocked, so it asks at once. So does what the user's rules name."""
    return backend.copy_on_write and not any(
        it.kind in _ASKS_BEFORE_RUNNING or it.opens != Access() for it in predicted
    )


def command_key(effect: Effect) -> str:
    """How a yes is remembered: by the command and the scripts that it runs, or the host and what is opened."""
    return json.encode([effect.kind, effect.target, effect.fingerprint, effect.opens]).decode()


def signs_in(effect: Effect) -> bool:
    """A look at a host with the user's credentials, which a yes to plain fetches from it does not cover."""
    if effect.kind == "secret":
        return bool(effect.fingerprint and effect.opens.load)
    opens = effect.opens
    is_to_registry = any(request.startswith("SIGN-IN ") for request in opens.requests)
    return effect.kind == "fetch" and bool(opens.hosts or opens.read or opens.load or is_to_registry)


def with_remembered(effects: Iterable[Effect], is_allowed: Callable[[str], bool]) -> list[Effect]:
    """A sign-in that was allowed earlier in the conversation is routine."""
    return [replace(it, kind="run") if signs_in(it) and is_allowed(command_key(it)) else it for it in effects]


def running(command: str) -> Effect:
    return Effect("run", command, tr("The files that it changes are judged when it has run."), undoable=True)


def only_reads(predicted: Sequence[Effect]) -> bool:
    return all(effect.kind in ("secret", "fetch", "rule") for effect in predicted)


def effects_before_running(
    command: str, predicted: Sequence[Effect], backend: Backend, yolo: bool, is_allowed: Callable[[str], bool]
) -> list[Effect]:
    """The effects to judge before a command runs."""
    is_contained = backend.is_sandboxed and not access_of(predicted).uncontained

    def can_wait(effect: Effect) -> bool:
        if effect.kind == "unknown":
            return effect.opens == Access() and (is_contained or is_allowed(command_key(effect)))
        # Asking afterwards can name the files.
        is_unseen = effect.kind == "overwrite" and effect.undoable and not effect.diff and effect.opens == Access()
        return is_contained and yolo and (is_unnamed_loss(effect) or (is_unseen and backend.holds_changes))

    effects = with_remembered((effect for effect in predicted if not can_wait(effect)), is_allowed)
    if not (is_contained and (backend.copy_on_write or backend.holds_changes)):
        effects = [_for_good(it, backend) if _is_elsewhere(it) else it for it in effects]
    elif yolo and all(it.kind in ROUTINE_KINDS or is_other_folder(it) for it in effects):
        # With nothing else to ask, asking afterwards can count the files.
        effects = [effect for effect in effects if not is_other_folder(effect)]
    return effects if only_reads(predicted) or any(it.kind == "run" for it in effects) else [*effects, running(command)]


def _for_good(effect: Effect, backend: Backend) -> Effect:
    """Beside a copy of the workspace, nothing else is kept."""
    opens = Access(write=(effect.folder,) if effect.folder and backend.is_sandboxed else ())
    return replace(effect, undoable=False, opens=effect.opens | opens)


def _is_elsewhere(effect: Effect) -> bool:
    return bool(effect.opens.write or effect.folder) or is_other_folder(effect)


def deletions_not_reached(predicted: Sequence[Effect], changes: ChangeSet, workspace: Workspace) -> Iterator[Effect]:
    """An explicit deletion always asks, also where this run went round it, as in `git status || rm -r data`."""
    # One with no files that undo cannot take back is by a program that is not installed.
    named = [it for it in predicted if it.kind == "delete" and it.fingerprint and (it.files or not it.undoable)]
    changed = set(changes.tops() if named else ())
    holding = {folder for path in changed for folder in path.parents}
    for effect in named:
        path = workspace.root / effect.target
        if path not in holding and changed.isdisjoint((path, *path.parents)):
            yield effect


def named_paths(effects: Sequence[Effect], workspace: Workspace) -> Iterator[Path]:
    """Those that a command's text says it changes."""
    for effect in effects:
        # The home folder only stands for the files in it, which have effects of their own.
        is_home = is_other_folder(effect) and not effect.folder
        if effect.kind in ("create", "edit", "move", "delete", "overwrite", "system") and not is_home:
            yield from (workspace.root / name for name in (effect.target, effect.source, *effect.files) if name)
