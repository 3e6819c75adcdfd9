"""The effects on ordinary files: what is moved, deleted, overwritten, edited and created."""

import os
import re
from collections.abc import Callable, Container
from dataclasses import dataclass

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.content_loss import content_size, lines_of, loses_most
from yologate.policy.changes.content_origins import ContentOrigins
from yologate.policy.changes.corruption import corrupts
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.lost_parts import archive_loss, loses_secret, lost_parts
from yologate.policy.changes.regenerable import LOCK_FILE
from yologate.policy.changes.surviving_content import SurvivingContent
from yologate.policy.changes.text_loss import HALF, TINY_CHARACTERS, weight
from yologate.protocol.effects import SCRATCH, Kind
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import path_and_parents

MAX_FOLDER_DIFFS = 10
# Even a lock file for no dependencies is longer, but for these.
SHORTEST_LOCK_FILE = 32
_MAY_BE_EMPTY = ("go.sum", "go.work.sum")
_SNAPSHOT = re.compile(r".*(/(__snapshots__|__image_snapshots__|[^/]+-snapshots)/.+|\.(snap|golden|ambr))")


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
        self.surviving = SurvivingContent(self.effects.changes, self.changed, self._moved_in, self.hints.turn_sizes)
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
            loss = "" if is_own or old in self.moves else self._loss(old, new)
            if loss:
                self._report_loss(old, new, loss)
            elif new not in self._moved_in:
                reason = tr("The assistant wrote it.") if is_own else tr("Most of its content is kept.")
                self.effects.add("edit", new.path, reason, diff=self.effects.diff(old, new))
            if new not in self._moved_in and (is_own or loss or old in self.moves or not old.size):
                self.written.append(new)

    def report_edited_moves(self) -> None:
        sizes = self.hints.turn_sizes
        for old, new in self.moves.items():
            if not old.same_content(new) and not self.origins.is_own(old) and (loss := self._partial_loss(old, new)):
                self._report_loss(old, new, loss)
            if old.path in sizes:
                sizes[new.path] = max(sizes[old.path], sizes.get(new.path, 0))

    def _loss(self, old: ChangedFile, new: ChangedFile) -> str:
        """What replacing it loses, in a sentence. Empty for an edit."""
        if not old.is_file or self._is_kept_by_tool(new):
            return ""
        most = tr("More than half of its content is lost.")
        if archive := archive_loss(old, new):
            return archive[0] or (most if archive[1] > HALF else "")
        return most if not is_secret(old.path) and self._loses_most(old, new) else self._partial_loss(old, new)

    def _partial_loss(self, old: ChangedFile, new: ChangedFile) -> str:
        if is_secret(old.path):
            if loses_secret(old, lambda: self.surviving.places_for_secrets(old, new)):
                return tr("A secret's value in it is lost.")
            if self._loses_most(old, new):
                return tr("More than half of its content is lost.")
        if corrupts(old, new, self.hints.by_command):
            return tr("It can no longer be opened.")
        if self._shrinks_in_turn(old, new):
            return tr("With the earlier steps of this turn, more than half of its content is lost.")
        return lost_parts(old, new)

    def _loses_most(self, old: ChangedFile, new: ChangedFile) -> bool:
        if not loses_most(old, new, whole_lines=True):
            return False
        is_foreign = new in self._moved_in or (self.hints.by_command and self.origins.is_other_files(old, new))
        if not (is_foreign or loses_most(old, new)):
            return False
        # Putting another file in its place is no edit, so not even a few lines may go with it.
        may_lose = 0 if is_foreign else HALF * content_size(old)
        return not (lines := lines_of(old)) or not self.surviving.keeps(old, lines - lines_of(new), may_lose)

    def _shrinks_in_turn(self, old: ChangedFile, new: ChangedFile) -> bool:
        """Whether this step takes it below half of what the turn found, or after a yes to that, below a quarter."""
        was, size = content_size(old), content_size(new)
        first = self.hints.turn_sizes.setdefault(old.path, was)
        if first <= max(was, TINY_CHARACTERS) or size >= was or _halvings(first, size) <= _halvings(first, was):
            return False
        missing = lines_of(old) - lines_of(new)
        return not missing or not self.surviving.keeps(old, missing, HALF * weight(missing))

    def _is_kept_by_tool(self, new: ChangedFile) -> bool:
        """A package manager's lock file, or a test runner's snapshot."""
        hints = self.hints
        if not new.is_file or (hints.is_explicit(new.path) and not (hints.builds and hints.explicit is True)):
            return False
        if not LOCK_FILE.fullmatch(new.name):
            return hints.builds and new.size > 0 and bool(_SNAPSHOT.fullmatch(new.path.replace(os.sep, "/")))
        is_emptied = new.size < SHORTEST_LOCK_FILE and not (hints.builds and new.name in _MAY_BE_EMPTY)
        return (hints.builds or hints.by_command) and not is_emptied

    def report_creations(self) -> None:
        folders = self.changed.new_folders.keys() - self.changed.old_folders.keys()
        made: dict[str, list[ChangedFile]] = {path: [] for path in folders if os.path.dirname(path) not in folders}
        for new in self.changed.added():
            if new not in self._moved_in:
                made.setdefault(_top_folder(new.path, folders), []).append(new)
                self.written.append(new)
                self.hints.turn_sizes.setdefault(new.path, 0)
        for path, files in sorted(made.items()):
            diff = "".join(self.effects.diff(None, new) for new in files[:MAX_FOLDER_DIFFS])
            self.effects.add("create", path, tr("It is new."), folder=path in folders, diff=diff)


def _halvings(first: int, size: int) -> int:
    """How often `first` has to be halved to be no more than `size`, less one."""
    return max(((first - 1) // max(size, 1)).bit_length() - 1, 0)
