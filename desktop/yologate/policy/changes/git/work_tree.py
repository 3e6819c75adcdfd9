"""Files of a work tree that git takes away and keeps, and uncommitted work that is thrown away."""

import contextlib
import re
from functools import cache, cached_property

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.git.history import MAX_STASHES, HistoryLoss, contents, files, paths_without_change
from yologate.workspace.git.discovery import relative_name
from yologate.workspace.git.process import GitError
from yologate.workspace.git.refs import ReflogEntry
from yologate.workspace.git.repository import Repository

# For more files than this, listing the index is quicker than searching its bytes for each.
MAX_INDEX_SEARCHES = 20

# Reflog messages of commands that put another commit's files in the work tree.
_BRINGS_FILES = re.compile(r"(checkout|merge|pull|rebase|cherry-pick|revert|reset|am)\b")
# While one of these is there, git has merged files into the work tree and not committed them.
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG", "MERGE_MSG")
_CONFLICT_MARK = re.compile(rb"(<{7}|={7}|>{7}|\|{7})( |$)")


class WorkTreeLoss:
    def __init__(
        self, history: HistoryLoss, top: str, changed: ChangedFiles, paths: list[str], index_changed: bool
    ) -> None:
        """`paths` are the files below `top` that go or get other content."""
        self._history = history
        self._top = top
        self._index_changed = index_changed
        self._old, self._new = history.old, history.new
        self._files = {relative_name(path, top): (changed.old[path], changed.new.get(path)) for path in paths}
        names = set(self._files)
        self._tree = cache(lambda commit: history.new.tree(commit, names))
        self._blob_ids = cache(lambda entry: history.new.blob_ids(entry.size, entry.blocks()))

    def _is(self, entry: ChangedFile | None, blob: str | None) -> bool:
        return blob in self._blob_ids(entry) if entry else blob is None

    def _is_as_in(self, commit: str | None, name: str, entry: ChangedFile | None) -> bool:
        return self._is(entry, self._tree(commit).get(name))

    @cached_property
    def _stashed(self) -> list[str]:
        untracked = self._new.existing([f"{stash}^3" for stash in self._history.new_stashes])
        return [*self._history.new_stashes, *untracked.values()]

    def kept_by_git(self) -> set[str]:
        """The files that git itself replaced or removed, and still has."""
        return {old.path for name, (old, new) in self._files.items() if self._is_kept(name, old, new)}

    def _is_kept(self, name: str, old: ChangedFile, new: ChangedFile | None) -> bool:
        if self._is_merging and self._undoes_merge(name, old, new):
            return True
        if not (self._stashed or self._checkouts or self._is_merging or self._history.merged or self._old.stashes):
            return self._is_left_out(name, old, new)
        is_clean = any(self._is_as_in(commit, name, old) for commit in self._starts)
        if not is_clean and not any(self._is_as_in(stash, name, old) for stash in self._stashed):
            return False
        moves = (it for it in self._checkouts[::-1] if self._tree(it.old).get(name) != self._tree(it.new).get(name))
        if (last := next(moves, None)) and self._is_as_in(last.new, name, new):
            return True
        if not is_clean:
            return self._is_as_in(self._old.head, name, new) or self._is(new, self._old.index.get(name))
        if self._is_left_out(name, old, new):
            return True
        if self._is_merging and any(map(self._new.has, _UNDER_WAY)):
            staged = self._new.index.get(name)
            # A merge says where a removal comes from. A picked commit need not.
            if staged == "" or (self._is(new, staged) and (new or not self._history.merged)):
                return True
        return any(
            self._is_as_in(tip, name, new) and not self._is_as_in(base, name, new) for base, tip in self._applied
        )

    def _is_left_out(self, name: str, old: ChangedFile, new: ChangedFile | None) -> bool:
        return not new and self._narrows and self._is(old, self._new.index.get(name))

    @cached_property
    def _narrows(self) -> bool:
        before, after = (side.view.text(side.folder / "info" / "sparse-checkout") for side in (self._old, self._new))
        return before != after

    @cached_property
    def _checkouts(self) -> list[ReflogEntry]:
        return [logged for logged in self._history.reflog_entries if _BRINGS_FILES.match(logged.message)]

    @cached_property
    def _is_merging(self) -> bool:
        old, new = self._old, self._new
        return any(new.has(name) != old.has(name) or new.ref(name) != old.ref(name) for name in _UNDER_WAY)

    @cached_property
    def _starts(self) -> list[str | None]:
        """The commits that git took files out of. One made in this very change counts only if it stays."""
        made = {logged.old for logged in self._checkouts} - {self._old.head}
        return [self._old.head, *filter(self._history.is_named, made)]

    @cached_property
    def _applied(self) -> list[tuple[str, str]]:
        """The start and end of changes that git may have applied without a word in the reflog."""
        found = [(f"{stash}^1", stash) for stash in self._old.stashes[-MAX_STASHES:]]
        if self._history.merged and (head := self._old.head):
            for tip in {*filter(None, map(self._new.ref, ("MERGE_HEAD", "FETCH_HEAD"))), *self._old.branches()}:
                with contextlib.suppress(GitError):
                    base = self._new.git("merge-base", head, tip).decode().strip()
                    if self._took_all(base, tip):
                        found.append((base, tip))
        return found

    def _took_all(self, base: str, tip: str) -> bool:
        paths = self._new.changed_paths(base, tip)
        ours, theirs = self._new.tree(self._old.head, paths), self._new.tree(tip, paths)
        return all(ours.get(path) != self._new.index.get(path) or ours.get(path) == theirs.get(path) for path in paths)

    def _undoes_merge(self, name: str, old: ChangedFile, new: ChangedFile | None) -> bool:
        """An aborted merge loses nothing while every line of the file comes from one of its sides."""
        sides = list(filter(None, map(self._old.ref, _UNDER_WAY[:4])))
        if not sides or not self._is_as_in(self._new.head, name, new):
            return False
        commits = [self._old.head, *sides, *self._new.existing([f"{side}^1" for side in sides]).values()]
        versions = [contents(self._new, self._tree(commit), [name]).get(name, b"") for commit in commits]
        known = {line for data in versions for line in data.splitlines()}
        return all(line in known or _CONFLICT_MARK.match(line) for line in old.read().splitlines())

    def is_committed(self, path: str) -> bool:
        """Or staged."""
        return self._is_staged(self._old, relative_name(path, self._top))

    def _is_staged(self, side: Repository, name: str) -> bool:
        old = self._files[name][0]
        if len(self._files) > MAX_INDEX_SEARCHES:
            return self._is(old, side.index.get(name))
        return any(map(side.index_mentions, self._blob_ids(old)))

    def discarded(self, skipped: set[str]) -> list[ChangedFile]:
        """The files with uncommitted changes that go back to a version which git had."""
        index_changed = self._index_changed
        edited = {
            name: (old, new)
            for name, (old, new) in self._files.items()
            if new and old.path not in skipped and not self._is_staged(self._new if index_changed else self._old, name)
        }
        if not edited:
            return []
        blobs = {blob for _, new in edited.values() for blob in self._blob_ids(new)}
        known = self._old.existing(blobs if len(blobs) > MAX_INDEX_SEARCHES else set(filter(self._old.may_hold, blobs)))
        lost = set()
        for name, (old, new) in edited.items():
            is_restored = new.size > 0 and not known.keys().isdisjoint(self._blob_ids(new))
            # A formatter may well take out the only thing that was not committed, a stray space.
            if is_restored and not index_changed and old.read().split() == new.read().split():
                continue
            if (is_restored or (index_changed and self._was_checked_out(name))) and self._is_dirty(name, old):
                lost.add(name)
        if not lost:
            return []
        work = {name: edited[name][0].read() for name in lost}
        lost = self._history.paths_losing_change(contents(self._new, self._tree(self._old.head), lost), work, lost)
        return [edited[name][0] for name in sorted(lost)]

    @cached_property
    def _seen_clean(self) -> set[str]:
        before, after = (side.index_times(self._files) for side in (self._old, self._new))
        return {name for name, time in after.items() if time != before.get(name)}

    def _was_checked_out(self, name: str) -> bool:
        """Whether the file was as committed at some point, whatever was done to it afterwards."""
        staged = self._new.index.get(name)
        return staged == self._tree(self._old.head).get(name) and name in self._seen_clean

    def _is_dirty(self, name: str, old: ChangedFile) -> bool:
        committed = self._tree(self._old.head).get(name)
        return not self._is(old, committed) and (committed is not None or name in self._old.index)


def lost_from_index(history: HistoryLoss, top: str, left: dict[str, str], entered: dict[str, str]) -> list[str]:
    """The paths whose changes were only in the index, and are nowhere afterwards."""
    old, new = history.old, history.new
    committed = new.tree(old.head, left)
    # Staging a newer version over an older one is ordinary.
    staged = {
        name
        for name, blob in left.items()
        if blob not in ("", committed.get(name), entered.get(name)) and entered.get(name) in (None, committed.get(name))
    }
    base, work = contents(new, committed, staged), contents(new, left, staged)
    # What was in the work tree as well is judged there.
    only_staged = paths_without_change(base, work, files(old.view, top, staged), staged)
    return sorted(history.paths_losing_change(base, work, only_staged))
