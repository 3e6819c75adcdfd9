"""Judges each repository that a change set touches, inside its git folder and in its work tree."""

import os
import re
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.git.history import HistoryLoss
from yologate.policy.changes.git.work_tree import WorkTreeLoss, lost_from_index
from yologate.policy.changes.hints import ChangeHints
from yologate.text.translation import tr
from yologate.workspace.git.discovery import WorkTrees, relative_name
from yologate.workspace.git.index import staged_content
from yologate.workspace.git.process import GitProcess, NoGitError
from yologate.workspace.git.repository import Repository
from yologate.workspace.sensitive_paths import is_secret

# Marks a content whose every uncommitted change is the assistant's, which it may therefore take back.
EDITED = "edited:"

_GIT = os.sep + ".git"
# What users write themselves, and what git cannot make again. These are judged as the files they are.
_ORDINARY = re.compile(r"hooks(/.*)?|info/(exclude|attributes)|lfs/objects/.*")
# Changes to these alone are what a read such as `git status` leaves behind.
_BOOKKEEPING = re.compile(r"index|index\.lock|sharedindex\..*|fsmonitor.*|lfs/(tmp|cache)(/.*)?")


class GitReview:
    def __init__(self, effects: EffectList, changed: ChangedFiles, hints: ChangeHints, git: GitProcess) -> None:
        self._effects = effects
        self._changed = changed
        self._hints = hints
        self._git = git
        self._before, self._after = effects.changes.before, effects.changes.after
        self._owners: dict[str, Path | None] = {}
        # Whether git did more than look, so that new files may be out of its history.
        self.acted = False
        # Files that git replaced or removed, and still has.
        self.kept: set[str] = set()
        # Files whose uncommitted changes are thrown away.
        self.discarded: set[str] = set()
        self.marks: set[str] = set()

    def run(self) -> None:
        git_folders = self._take_git_folders()
        work_trees = WorkTrees(self._before)
        tops: dict[Path, str] = {folder: str(folder.parent) for folder in git_folders if folder.name == ".git"}
        files: dict[Path, list[str]] = {}
        for path, old in self._changed.old.items():
            new = self._changed.new.get(path)
            if _GIT + os.sep not in path and not (new and old.same_content(new)) and (found := work_trees.around(path)):
                tops[found[1]] = found[0]
                files.setdefault(found[1], []).append(path)
        for folder in sorted(git_folders.keys() | files.keys()):
            # A linked work tree's git folder lies in the main one.
            owner = folder.parent.parent if folder.parent.name == "worktrees" else folder
            if self._after.exists(folder):
                self._review(folder, git_folders.get(owner, ChangedFiles()), tops.get(folder), files.get(folder, []))
            elif owner in git_folders and not self._hints.explicit:
                self._review_removed_work_tree(folder, tops[folder], files[folder])

    def _review_removed_work_tree(self, folder: Path, top: str, paths: list[str]) -> None:
        """Its committed files stay in the main repository, where the loss of their commit would be reported."""
        old = Repository(self._before, folder, self._git)
        committed = old.tree(old.head)
        for path in paths:
            name, file = relative_name(path, top), self._changed.old[path]
            is_kept = name == ".git" or committed.get(name) in old.blob_ids(file.size, file.blocks())
            if is_kept and path not in self._changed.new:
                self.kept.add(path)

    def _owner(self, folder: str) -> Path | None:
        """The git folder that this is in, if it is there both before and after. A submodule has its own."""
        if folder not in self._owners:
            path = Path(folder)
            is_own = self._before.is_file(path / "HEAD") and self._before.is_folder(path / "objects")
            if is_own:
                self._owners[folder] = path if self._after.is_folder(path) else None
            else:
                self._owners[folder] = self._owner(str(path.parent)) if _GIT + os.sep in folder else None
        return self._owners[folder]

    def _take_git_folders(self) -> dict[Path, ChangedFiles]:
        paths: dict[Path, set[str]] = {}
        for path in self._changed.paths():
            if _GIT + os.sep in path + os.sep:
                self.acted = self.acted or path in self._changed.new_folders
                owner = self._owner(path if path in self._changed.old_folders else os.path.dirname(path))
                if owner and not _ORDINARY.fullmatch(relative_name(path, str(owner))):
                    paths.setdefault(owner, set()).add(path)
        git_folders = {owner: self._changed.take(git_files) for owner, git_files in paths.items()}
        for git_files in git_folders.values() if self._hints.is_direct else ():
            # What is removed by name is a deletion, even where git can do without it.
            self._changed.old |= {entry.path: entry for entry in git_files.gone()}
            self._changed.old_folders |= {entry.path: entry for entry in git_files.gone_folders()}
        return git_folders

    def _review(self, folder: Path, git_files: ChangedFiles, top: str | None, paths: list[str]) -> None:
        old, new = (Repository(view, folder, self._git) for view in (self._before, self._after))
        history = HistoryLoss(old, new, git_files, top)
        index_changed = git_files.alters(str(folder / "index"))
        try:
            self._review_history(history, git_files, top)
            if top and paths:
                tree = WorkTreeLoss(history, top, self._changed, paths, index_changed)
                self._review_files(tree, paths, git_ran=bool(git_files.paths()))
        except NoGitError:
            # Without git there is no uncommitted work to tell apart, and the files are still judged by content.
            if git_files.paths():
                raise

    def _review_history(self, history: HistoryLoss, git_files: ChangedFiles, top: str | None) -> None:
        old, new = history.old, history.new
        altered = [path for path in git_files.old.keys() | git_files.new.keys() if git_files.alters(path)]
        index_changed = git_files.alters(str(old.folder / "index")) and _staged_entries(old) != _staged_entries(new)
        is_staging = index_changed and old.index_listing != new.index_listing
        is_marking = index_changed and not is_staging and old.index_marks() != new.index_marks()
        is_bookkeeping = all(_BOOKKEEPING.fullmatch(relative_name(path, str(old.folder))) for path in altered)
        if is_bookkeeping and not (is_staging or is_marking) and not (altered and self._hints.is_direct):
            return
        self.acted = True
        losses = list(history.losses())
        for path, reason in losses:
            self._effects.add("delete", str(path), reason, folder=self._before.is_folder(path))
        if not losses:
            reason = tr("git records the change, and keeps its history.")
            self._effects.add("edit", str(old.folder), reason, folder=True)
        if is_staging and top and new.is_valid():
            left, entered = old.index_differences(new)
            for name in lost_from_index(history, top, left, entered):
                reason = tr("Changes that were staged and never committed are discarded.")
                self._effects.add("overwrite", os.path.join(top, name), reason)
            secrets = sorted(filter(is_secret, entered.keys() - left.keys()))
            for name in secrets:
                if self._before.is_file(Path(top, name)) and old.tree(old.head, secrets).get(name) != entered[name]:
                    reason = tr("Its credentials would be copied into git.")
                    self._effects.add("secret", os.path.join(top, name), reason)

    def _review_files(self, tree: WorkTreeLoss, paths: list[str], git_ran: bool) -> None:
        if git_ran:
            self.kept |= tree.kept_by_git()
        own = {path for path in paths if self._is_own(self._changed.old[path], git_ran)}
        self.discarded |= {entry.path for entry in tree.discarded(self.kept | own)}
        for path in paths if not git_ran else ():
            if (new := self._changed.new.get(path)) and (path in own or tree.is_committed(path)):
                self.marks.add(EDITED + new.digest)

    def _is_own(self, entry: ChangedFile, git_ran: bool) -> bool:
        return not git_ran and any(self._hints.is_authored(mark + entry.digest) for mark in ("", EDITED))

    def take_kept(self) -> None:
        """Reports the files that git keeps, and takes them out with the folders that they leave empty."""
        reason = tr("git keeps the version that leaves the work tree.")
        for path in sorted(self.kept):
            old, new = self._changed.old[path], self._changed.new.get(path)
            self._effects.add("edit", path, reason, diff=self._effects.diff(old, new) if new else "")
        self._changed.take(self.kept)


def _staged_entries(repository: Repository) -> bytes:
    """Tells a mere refresh of the index without running git."""
    return staged_content(repository.view.read(repository.folder / "index"))
