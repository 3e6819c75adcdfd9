"""The effects on ordinary files: what is moved, deleted, overwritten, edited and created."""

import os
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.content_loss import loses_most, text_of
from yologate.policy.changes.content_origins import ContentOrigins
from yologate.policy.changes.corruption import corrupts
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.regenerable import LOCK_FILES
from yologate.policy.changes.text_loss import HALF, line_counts, lines_lost
from yologate.protocol.effects import SCRATCH, Kind
from yologate.text.translation import tr
from yologate.workspace.trees import path_and_parents

MAX_POOLED_BYTES = 16 << 20
MAX_FOLDER_DIFFS = 10
# Even a lock file for no dependencies is longer.
SHORTEST_LOCK_FILE = 32


def _top_folder(path: str, folders: Container[str]) -> str:
    """The highest of these folders that holds the path, or else the path."""
    while (parent := os.path.dirname(path)) != path and parent in folders:
        path = parent
    return path


def report_moves(
    effects: EffectList, changed: ChangedFiles, moves: dict[ChangedFile, ChangedFile], folders: dict[str, str]
) -> None:
    for source, path in folders.items():
        effects.add("move", path, tr("The folder moves, and nothing in it is lost."), folder=True, source=source)
    for old, new in moves.items():
        if not old.same_content(new):
            effects.add("move", new.path, tr("It moves and is edited."), source=old.path, diff=effects.diff(old, new))
        elif not any(folder in folders for folder in path_and_parents(old.path)):
            effects.add("move", new.path, tr("It moves, and nothing in it is lost."), source=old.path)
    for group, tops in ((changed.old_folders, set(folders)), (changed.new_folders, set(folders.values()))):
        for path in [path for path in group if tops and not tops.isdisjoint(path_and_parents(path))]:
            del group[path]


@dataclass(eq=False)
class FileEffects:
    """Reports the changed files that the checks for git, databases and build output have left."""

    effects: EffectList
    changed: ChangedFiles
    moves: dict[ChangedFile, ChangedFile]
    origins: ContentOrigins
    is_scratch: Callable[[ChangedFile], bool]
    hints: ChangeHints

    def __post_init__(self) -> None:
        self._moved_in = set(self.moves.values())
        # Files whose new content may be the assistant's own.
        self.written: list[ChangedFile] = []

    def report_deletions(self, empty_folders: Container[str]) -> None:
        folders = {entry.path for entry in self.changed.gone_folders()}
        lost: dict[str, list[ChangedFile]] = {
            path: [] for path in folders if path in empty_folders and os.path.dirname(path) not in folders
        }
        for old in self.changed.gone():
            if old not in self.moves:
                lost.setdefault(_top_folder(old.path, folders), []).append(old)
        for path, files in sorted(lost.items()):
            if path not in folders:
                reason = tr("The link is removed.") if files[0].is_link else tr("The file is removed.")
            else:
                reason = tr("The folder is removed with these files.") if files else tr("The empty folder is removed.")
            is_scratch = all(map(self.is_scratch, files or [self.changed.old_folders[path]]))
            permission = SCRATCH if is_scratch else None
            self.effects.add("delete", path, reason, folder=path in folders, lost=files, permission=permission)

    def _report_loss(self, old: ChangedFile, new: ChangedFile, reason: str) -> None:
        # A yes to `rm` covers it, also where something else takes its place afterwards.
        kind: Kind = "delete" if self.hints.deleted_with(old.path) else "overwrite"
        permission = SCRATCH if self.is_scratch(old) else None
        self.effects.add(kind, old.path, reason, lost=[old], diff=self.effects.diff(old, new), permission=permission)

    def report_replacements(self, discarded: Container[str]) -> None:
        for old, new in self.changed.replaced():
            is_own = self.origins.is_own(old)
            if old.same_content(new):
                same_mode = old.status.st_mode == new.status.st_mode
                if new.top == new.path or not same_mode:
                    reason = tr("Its content stays the same.") if same_mode else tr("Its permissions change.")
                    self.effects.add("edit", new.path, reason)
                continue
            if old.path in discarded and old not in self.moves:
                reason = tr("Its uncommitted changes are discarded.")
                self.effects.add("overwrite", new.path, reason, lost=[old], diff=self.effects.diff(old, new))
                continue
            is_broken = not is_own and old not in self.moves and corrupts(old, new)
            is_lost = is_broken or (not is_own and self._is_lost(old, new))
            if is_lost:
                reason = (
                    tr("It can no longer be opened.") if is_broken else tr("More than half of its content is lost.")
                )
                self._report_loss(old, new, reason)
            elif new not in self._moved_in:
                reason = tr("The assistant wrote it.") if is_own else tr("Most of its content is kept.")
                self.effects.add("edit", new.path, reason, diff=self.effects.diff(old, new))
            if new not in self._moved_in and (is_own or is_lost or old in self.moves or not old.size):
                self.written.append(new)

    def _is_lost(self, old: ChangedFile, new: ChangedFile) -> bool:
        if old in self.moves or not old.is_file or self._is_lock_file(new):
            return False
        if not loses_most(old, new, whole_lines=True):
            return False
        is_foreign = new in self._moved_in or (self.hints.by_command and self.origins.is_other_files(old, new))
        # Putting another file in its place is no edit, so not even a few lines may go with it.
        may_lose = 0 if is_foreign else HALF
        return (is_foreign or loses_most(old, new)) and not self._survives_elsewhere(old, new, may_lose)

    def _is_lock_file(self, new: ChangedFile) -> bool:
        by_tool = self.hints.builds or (self.hints.by_command and not self.hints.is_explicit(new.path))
        return by_tool and new.name in LOCK_FILES and new.is_file and new.size >= SHORTEST_LOCK_FILE

    @cached_property
    def _gained_lines(self) -> Counter[str]:
        """The lines that any file gains in this change, other than by a move."""
        gained: Counter[str] = Counter()
        budget = MAX_POOLED_BYTES
        for new in self.changed.new.values():
            if new not in self._moved_in and new.size <= budget:
                budget -= new.size
                old = self.changed.old.get(new.path)
                gained += _lines(new) - (_lines(old) if old else Counter())
        return gained

    def _survives_elsewhere(self, old: ChangedFile, new: ChangedFile, may_lose: float) -> bool:
        """As when a file is split up, or a log is added to its archive and emptied."""
        lines = _lines(old)
        return bool(lines) and lines_lost(lines, _lines(new) + self._gained_lines) <= may_lose

    def report_creations(self) -> None:
        folders = self.changed.new_folders.keys() - self.changed.old_folders.keys()
        made: dict[str, list[ChangedFile]] = {path: [] for path in folders if os.path.dirname(path) not in folders}
        for new in self.changed.added():
            if new not in self._moved_in:
                made.setdefault(_top_folder(new.path, folders), []).append(new)
                self.written.append(new)
        for path, files in sorted(made.items()):
            diff = "".join(self.effects.diff(None, new) for new in files[:MAX_FOLDER_DIFFS])
            self.effects.add("create", path, tr("It is new."), folder=path in folders, diff=diff)


def _lines(entry: ChangedFile) -> Counter[str]:
    return line_counts(text_of(entry) or "")
