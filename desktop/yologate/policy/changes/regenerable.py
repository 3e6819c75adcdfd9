"""Recognises caches, installed dependencies and build output, which can be made again."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import SCRATCH, Kind
from yologate.text.translation import tr
from yologate.workspace.file_owners import FileOwners
from yologate.workspace.generated_names import (
    BUILD_FILE,
    BUILD_FOLDER,
    BUILD_FOLDERS,
    BYTE_CODE,
    DATA_FILE,
    DEPENDENCY_FOLDERS,
    RESULTS_FOLDER,
    TOOL_CACHES,
)
from yologate.workspace.git.ignores import Ignores
from yologate.workspace.sensitive_paths import is_secret


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ENVIRONMENT_PARTS = _names(
    "bin etc include lib lib64 share Include Lib Scripts pyvenv.cfg CACHEDIR.TAG .gitignore .lock"
)
LOCK_FILE = re.compile(
    r".+[.-]lock(\.(json|ya?ml|hcl))?|.+\.(lockb|lockfile)|pylock\..*toml|go(\.work)?\.sum|Package\.resolved"
    r"|npm-shrinkwrap\.json|gems\.locked"
)
# A build tool leaves one of these in the folder that it builds in, whatever that is called.
_BUILD_MARKERS = ("CACHEDIR.TAG", "CMakeCache.txt", "build.ninja")
# ELF, Mach-O and Windows programs.
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\0")


def _is_installed(entry: ChangedFile, top: str) -> bool:
    """People also keep their own work in a virtual environment's folder."""
    inside = entry.path[len(top) + 1 :].partition(os.sep)[0]
    return os.path.basename(top) in DEPENDENCY_FOLDERS or not inside or inside in ENVIRONMENT_PARTS


def _is_program(entry: ChangedFile) -> bool:
    return os.access(entry.real, os.R_OK | os.X_OK) and entry.starts_with(_PROGRAMS)


class Regenerable:
    def __init__(self, effects: EffectList, ignores: Ignores, owners: FileOwners, hints: ChangeHints) -> None:
        self._effects = effects
        self._ignores = ignores
        self._owners = owners
        self._hints = hints
        self._after = effects.changes.after
        self._roots = {str(root) for root in effects.workspace.roots}
        # For each folder: the outermost folder of caches, dependencies or output that it is in, and which of those.
        self._generated_folders: dict[str, tuple[str, str] | None] = {}

    def _generated_folder(self, folder: str) -> tuple[str, str] | None:
        if folder not in self._generated_folders:
            parent = os.path.dirname(folder)
            if folder in self._roots or parent == folder:
                return None
            outer, name = self._generated_folder(parent), os.path.basename(folder)
            if name in TOOL_CACHES and not outer:
                self._generated_folders[folder] = folder, "cache"
            elif outer and (outer[1] not in ("build", "results") or self._ignores.matches(outer[0], True)):
                self._generated_folders[folder] = outer
            else:
                category = self._category_of(folder, name) if self._effects.workspace.contains(Path(folder)) else None
                self._generated_folders[folder] = (folder, category) if category else outer
        return self._generated_folders[folder]

    def _category_of(self, folder: str, name: str) -> str | None:
        changes = self._effects.changes
        # A marker that this very change puts into an old folder proves nothing.
        view = changes.before if changes.before.exists(Path(folder)) else self._after
        if name in DEPENDENCY_FOLDERS or (
            view.is_file(Path(folder, "pyvenv.cfg")) and view.exists(Path(folder, "lib"))
        ):
            return "dependencies"
        if any(view.is_file(Path(folder, marker)) for marker in _BUILD_MARKERS):
            return "build"
        if name == RESULTS_FOLDER:
            return "results"
        return "build" if name in BUILD_FOLDERS or BUILD_FOLDER.fullmatch(name) else None

    def _generated_folder_of(self, entry: ChangedFile) -> tuple[str, str] | None:
        return self._generated_folder(entry.path if entry.is_folder else entry.path.rpartition(os.sep)[0])

    def is_cache(self, entry: ChangedFile) -> bool:
        folder, _, name = entry.path.rpartition(os.sep)
        if name in TOOL_CACHES or (entry.is_folder and name == "__pycache__"):
            return True
        if folder.endswith(os.sep + "__pycache__") and BYTE_CODE.fullmatch(name):
            return True
        return (found := self._generated_folder_of(entry)) is not None and found[1] == "cache"

    def is_dependency(self, entry: ChangedFile) -> bool:
        return (found := self._generated_folder_of(entry)) is not None and found[1] == "dependencies"

    def is_in_build_location(self, entry: ChangedFile) -> bool:
        name = entry.name
        return bool(self._generated_folder_of(entry) or BUILD_FILE.fullmatch(name) or BYTE_CODE.fullmatch(name))

    def is_output(self, old: ChangedFile) -> bool:
        return self._output_of(old, is_new=False) is not None

    def _output_of(self, entry: ChangedFile, is_new: bool) -> str | None:
        """The folder or lone file of regenerable output that this belongs to."""
        top, category = self._generated_folder_of(entry) or (entry.path, "")
        if (is_new and not category) or (not is_new and self._owners.is_users(entry.path)):
            return None
        is_known = self.is_in_build_location(entry)
        is_disposable = (
            (category == "dependencies" and _is_installed(entry, top))
            or self._ignores.matches(entry.path, entry.is_folder)
            # With no repository nothing is ignored, so both of the other signs have to agree.
            or (is_known and not self._ignores.has_repository(top) and self._is_made(entry))
        )
        if not is_disposable or is_new or (entry.is_folder and category):
            return top if is_disposable else None
        if not category and (is_secret(entry.path) or not self._effects.workspace.contains(Path(entry.path))):
            return None
        is_doubtful = not is_known or self._may_be_users(entry, category)
        if is_doubtful and not (self._is_made(entry) or _is_program(entry)):
            return None
        return top if entry.is_folder or not self._ignores.is_tracked(entry.path, top) else None

    def _may_be_users(self, entry: ChangedFile, category: str) -> bool:
        if category == "results" and DATA_FILE.fullmatch(entry.name):
            return True
        # A build copies test keys and the like into its own folder.
        return category in ("build", "results") and not self._hints.builds and is_secret(entry.path)

    def _is_made(self, entry: ChangedFile) -> bool:
        return self._hints.made_by_command(Path(entry.path))

    def take_caches(self, changed: ChangedFiles) -> None:
        """Takes out caches, unless they are what the action is aimed at."""
        if self._hints.is_direct:
            return
        caches = {entry.path for group in changed.groups for entry in group.values() if self.is_cache(entry)}
        if self._hints.explicit:
            # Tools prune their own caches, but never remove byte code or a whole cache.
            removed = (entry for entry in (*changed.gone(), *changed.gone_folders()) if entry.path in caches)
            names = {entry.name for entry in removed if not self._is_pruned(entry)}
            # Their namesakes stay too, since the folder around them may only have moved.
            caches = {path for path in caches if os.path.basename(path) not in names}
        changed.take(caches)

    def _is_pruned(self, entry: ChangedFile) -> bool:
        top, category = self._generated_folder_of(entry) or ("", "")
        return category == "cache" and self._after.exists(Path(top))

    def take_lost_output(self, changed: ChangedFiles) -> dict[str, str]:
        """Takes out the output that this action may replace or remove. Gives the top of each path taken."""
        hints = self._hints
        self._report_rebuilt(changed)
        entries = [old for old, _ in changed.replaced()]
        gone = changed.gone() + changed.gone_folders()
        if not hints.builds:
            # Any script that fills a build's folder again is a build. Data there may still be the user's.
            filled = {self._generated_folder_of(new) for new in changed.new.values() if new.size} if gone else set()
            gone = [old for old in gone if (found := self._generated_folder_of(old)) and found in filled]
        entries = [old for old in entries + gone if not hints.is_explicit(old.path)]
        if not hints.builds:
            entries = [old for old in entries if not self._loses_data(old, changed.new.get(old.path))]
        return self._take(changed, entries, is_new=False)

    def _loses_data(self, old: ChangedFile, new: ChangedFile | None) -> bool:
        is_cut = not new or 2 * new.size < old.size
        return is_cut and bool(DATA_FILE.fullmatch(old.name)) and not (self.is_dependency(old) or self._is_made(old))

    def _report_rebuilt(self, changed: ChangedFiles) -> None:
        """In `rm -r build && make` the deletion counts, whatever is back afterwards."""
        deleted_with = self._hints.deleted_with
        lost: dict[str, list[ChangedFile]] = {top: [] for path in changed.new if (top := deleted_with(path))}
        for old in (*changed.old.values(), *changed.old_folders.values()) if lost else ():
            if (top := deleted_with(old.path)) and top in lost and self.is_output(old):
                lost[top].append(old)
                del (changed.old_folders if old.is_folder else changed.old)[old.path]
        for top, entries in sorted(lost.items()):
            if files := [entry for entry in entries if not entry.is_folder]:
                folder = files[0].path != top
                reason = tr("The folder is removed with these files.") if folder else tr("The file is removed.")
                self._effects.add("delete", top, reason, folder=folder, lost=files, permission=SCRATCH)

    def take_new_output(self, changed: ChangedFiles, moved_in: set[str]) -> dict[str, str]:
        if self._hints.explicit and not self._hints.builds:
            return {}
        entries = [entry for entry in (*changed.added(), *changed.new_folders.values()) if entry.path not in moved_in]
        return self._take(changed, entries, is_new=True)

    def _take(self, changed: ChangedFiles, entries: Iterable[ChangedFile], is_new: bool) -> dict[str, str]:
        tops = {entry.path: top for entry in entries if (top := self._output_of(entry, is_new))}
        changed.take(set(tops))
        return tops

    def report_output(self, tops: Iterable[str]) -> None:
        before = self._effects.changes.before
        reason = tr("It is output that a build or an install can make again.")
        for top in sorted(set(tops)):
            kind: Kind = "edit" if before.exists(Path(top)) else "create"
            self._effects.add(kind, top, reason, folder=before.is_folder(Path(top)) or kind == "create")
