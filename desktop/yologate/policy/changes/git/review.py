"""Judges each repository that a change set touches, inside its git folder and in its work tree."""

import os
import re
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles, read_file
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.git.discovery import WorkTrees, relative_name
from yologate.policy.changes.git.git_process import GitProcess, NoGitError
from yologate.policy.changes.git.history import HistoryLoss
from yologate.policy.changes.git.repository import Repository
from yologate.policy.changes.git.work_tree import WorkTree, lost_from_index
from yologate.policy.changes.hints import ChangeHints
from yologate.text.translation import tr
from yologate.undo.git import staged_content
from yologate.workspace.sensitive_paths import is_secret

# Marks a content whose every uncommitted change is the assistant's, which it may therefore take back.
EDITED = "edited:"

_GIT = os.sep + ".git"
# What users write themselves, and what git cannot make again. These are judged as the files they are.
_ORDINARY = re.compile(r"hooks(/.*)?|info/(exclude|attributes)|lfs/objects/.*")
# Changes to these alone are what a read such as `git status` leaves behind.
_BOOKKEEPING = re.compile(r"index|index\.lock|sharedindex\..*|fsmonitor.*|lfs/(tmp|cache)(/.*)?")


class GitReview:
    def __init__(self, report: EffectList, survey: ChangedFiles, intent: ChangeHints, plumbing: GitProcess) -> None:
        self._report = report
        self._survey = survey
        self._intent = intent
        self._plumbing = plumbing
        self._before, self._after = report.changes.before, report.changes.after
        self._owners: dict[str, Path | None] = {}
        # Whether git did more than look, so that new files may be out of its history.
        self.acted = False
        # Files that git replaced or removed, and still has.
        self.kept: set[str] = set()
        # Files whose uncommitted changes are thrown away.
        self.discarded: set[str] = set()
        self.marks: set[str] = set()

    def run(self) -> None:
        insides = self._take_git_folders()
        work_trees = WorkTrees(self._before)
        tops: dict[Path, str] = {folder: str(folder.parent) for folder in insides if folder.name == ".git"}
        files: dict[Path, list[str]] = {}
        for path, old in self._survey.old.items():
            new = self._survey.new.get(path)
            if _GIT + os.sep not in path and not (new and old.same_content(new)) and (found := work_trees.around(path)):
                tops[found[1]] = found[0]
                files.setdefault(found[1], []).append(path)
        for folder in sorted(insides.keys() | files.keys()):
            # A linked work tree's git folder lies in the main one.
            owner = folder.parent.parent if folder.parent.name == "worktrees" else folder
            if self._after.exists(folder):
                self._review(folder, insides.get(owner, ChangedFiles()), tops.get(folder), files.get(folder, []))
            elif owner in insides and not self._intent.explicit:
                self._review_removed_work_tree(folder, tops[folder], files[folder])

    def _review_removed_work_tree(self, folder: Path, top: str, paths: list[str]) -> None:
        """Its committed files stay in the main repository, where the loss of their commit would be reported."""
        old = Repository(self._before, folder, self._plumbing)
        committed = old.tree(old.head)
        for path in paths:
            name = relative_name(path, top)
            is_kept = name == ".git" or committed.get(name) in old.blob_ids(self._survey.old[path])
            if is_kept and path not in self._survey.new:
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
        for path in self._survey.paths():
            if _GIT + os.sep in path + os.sep:
                self.acted = self.acted or path in self._survey.new_folders
                owner = self._owner(path if path in self._survey.old_folders else os.path.dirname(path))
                if owner and not _ORDINARY.fullmatch(relative_name(path, str(owner))):
                    paths.setdefault(owner, set()).add(path)
        insides = {owner: self._survey.take(inside) for owner, inside in paths.items()}
        for inside in insides.values() if self._intent.is_aimed else ():
            # What is removed by name is a deletion, even where git can do without it.
            self._survey.old |= {node.path: node for node in inside.gone()}
            self._survey.old_folders |= {node.path: node for node in inside.gone_folders()}
        return insides

    def _review(self, folder: Path, inside: ChangedFiles, top: str | None, paths: list[str]) -> None:
        old, new = (Repository(view, folder, self._plumbing) for view in (self._before, self._after))
        history = HistoryLoss(old, new, inside, top)
        index_changed = inside.alters(str(folder / "index"))
        try:
            self._review_inside(history, inside, top, index_changed)
            if top and paths:
                self._review_files(
                    WorkTree(history, top, self._survey, paths, index_changed), paths, bool(inside.paths())
                )
        except NoGitError:
            # Without git there is no uncommitted work to tell apart, and the files are still judged by content.
            if inside.paths():
                raise

    def _review_inside(self, history: HistoryLoss, inside: ChangedFiles, top: str | None, index_changed: bool) -> None:
        old, new = history.old, history.new
        altered = [path for path in inside.old.keys() | inside.new.keys() if inside.alters(path)]
        index_changed = index_changed and _entries(old) != _entries(new)
        is_staging = index_changed and old.index_listing != new.index_listing
        is_marking = index_changed and not is_staging and old.index_marks() != new.index_marks()
        is_bookkeeping = all(_BOOKKEEPING.fullmatch(relative_name(path, str(old.folder))) for path in altered)
        if is_bookkeeping and not (is_staging or is_marking) and not (altered and self._intent.is_aimed):
            return
        self.acted = True
        losses = list(history.losses())
        for path, reason in losses:
            self._report.add("delete", str(path), reason, folder=self._before.is_folder(path))
        if not losses:
            self._report.add("edit", str(old.folder), tr("git records the change, and keeps its history."), folder=True)
        if is_staging and top and new.is_valid():
            left, entered = old.index_differences(new)
            for name in lost_from_index(history, top, left, entered):
                reason = tr("Changes that were staged and never committed are discarded.")
                self._report.add("overwrite", os.path.join(top, name), reason)
            for name in sorted(filter(is_secret, entered.keys() - left.keys())):
                if self._before.is_file(Path(top, name)):
                    self._report.add("secret", os.path.join(top, name), tr("Its credentials would be copied into git."))

    def _review_files(self, tree: WorkTree, paths: list[str], git_ran: bool) -> None:
        if git_ran:
            self.kept |= tree.kept_by_git()
        own = {path for path in paths if self._is_own(self._survey.old[path], git_ran)}
        self.discarded |= {node.path for node in tree.discarded(self.kept | own)}
        for path in paths if not git_ran else ():
            if (new := self._survey.new.get(path)) and (path in own or tree.is_committed(path)):
                self.marks.add(EDITED + new.digest)

    def _is_own(self, node: ChangedFile, git_ran: bool) -> bool:
        return not git_ran and any(self._intent.is_authored(mark + node.digest) for mark in ("", EDITED))

    def take_kept(self) -> None:
        """Reports the files that git keeps, and takes them out with the folders that they leave empty."""
        reason = tr("git keeps the version that leaves the work tree.")
        for path in sorted(self.kept):
            new = self._survey.new.get(path)
            self._report.add("edit", path, reason, diff=self._report.diff(self._survey.old[path], new) if new else "")
        self._survey.take(self.kept)


def _entries(repository: Repository) -> bytes:
    """Tells a mere refresh of the index without running git."""
    return staged_content(read_file(repository.view, repository.folder / "index") or b"")
