"""Commits, stashes and objects that a change takes out of a repository."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFiles, entry_at
from yologate.text.translation import tr, tr_count
from yologate.workspace.changes import FileView
from yologate.workspace.git.refs import ReflogEntry, parse_reflog
from yologate.workspace.git.repository import STASH, Repository

# git itself forgets the reflog's unreachable commits after this long.
REFLOG_SECONDS = 30 * 24 * 3600
# Past these, work is taken to be lost.
MAX_LOST_TIPS = 50
MAX_STASHES = 3

_UNTOUCHED = b"\0"
_OBJECT_FILE = re.compile(r"[0-9a-f]{38,62}|pack-.+\.(pack|idx)")

# The content of some paths. One that does not exist is left out.
Version = Mapping[str, bytes]
# A place where a change may survive: the work tree, the index, a commit or a stash.
VersionSource = Callable[[set[str]], Version]


def contains_change(base: bytes | None, work: bytes | None, other: bytes | None) -> bool:
    """Whether `other` holds the change from `base` to `work`. None stands for no file."""
    if other in (work, base, _UNTOUCHED) or work is None or other is None:
        return other == work
    base_lines, work_lines, other_lines = (Counter(data.splitlines()) for data in (base or b"", work, other))
    if added := [line for line in work_lines - base_lines if line.strip()]:
        return all(other_lines[line] > base_lines[line] for line in added)
    removed = base_lines - work_lines
    is_akin = 2 * (work_lines & other_lines).total() >= work_lines.total()
    return bool(removed) and is_akin and all(other_lines[line] < base_lines[line] for line in removed)


def contents(repository: Repository, blobs: Mapping[str, str], paths: Iterable[str]) -> dict[str, bytes]:
    wanted = {path: blobs[path] for path in paths if blobs.get(path)}
    found = repository.blobs(set(wanted.values()))
    # A submodule's commit is not in this repository, and stands for itself.
    return {path: found.get(blob, blob.encode()) for path, blob in wanted.items()}


def files(view: FileView, top: str, paths: Iterable[str]) -> dict[str, bytes]:
    entries = {path: entry_at(view, Path(top, path)) for path in paths}
    return {path: entry.read() for path, entry in entries.items() if entry and not entry.is_folder}


def paths_without_change(base: Version, work: Version, other: Version, paths: set[str]) -> set[str]:
    return {path for path in paths if not contains_change(base.get(path), work.get(path), other.get(path))}


class HistoryLoss:
    def __init__(self, old: Repository, new: Repository, git_files: ChangedFiles, work_tree: str | None) -> None:
        self.old = old
        self.new = new
        self._git_files = git_files
        self._work_tree = work_tree

    @cached_property
    def reflog_entries(self) -> list[ReflogEntry]:
        """What HEAD did in this change."""
        before, after = self.old.log_text("HEAD"), self.new.log_text("HEAD")
        return parse_reflog(after[len(before) :]) if after.startswith(before) else []

    @cached_property
    def merged(self) -> bool:
        """Whether `git merge --squash` or `--no-commit` may have run, of which the reflog says nothing."""
        is_pending = self.new.has("MERGE_HEAD") or self.new.has("SQUASH_MSG")
        only_commits = all(logged.message.startswith("commit") for logged in self.reflog_entries)
        return is_pending or (bool(self.reflog_entries) and only_commits and self.new.ref("ORIG_HEAD") == self.old.head)

    @cached_property
    def _changed_refs(self) -> set[str]:
        common = str(self.new.common) + os.sep
        paths = self._git_files.old.keys() | self._git_files.new.keys()
        names = {path.removeprefix(common).replace(os.sep, "/") for path in paths}
        if "packed-refs" in names or any(name.startswith("reftable/") for name in names):
            return self.old.ref_names() | self.new.ref_names()
        return {name for name in names if re.fullmatch(r"refs/.+|worktrees/[^/]+/HEAD", name)} | {"HEAD"}

    @cached_property
    def moved_refs(self) -> dict[str, tuple[str | None, str | None]]:
        values = {name: (self.old.ref(name), self.new.ref(name)) for name in sorted(self._changed_refs, reverse=True)}
        return {name: (old, new) for name, (old, new) in values.items() if old != new}

    @cached_property
    def _new_tips(self) -> list[str]:
        return [new for name, (_, new) in self.moved_refs.items() if new and name != STASH]

    @cached_property
    def new_stashes(self) -> list[str]:
        return [commit for commit in self.new.stashes if commit not in self.old.stashes]

    def _dropped_tips(self) -> dict[str, str]:
        """Each commit that has lost a name, with that name. A remote's refs are only copies."""
        tips = dict.fromkeys(set(self.old.stashes) - set(self.new.stashes), STASH)
        for name, (old, _) in self.moved_refs.items():
            if old and not name.startswith((STASH, "refs/remotes/", "refs/prefetch/", "refs/rewritten/")):
                tips.setdefault(old, name)
        if not self.new.log_text("HEAD").startswith(self.old.log_text("HEAD")):
            recent = (logged for logged in self.old.log("HEAD") if logged.time > time.time() - REFLOG_SECONDS)
            for commit in self.old.existing({logged.new for logged in recent} - {s.new for s in self.new.log("HEAD")}):
                tips.setdefault(commit, "logs/HEAD")
        return tips

    def _commits(self, tips: Iterable[str], but: Iterable[str]) -> dict[str, tuple[list[str], str]]:
        """Newest first, each with its parents and with what a rebase keeps of it: author, date and subject."""
        lines = [*tips, *(f"^{commit}" for commit in but)]
        listed = self.new.git("rev-list", "--stdin", "--ignore-missing", "--format=%P%x00%ae %at %s", lines=lines)
        found = re.findall(r"(?m)^commit (\w+)\n(.*)\0(.*)$", listed.decode(errors="replace"))
        return {commit: (parents.split(), identity) for commit, parents, identity in found}

    def losses(self) -> Iterator[tuple[Path, str]]:
        """Where in the git folder something is lost, and a sentence that says what."""
        if self.old.has("HEAD") and not self.new.is_valid():
            yield self.old.folder, tr("git can no longer read this repository.")
            return
        if self._destroys_objects():
            yield self.old.common / "objects", tr("Files that git's history is stored in are destroyed.")
            return
        tips = self._dropped_tips()
        if not tips or not self._commits(tips, self._new_tips):
            return
        for count, (tip, name) in enumerate(tips.items()):
            # A stash holds on to the commits below it, but nobody would look for them there.
            lost = self._commits([tip], self.new.tips + (self.new.stashes if name in (STASH, "logs/HEAD") else []))
            if lost and (count >= MAX_LOST_TIPS or not self._survives(lost, name)):
                yield (self.old.common / name), _describe(name, lost)

    def _destroys_objects(self) -> bool:
        objects = self.old.common / "objects"
        inside = (entry for entry in self._git_files.old.values() if entry.path.startswith(str(objects) + os.sep))
        stored = [entry for entry in inside if self._git_files.alters(entry.path)]
        for old in stored:
            new = self._git_files.new.get(old.path)
            if new and _OBJECT_FILE.fullmatch(old.name) and not old.same_content(new):
                return True
        if not any(_OBJECT_FILE.fullmatch(entry.name) or entry.name == "alternates" for entry in stored):
            return False
        # Packing removes object files too, so ask whether everything with a name can still be read.
        return not self.new.is_complete()

    def _survives(self, lost: dict[str, tuple[list[str], str]], name: str) -> bool:
        if name == "logs/HEAD":
            return False
        tip = next(iter(lost))
        if name == STASH:
            base, _, *untracked = lost[tip][0] or [tip, tip]
            return self._is_kept(base, tip) and all(self._is_kept(None, commit) for commit in untracked)
        amended = {logged.old for logged in self.reflog_entries if logged.message.startswith("commit (amend)")}
        if lost.keys() <= amended and name != "HEAD":
            return True
        rebased = any(re.match(r"(rebase|pull)\b.*\(finish\)", logged.message) for logged in self.reflog_entries)
        if rebased and self.new.head:
            rewritten = Counter(identity for _, identity in self._commits([self.new.head], [tip]).values())
            if Counter(identity for parents, identity in lost.values() if len(parents) < 2) <= rewritten:
                return True
        bases = [parent for parents, _ in lost.values() for parent in parents if parent not in lost]
        successor = self.new.ref(name)
        # With no base, or none in common, a whole history goes, of which the files are only the last page.
        if not bases or (successor and not all(parents for parents, _ in self._commits(bases, [successor]).values())):
            return False
        return self._is_kept(bases[0], tip, committed=successor is None)

    def is_named(self, commit: str) -> bool:
        return commit.strip("0") != "" and not self._commits([commit], self.new.tips)

    def _is_kept(self, base: str | None, tip: str, committed: bool = False) -> bool:
        paths = self.new.changed_paths(base, tip) if base else set(self.new.tree(tip))
        before, after = (contents(self.new, self.new.tree(commit, paths), paths) for commit in (base, tip))
        return not self.paths_losing_change(before, after, paths, committed)

    def paths_losing_change(self, base: Version, work: Version, paths: set[str], committed: bool = False) -> set[str]:
        """The paths whose change from `base` to `work` is nowhere, or in no commit, afterwards."""
        for source in self._version_sources(not paths <= work.keys(), committed) if paths else ():
            paths = paths_without_change(base, work, source(paths), paths)
            if not paths:
                break
        return paths

    def _version_sources(self, removals: bool, committed: bool) -> Iterator[VersionSource]:
        if (top := self._work_tree) and not committed:
            yield lambda paths: files(self.new.view, top, paths)
            yield lambda paths: contents(self.new, self.new.index, paths)
        commits = [self.new.head, *self._new_tips]
        # An old branch that never had a file would pass for one that removed it.
        for commit in dict.fromkeys(filter(None, [*commits, *(() if removals else self.new.branches())])):
            yield self._changes(None, commit)
        for stash in self.new.stashes[::-1][:MAX_STASHES]:
            yield self._changes(f"{stash}^1", stash)
            for part in self.new.existing([f"{stash}^2", f"{stash}^3"]).values():
                yield self._changes(f"{stash}^1", part)

    def _changes(self, base: str | None, commit: str) -> VersionSource:
        """The files of a commit, less those that it only takes over from `base`."""

        def source(paths: set[str]) -> Version:
            before, after = self.new.tree(base, paths), self.new.tree(commit, paths)
            return contents(self.new, after, paths) | {
                path: _UNTOUCHED for path in paths if base and before.get(path) == after.get(path)
            }

        return source


def _describe(name: str, lost: dict[str, tuple[list[str], str]]) -> str:
    subject = next(iter(lost.values()))[1].split(" ", 2)[-1]
    if name == STASH:
        return tr("The stash “{subject}” is discarded, and its changes are nowhere else.", subject=subject)
    return tr_count(
        len(lost),
        "{name} loses a commit that is nowhere else: “{subject}”.",
        "{name} loses {count} commits that are nowhere else, the latest being “{subject}”.",
        name=os.fsencode(name.removeprefix("refs/heads/")).decode(errors="replace"),
        subject=subject,
    )
