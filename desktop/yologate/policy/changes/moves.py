"""Rename detection: pairs content that left one path with content that arrived at another, one to one."""

import os
from collections.abc import Callable, Container, Hashable, Iterator
from itertools import islice

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.content_loss import share_lost, text_of
from yologate.policy.changes.text_loss import HALF
from yologate.workspace.trees import path_and_parents

SLIGHT_EDIT = 0.4
FEW_LINES = 2
# Beyond this many comparisons, a file that was renamed and edited counts as deleted.
MAX_GUESSES = 200


def pair_moves(changed: ChangedFiles) -> dict[ChangedFile, ChangedFile]:
    """From each old node that moved to the new one that it became."""
    differing = {old.path for old, new in changed.replaced() if not old.same_content(new)}
    # What is gone comes first: it has no other way to survive.
    left = changed.gone() + [changed.old[path] for path in sorted(differing)]
    arrived = left and changed.added() + [changed.new[path] for path in sorted(differing)]
    if not arrived:
        return {}
    moves: dict[ChangedFile, ChangedFile] = {}

    def pair_by(key: Callable[[ChangedFile], Hashable], fits: Callable[[ChangedFile, ChangedFile], bool]) -> None:
        taken = set(moves.values())
        candidates: dict[Hashable, dict[ChangedFile, None]] = {}
        for new in arrived:
            if new not in taken:
                candidates.setdefault(key(new), {})[new] = None
        for old in left:
            group = {} if old in moves else candidates.get(key(old), {})
            if match := next((new for new in islice(group, MAX_GUESSES) if fits(old, new)), None):
                moves[old] = match
                del group[match]

    def is_edited(old: ChangedFile, new: ChangedFile) -> bool:
        if old.path in changed.new or new.path in changed.old or not old.size or (text := text_of(old)) is None:
            return False
        is_namesake = os.path.splitext(old.name)[0] == os.path.splitext(new.name)[0]
        whole_lines = not is_namesake and text.count("\n") > FEW_LINES
        return share_lost(old, new, whole_lines) <= SLIGHT_EDIT and share_lost(new, old, whole_lines) <= HALF

    sizes = {old.size for old in left} & {new.size for new in arrived}
    guesses = iter(range(MAX_GUESSES, 0, -1))
    pair_by(lambda entry: entry.real, ChangedFile.same_content)
    pair_by(lambda entry: (entry.name, entry.size, entry.status.st_mtime_ns), ChangedFile.same_content)
    pair_by(lambda entry: (entry.name, entry.size), ChangedFile.same_content)
    # All empty files are alike, so only its time shows that one was renamed.
    pair_by(lambda entry: (entry.size, entry.status.st_mtime_ns), ChangedFile.same_content)
    if len(moves) < len(left):
        pair_by(lambda entry: entry.digest if entry.size and entry.size in sizes else entry, ChangedFile.same_content)
        pair_by(lambda entry: entry.name, is_edited)
        pair_by(lambda entry: entry.is_file, lambda old, new: bool(next(guesses, 0)) and is_edited(old, new))
    return moves


def folder_moves(changed: ChangedFiles, moves: dict[ChangedFile, ChangedFile]) -> dict[str, str]:
    """The outermost folders whose every file went to the same place in one new folder."""
    if not changed.new_folders:
        return {}
    gone = changed.old_folders.keys() - changed.new_folders.keys()
    places: dict[str, set[str | None]] = {folder: set() for folder in gone}
    for old in changed.old.values():
        for folder in _folders_above(old.path, gone):
            inside, new = old.path[len(folder) :], moves.get(old)
            places[folder].add(new.path.removesuffix(inside) if new and new.path.endswith(inside) else None)
    filled = {folder for new in changed.new for folder in _folders_above(new, changed.new_folders)} if gone else set()
    spare = {path: entry for path, entry in changed.new_folders.items() if path not in changed.old_folders}
    found: dict[str, str] = {}
    for folder in sorted(gone):
        if any(above in found for above in path_and_parents(folder)):
            continue
        old = changed.old_folders[folder]
        targets = places[folder] or {
            next((path for path, new in spare.items() if path not in filled and _is_same_folder(old, new)), None)
        }
        if len(targets) == 1 and (target := targets.pop()) in spare:
            found[folder] = spare.pop(target).path
    return found


def _folders_above(path: str, among: Container[str]) -> Iterator[str]:
    while (path := os.path.dirname(path)) in among:
        yield path


def _is_same_folder(old: ChangedFile, new: ChangedFile) -> bool:
    return old.name == new.name or old.status.st_mtime_ns == new.status.st_mtime_ns
