"""Rename detection: pairs content that left one path with content that arrived at another, one to one."""

import heapq
import os
import zlib
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator
from itertools import islice

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.content_loss import lines_of, text_of
from yologate.policy.changes.text_loss import HALF, lines_lost, text_lost, words_of
from yologate.workspace.trees import path_and_parents

SLIGHT_EDIT = 0.4
FEW_LINES = 2
# A file is known by this many of its lines, and a line that more files than this have tells nothing.
SKETCH_LINES = 32
MAX_SHARERS = 8
# Each file is compared with this many likely ones. Then there are only so many guesses for all of them.
MAX_LIKELY = 3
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

    def pair_by(key: Callable[[ChangedFile], Hashable]) -> None:
        taken = set(moves.values())
        candidates: dict[Hashable, dict[ChangedFile, None]] = {}
        for new in arrived:
            if new not in taken:
                candidates.setdefault(key(new), {})[new] = None
        for old in left:
            group = {} if old in moves else candidates.get(key(old), {})
            if match := next(filter(old.same_content, group), None):
                moves[old] = match
                del group[match]

    sizes = {old.size for old in left} & {new.size for new in arrived}

    def content(entry: ChangedFile) -> Hashable:
        return entry.digest if entry.size in sizes else entry

    pair_by(lambda entry: entry.real)
    if len(moves) < len(left):
        pair_by(lambda entry: (entry.name, content(entry), entry.status.st_mtime_ns))
        pair_by(lambda entry: (entry.name, content(entry)))
        # All empty files are alike, so only its time shows that one was renamed.
        pair_by(lambda entry: (content(entry), entry.status.st_mtime_ns))
        pair_by(lambda entry: content(entry) if entry.size else entry)
    taken = set(moves.values())
    gone = [old for old in changed.gone() if old not in moves and old.is_file and old.size]
    added = [new for new in changed.added() if new not in taken and new.is_file]
    return moves | (_pair_edited(gone, added) if gone and added else {})


def _stem(entry: ChangedFile) -> str:
    return os.path.splitext(entry.name)[0]


def _sketch(entry: ChangedFile) -> list[Hashable]:
    """Its name with and without its folder's, and a choice of its lines that a small edit hardly changes."""
    lines = lines_of(entry)
    pieces = {*lines, *(words_of(text_of(entry) or "") if len(lines) <= 2 * FEW_LINES else ())}
    checksums = heapq.nsmallest(SKETCH_LINES, [zlib.crc32(piece.encode(errors="replace")) for piece in pieces])
    return [_stem(entry), (os.path.basename(os.path.dirname(entry.path)), _stem(entry)), *checksums]


def _is_edited(old: ChangedFile, new: ChangedFile) -> bool:
    if (old_text := text_of(old)) is None or (new_text := text_of(new)) is None:
        return False
    old_lines, new_lines = lines_of(old), lines_of(new)
    if lines_lost(old_lines, new_lines) <= SLIGHT_EDIT and lines_lost(new_lines, old_lines) <= HALF:
        return True
    # Two files from one template have like lines throughout.
    is_akin = _stem(old) == _stem(new) or (old_lines - new_lines).total() <= FEW_LINES
    return is_akin and text_lost(old_text, new_text) <= SLIGHT_EDIT and text_lost(new_text, old_text) <= HALF


def _pair_edited(gone: list[ChangedFile], added: list[ChangedFile]) -> dict[ChangedFile, ChangedFile]:
    sharers: dict[Hashable, list[ChangedFile]] = {}
    for new in added:
        for piece in _sketch(new):
            sharers.setdefault(piece, []).append(new)
    moves: dict[ChangedFile, ChangedFile] = {}
    free, guesses = dict.fromkeys(added), MAX_GUESSES

    def pair(old: ChangedFile, candidates: list[ChangedFile]) -> bool:
        if match := next((new for new in candidates if _is_edited(old, new)), None):
            moves[old] = match
            del free[match]
        return match is not None

    for old in gone:
        groups = (group for piece in _sketch(old) if len(group := sharers.get(piece, [])) <= MAX_SHARERS)
        votes = Counter(new for group in groups for new in group if new in free)
        pair(old, [new for new, _ in votes.most_common(MAX_LIKELY)])
    # Among files that are much alike, any will do. Only a wrong guess is counted.
    for old in (old for old in gone if old not in moves):
        for new in list(islice(free, MAX_SHARERS)):
            if guesses <= 0 or pair(old, [new]):
                break
            guesses -= 1
    return moves


def folder_moves(changed: ChangedFiles, moves: dict[ChangedFile, ChangedFile], removes: bool) -> dict[str, str]:
    """The outermost folders whose every file went to the same place in one new folder.

    Unless the command's text `removes` things, an empty folder may have been renamed and then filled.
    """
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
        if targets == {None} and not (removes or places[folder]):
            targets = {next((path for path in spare if os.path.dirname(path) == os.path.dirname(folder)), None)}
        if len(targets) == 1 and (target := targets.pop()) in spare:
            found[folder] = spare.pop(target).path
    return found


def _folders_above(path: str, among: Container[str]) -> Iterator[str]:
    while (path := os.path.dirname(path)) in among:
        yield path


def _is_same_folder(old: ChangedFile, new: ChangedFile) -> bool:
    return old.name == new.name or old.status.st_mtime_ns == new.status.st_mtime_ns
