"""Changes in the user's ordinary folders outside the workspace, which ask once for each folder."""

import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.platform.folders import home_folder, shortened
from yologate.policy.verdict import is_other_folder
from yologate.policy.wording import MAX_TARGET, describe
from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.workspace.repository_roots import may_come_along, repository_roots
from yologate.workspace.temporary_files import temporary_folders
from yologate.workspace.user_folders import is_ordinary
from yologate.workspace.workspace import Workspace

_LOSSES = ("delete", "overwrite")
_CHANGES = ("create", "edit", "move", *_LOSSES)


def change_in(workspace: Workspace, path: Path, is_folder: bool) -> Effect:
    """For a command whose text tells where it changes something, but not what."""
    shown = workspace.show(path, is_folder)
    headline = tr("Change files in {folder}", folder=_name(shown))
    return Effect("system", shown, tr("It is outside this conversation's folders."), undoable=True, headline=headline)


def with_other_folders(effects: Sequence[Effect], workspace: Workspace, is_complete: bool = True) -> list[Effect]:
    """Adds one effect for each such folder. Where files are only lost, that question is enough, and names the folder.

    Any from `change_in` are merged into those. Without `is_complete` there may be more changes, so none are counted.
    """
    result = [effect for effect in effects if not is_other_folder(effect)]
    named = {name for effect in result if effect.kind in _CHANGES for name in (effect.target, effect.source)}
    changes = [it for it in effects if it.kind in _CHANGES or (is_other_folder(it) and it.target not in named)]
    offers: dict[Effect, str] = {}
    for folder, found in _by_folder(changes, workspace).items():
        offer = str(_project_of(folder, workspace)) if may_come_along(folder) else ""
        offers |= {effect: offer for effect in found if effect.kind in _LOSSES}
        if routine := [effect for effect in found if effect.kind not in _LOSSES]:
            # Without the slash, an answer about the home folder does not hold for every folder in it.
            whole = replace(change_in(workspace, folder, bool(offer)), folder=offer)
            headline = _counted(routine, whole.target, workspace) if is_complete else ""
            result.append(replace(whole, headline=headline or whole.headline))
    return [replace(it, folder=offers[it]) if it in offers else it for it in result] if offers else result


def _project_of(folder: Path, workspace: Workspace) -> Path:
    """A folder beside the workspace is another project, and work goes on in all of it, not only in its `lib/`."""
    beside = next((it for it in folder.parents if it.parent == workspace.root.parent), None)
    is_project = beside and beside.parent not in (home_folder(), *temporary_folders()) and not repository_roots(folder)
    return beside if beside and is_project and may_come_along(beside) and is_ordinary(workspace, beside) else folder


def _by_folder(changes: Sequence[Effect], workspace: Workspace) -> dict[Path, list[Effect]]:
    """By repository, or else by the deepest folder that holds all those below one such as ~/Documents."""
    ordinary = functools.cache(lambda path: is_ordinary(workspace, path))
    is_narrow = functools.cache(may_come_along)
    top_of = functools.cache(lambda folder: next(iter(repository_roots(folder)), None))
    groups: dict[Path, tuple[set[Path], dict[Effect, None]]] = {}
    for effect in changes:
        for name in filter(os.path.isabs, (effect.source, effect.target)):
            if workspace.contains(path := Path(name)) or path in workspace.attached or not ordinary(path):
                continue
            is_within = effect.kind in ("edit", "system") and path.is_dir()
            place = path if name.endswith("/") and (is_within or not is_narrow(path.parent)) else path.parent
            key = top_of(place) or [place, *itertools.takewhile(ordinary, place.parents)][-1]
            places, found = groups.setdefault(key, (set(), {}))
            places.add(top_of(place) or place)
            found[effect] = None
    return {Path(os.path.commonpath(list(places))): list(found) for places, found in groups.values()}


def _name(shown: str) -> str:
    return one_line(shortened(shown).rstrip("/") if os.path.isabs(shown) else shown, MAX_TARGET)


def _counted(changes: Sequence[Effect], folder: str, workspace: Workspace) -> str:
    """Empty where the number of files is not known."""
    names, kinds = {effect.target for effect in changes}, {effect.kind for effect in changes}
    if "system" in kinds or any(".git" in name.split("/") for name in names):
        return ""
    if len(names) == 1:
        return describe([replace(changes[0], source=shortened(changes[0].source))]).headline
    if any(name.endswith("/") for name in names):
        return ""
    count = f"{len(names):,}"
    if kinds == {"create"}:
        return tr("Create {count} files in {folder}", count=count, folder=_name(folder))
    if kinds != {"move"}:
        return tr("Change {count} files in {folder}", count=count, folder=_name(folder))

    def around(files: Sequence[str]) -> str:
        common = Path(os.path.commonpath([(workspace.root / name).parent for name in files]))
        return _name(f"{common.name}/" if common == workspace.root else workspace.show(common, folder=True))

    source, target = around([effect.source for effect in changes]), around(list(names))
    if source == target:
        return tr("Move {count} files within {folder}", count=count, folder=source)
    return tr("Move {count} files from {source} to {target}", count=count, source=source, target=target)
