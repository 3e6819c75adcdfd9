"""Files that git brings to a version from trusted history, which is routine whatever their names."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.git.trusted_history import TrustedHistory
from yologate.policy.changes.hints import ChangeHints
from yologate.workspace.git.discovery import WorkTrees, relative_name
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.git.repository import Repository

_FILE, _PROGRAM, _LINK, _SUBMODULE = "100644", "100755", "120000", "160000"


class CommittedVersions:
    def __init__(self, effects: EffectList, changed: ChangedFiles, hints: ChangeHints, git: GitProcess) -> None:
        self._before, self._after = effects.changes.before, effects.changes.after
        self._changed, self._hints, self._git = changed, hints, git
        self._history = hints.facts and TrustedHistory(hints.facts, effects.workspace, git)
        self._old_trees, self._new_trees = WorkTrees(self._before), WorkTrees(self._after)

    def _sides(self, folder: Path) -> tuple[Repository, Repository]:
        return Repository(self._before, folder, self._git), Repository(self._after, folder, self._git)

    def note_fetches(self) -> None:
        for path in self._changed.new:
            if self._history and path.endswith(os.sep + "FETCH_HEAD"):
                with contextlib.suppress(GitError):
                    self._history.note_fetch(*self._sides(Path(path).parent), self._hints.command)

    def has_content(self, file: ChangedFile) -> bool:
        """Whether the file was just as committed, so that git holds all of it anyway."""
        if not (found := self._old_trees.around(file.path)):
            return False
        old, name = Repository(self._before, found[1], self._git), relative_name(file.path, found[0])
        return old.tree(old.head, [name]).get(name) in old.blob_ids(file.size, file.blocks())

    def among(self, paths: Iterable[str]) -> set[str]:
        """Those of these changed paths that git brought to such a version, or took away as such a commit has it."""
        by_tree: dict[tuple[str, Path], dict[str, str]] = {}
        for path in paths if self._history else ():
            found = (self._new_trees if path in self._changed.new else self._old_trees).around(path)
            if found and self._changed.alters(str(found[1] / "index")):
                by_tree.setdefault(found, {})[relative_name(path, found[0])] = path
        trusted: set[str] = set()
        for (top, folder), names in by_tree.items():
            old, new = self._sides(folder)
            with contextlib.suppress(GitError):
                arrived = {name: it for name, path in names.items() if (it := self._changed.new.get(path))}
                gone = {name: self._changed.old[path] for name, path in names.items() if name not in arrived}
                trusted.update(self._brought(top, new, arrived), self._taken(top, old, new, gone))
        return trusted

    def _ranges(self, top: str, repository: Repository) -> list[list[str]]:
        """A submodule's commit is as trusted as the commit that names it."""
        assert self._history
        ranges = self._history.ranges(repository)
        if repository.head and "modules" in repository.folder.parts and (found := self._new_trees.around(top)):
            outer, name = Repository(self._after, found[1], self._git), relative_name(top, found[0])
            if any(
                (name, _SUBMODULE, repository.head) in outer.versions(it, [name])
                for it in self._ranges(found[0], outer)
            ):
                ranges.append([repository.head])
        return ranges

    def _brought(self, top: str, new: Repository, files: dict[str, ChangedFile]) -> list[str]:
        staged = {name: it for name, it in files.items() if new.index.get(name) in new.blob_ids(it.size, it.blocks())}
        versions = {
            it for revisions in (self._ranges(top, new) if staged else ()) for it in new.versions(revisions, staged)
        }
        return [
            file.path
            for name, file in staged.items()
            if any((name, mode, new.index[name]) in versions for mode in self._modes(file))
        ]

    def _modes(self, new: ChangedFile) -> tuple[str, ...]:
        """What git may have recorded for it, if nothing has made it a program since."""
        if new.is_link:
            return (_LINK,)
        old = self._changed.old.get(new.path)
        is_new_program = new.status.st_mode & ~(old.status.st_mode if old else 0) & stat.S_IXUSR
        return (_PROGRAM,) if is_new_program else (_FILE, _PROGRAM)

    def _taken(self, top: str, old: Repository, new: Repository, files: dict[str, ChangedFile]) -> list[str]:
        committed = old.tree(old.head, files)
        clean = {name: it for name, it in files.items() if committed.get(name) in old.blob_ids(it.size, it.blocks())}
        if not clean or not self._after.exists(new.folder):
            return [file.path for file in clean.values()]
        tips = [it for revisions in self._ranges(top, new) for it in revisions if not it.startswith("^")]
        later, bases = new.commits_between(filter(None, [new.head]), tips)
        trees = [new.tree(commit, clean) for commit in (bases if later else [new.head])]
        return [
            it.path for name, it in clean.items() if name not in new.index and any(name not in tree for tree in trees)
        ]
