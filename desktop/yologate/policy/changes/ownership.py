"""Whose each file is: what the scratch permission covers, and what to remember of a change for the next."""

import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from yologate.policy.changes.archive_members import is_archive, readable_members
from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.content_origins import ContentOrigins
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.office_text import document_markup
from yologate.policy.changes.regenerable import Regenerable
from yologate.workspace.file_owners import USERS
from yologate.workspace.generated_names import DATA_FILE
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.git.ignores import Ignores


class Ownership:
    def __init__(
        self,
        effects: EffectList,
        ignores: Ignores,
        regenerable: Regenerable,
        origins: ContentOrigins,
        hints: ChangeHints,
    ) -> None:
        self._workspace, self._ignores, self._hints = effects.workspace, ignores, hints
        self._before = effects.changes.before
        self._regenerable, self._origins = regenerable, origins

    def is_scratch(self, old: ChangedFile) -> bool:
        """Whether it can be made again, or the assistant made it and the user has not changed it."""
        if self._regenerable.is_output(old):
            return True
        return (
            (self._regenerable.is_cache(old) or self._origins.is_made(old))
            and self._workspace.contains(Path(old.path))
            and not self._ignores.is_tracked(old.path, old.path)
            and not self._may_be_last_copy(old)
        )

    def _may_be_last_copy(self, old: ChangedFile) -> bool:
        """An archive that the assistant made may hold files of the user's that are gone by now."""
        if not is_archive(old) or document_markup(old):
            return False
        members, starts = readable_members(old), (os.path.dirname(old.path), self._workspace.root)
        names = (name or os.path.splitext(old.name)[0] for name in members or ())
        return members is None or not all(any(self._before.exists(Path(it, name)) for it in starts) for name in names)

    def stamps(
        self, changed: ChangedFiles, moves: Mapping[ChangedFile, ChangedFile], output: Container[str], by_git: bool
    ) -> dict[str, str]:
        """For `FileOwners.record`. `output` has the paths that passed as build output."""
        regenerable, origins, hints = self._regenerable, self._origins, self._hints
        sources = {new: old for old, new in moves.items()}
        stamps: dict[str, str] = {}
        written: list[ChangedFile] = []
        for new in self._ordinary(changed.new.values()):
            old = sources.get(new) or changed.old.get(new.path)
            old = None if old in moves and new not in sources else old
            is_placed = regenerable.is_in_build_location(new)
            if new in sources and old and not (origins.is_made(old) or regenerable.is_output(old)):
                stamps |= {new.path: USERS} if is_placed or origins.is_marked_users(old) else {}
            elif is_placed and new not in sources and origins.is_copy_of_named(new):
                stamps[new.path] = USERS
            elif new.path in output or (is_placed and hints.builds and not old):
                stamps |= {} if regenerable.is_dependency(new) else {new.path: new.time_stamp}
            elif new in sources and old and old.same_content(new):
                stamps[new.path] = new.time_stamp
            elif not by_git and (not old or origins.is_made(old)) and not self._may_be_users(new):
                written.append(new)
        stamps |= {new.path: new.digest for new in origins.original(written)}
        folders = (new for path, new in changed.new_folders.items() if path not in changed.old_folders)
        return stamps | {new.path: new.time_stamp for new in self._ordinary(folders) if new.path not in output}

    def _ordinary(self, entries: Iterable[ChangedFile]) -> Iterable[ChangedFile]:
        return (entry for entry in entries if ".git" not in entry.path or not is_internal(Path(entry.path)))

    def _may_be_users(self, new: ChangedFile) -> bool:
        """A server saves what the user enters."""
        return self._hints.is_shared(new.path) or (self._hints.is_background and bool(DATA_FILE.fullmatch(new.name)))
