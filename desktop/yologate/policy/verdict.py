"""The verdict on a call's effects (allow, ask or refuse), and which effects an earlier yes or no covers."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

from yologate.protocol.effects import REFUSED_KINDS, ROUTINE_KINDS, Access, Effect, Kind, Permission

Verdict = Literal["allow", "ask", "refuse"]

_LOSSES = ("delete", "overwrite")
SENDING_KINDS = ("publish", "message", "form")


def is_routine(effects: Iterable[Effect]) -> bool:
    return all(effect.kind in ROUTINE_KINDS for effect in effects)


def judge(
    effects: Sequence[Effect], yolo: bool, approved: Sequence[Effect] = (), standing: Collection[Permission] = ()
) -> Verdict:
    if any(effect.kind in REFUSED_KINDS for effect in effects):
        return "refuse"
    return "ask" if uncovered(effects, yolo, approved, standing) else "allow"


def uncovered(
    effects: Sequence[Effect], yolo: bool, approved: Sequence[Effect], standing: Collection[Permission] = ()
) -> list[Effect]:
    """Those that neither the mode, nor a standing permission in yolo, nor a yes to this call lets through."""
    by_target: dict[str, list[Effect]] = {}
    for yes in approved:
        by_target.setdefault(yes.target, []).append(yes)
    # A yes to a command or an outside tool whose changes could not be shown covers its routine ones.
    routine_allowed = yolo or any(yes.kind in ("run", "unknown", "use", "tool") for yes in approved)
    # A yes that named no files covers none: those ask again, by name.
    unnamed = {yes.kind for yes in approved if is_unnamed_loss(yes)}
    opened = [(yes.kind, Path(path)) for yes in approved for path in yes.opens.write]
    # A file that a command's text replaces can turn out to be only edited.
    rewritten = {yes.folder for yes in approved if yes.kind == "overwrite" and yes.folder}
    return [
        effect
        for effect in effects
        if not (routine_allowed and effect.kind in ROUTINE_KINDS)
        and not (yolo and effect.permission in standing)
        and not (effect.kind in unnamed and is_git_history(effect))
        and not any(_was_opened(effect, *opening) for opening in opened)
        and not (is_other_folder(effect) and effect.folder in rewritten)
        and not any(_covers(yes, effect) for target in _and_folders(effect.target) for yes in by_target.get(target, ()))
    ]


def is_unnamed_loss(effect: Effect) -> bool:
    """One read from a command's text, which does not say which files, such as `git reset --hard`."""
    return effect.kind in _LOSSES and not effect.fingerprint and effect.opens == Access()


def is_other_folder(effect: Effect) -> bool:
    """One that stands for the routine changes in an ordinary folder of the user's outside the workspace."""
    return effect.kind == "system" and effect.undoable and bool(effect.headline)


def _was_opened(effect: Effect, kind: Kind, path: Path) -> bool:
    """What a yes to writing there lets the run show. A push replaces and packs the files of its repository."""
    kinds = ("system", *_LOSSES) if kind == "publish" else ("system",)
    leads_there = effect.kind == "system" and effect.target.endswith("/") and path.is_relative_to(effect.target)
    return (
        effect.kind in kinds
        and effect.opens == Access()
        and (Path(effect.target).is_relative_to(path) or (leads_there and not effect.folder))
    )


def is_git_history(effect: Effect) -> bool:
    return not effect.files and ".git" in effect.target.split("/")


def _and_folders(target: str) -> list[str]:
    return [target, *(target[: at + 1] for at, letter in enumerate(target[:-1]) if letter == "/")]


def _covers(yes: Effect, effect: Effect) -> bool:
    if yes.kind != effect.kind:
        return False
    if effect.kind in _LOSSES:
        return set(effect.files) <= set(yes.files)
    if effect.kind in ("unknown", "tool"):
        return yes == effect
    if effect.kind in SENDING_KINDS or effect.kind in ("move", "control"):
        return _content(yes) == _content(effect)
    return yes.target == effect.target or effect.kind in ROUTINE_KINDS or all(map(is_other_folder, (yes, effect)))


def _content(effect: Effect) -> tuple[object, ...]:
    return effect.target, effect.source, effect.text, effect.fields, effect.files


def repeats(effect: Effect, denied: Effect, exactly: bool) -> bool:
    """Whether it is an effect that the user has refused, by whatever route.

    With `exactly`, for a no that came with a reason, a changed attempt is a new question.
    """
    same_family = any(effect.kind in family and denied.kind in family for family in (_LOSSES, SENDING_KINDS))
    if effect.kind != denied.kind and not same_family:
        return False
    if exactly or effect.kind in ROUTINE_KINDS:
        return effect.kind == denied.kind and (_content(effect), effect.diff) == (_content(denied), denied.diff)
    return denied.target in _and_folders(effect.target) or effect.target in _and_folders(denied.target)
