"""The application's own line of what a turn really changed, whatever the model says of it."""

import contextlib
import os
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.policy.wording import describe, first_few
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Recap, Reply, Result
from yologate.store.store import Store
from yologate.text.translation import tr, tr_count
from yologate.tools.move_and_delete import MoveFile
from yologate.tools.shell import Shell
from yologate.undo.summary import StepsSummary

MAX_NAMED = 3
MAX_NAME = 60


def _some(names: Sequence[str]) -> str:
    return first_few(names, MAX_NAMED, MAX_NAME)


def _is_in_git(effect: Effect) -> bool:
    return ".git" in effect.target.split("/")


def _moves(effects: Sequence[Effect], root: Path) -> dict[str, str]:
    """From where each was at first to where it is now."""
    origins: dict[str, str] = {}
    for it in effects:
        if it.kind == "move":
            origins[it.target] = origins.pop(it.source, it.source)
    return {source: target for target, source in origins.items() if os.path.lexists(root / target)}


def _of_files(summary: StepsSummary, landed: Sequence[Result], root: Path) -> list[str]:
    effects = [effect for it in landed for effect in it.effects if effect.target not in it.unchanged]
    same = {path for it in landed for path in it.unchanged} - {effect.target for effect in effects}
    changed = [path for path in summary.changed if path not in same]
    moves = {source: target for source, target in _moves(effects, root).items() if source in summary.deleted}
    gone = [path for path in summary.deleted if path not in moves]
    # A result lists only its first effects, so of many moves the rest are known only by what is gone.
    if moves and all(it.tool == MoveFile.name for it in landed):
        moves, gone = moves | dict.fromkeys(gone, ""), []
    moved = [f"{source} → {target}" if target else source for source, target in moves.items()]
    created = [path for path in summary.created if path not in moves.values()]
    parts = [
        tr("Created: {paths}", paths=_some(created)) if created else "",
        tr("Changed: {paths}", paths=_some(changed)) if changed else "",
        tr("Moved: {paths}", paths=_some(moved)) if moved else "",
        tr("Deleted or moved: {paths}", paths=_some(gone)) if gone and moves else "",
        tr("Deleted: {paths}", paths=_some(gone)) if gone and not moves else "",
        tr("Git's data changed") if any(map(_is_in_git, effects)) else "",
    ]
    return list(filter(None, parts))


def _reaches_out(effect: Effect) -> bool:
    return not effect.undoable and effect.kind not in ("run", "fetch", "secret", "rule", "no_undo")


async def _recap(workspaces: OpenWorkspaces, folder: str, id: str, since: float, results: Sequence[Result]) -> Recap:
    ran = [it for it in results if it.status in ("ok", "failed")]
    parts: list[str] = []
    # Not all of a command that was refused or stopped can always be taken back.
    may_have_changed = any(
        it.tool == Shell.name and (it.parked or it.status not in ("ok", "skipped")) for it in results
    )
    if may_have_changed or any(it.effects or it.step for it in ran):
        summary = await workspaces.summary(folder, id, since)
        parts = _of_files(summary, [it for it in ran if it.step], Path(folder))
    for status in ("ok", "failed"):
        outside = [effect for it in ran if it.status == status for effect in it.effects if _reaches_out(effect)]
        if what := describe(outside).headline:
            parts.append(tr("Done: {what}", what=what) if status == "ok" else tr("Tried: {what}", what=what))
    changed = bool(parts)
    # A command that was not allowed may have run up to its question.
    may_have_run = ran or any(it.tool == Shell.name and (it.parked or it.status != "skipped") for it in results)
    parts = parts or [tr("No file was changed") if may_have_run else tr("Nothing was run or changed")]
    if held := sum(it.status in ("denied", "refused") for it in results):
        parts.append(tr_count(held, "{count} step was not allowed", "{count} steps were not allowed"))
    if parked := sum(it.parked for it in results):
        parts.append(tr_count(parked, "{count} step was parked", "{count} steps were parked"))
    if ran and ran[-1].status == "failed":
        parts.append(tr("The last step failed"))
    return Recap(" · ".join(parts), changed, conversation=id)


@contextlib.asynccontextmanager
async def recapped(store: Store, bus: EventBus, workspaces: OpenWorkspaces, conversation: str) -> AsyncIterator[None]:
    """Ends the work inside it with a Recap, also if it is stopped or fails, unless it had not said or done a thing."""
    history = store.history
    since, seq = time.time(), history.latest_seq(conversation)
    try:
        yield
    finally:
        # With its workspace or the store gone, the turn's own error says more.
        with contextlib.suppress(YologateError):
            events = history.events(conversation, None, -1, after=seq)
            results = [event for event in events if isinstance(event, Result)]
            if results or any(isinstance(event, Reply) and event.source == "model" for event in events):
                folder = store.conversations.get(conversation).workspace
                bus.tell(await _recap(workspaces, folder, conversation, since, results))
