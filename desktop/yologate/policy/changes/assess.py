"""Turns a change set into its effects. It reads through the set's views, and changes nothing."""

import contextlib
import os
from dataclasses import dataclass, field

from yologate.policy.changes import sensitive_paths
from yologate.policy.changes.changed_files import ChangedFiles
from yologate.policy.changes.content_origins import ContentOrigins
from yologate.policy.changes.databases import report_databases
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.file_effects import FileEffects, report_moves
from yologate.policy.changes.git.committed_versions import CommittedVersions
from yologate.policy.changes.git.review import GitReview
from yologate.policy.changes.git.risky_settings import report_settings
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.moves import folder_moves, pair_moves
from yologate.policy.changes.other_folders import with_other_folders
from yologate.policy.changes.ownership import Ownership
from yologate.policy.changes.regenerable import Regenerable
from yologate.policy.changes.secret_copies import report_leaks
from yologate.protocol.effects import Effect
from yologate.text.translation import tr
from yologate.workspace.changes import ChangeSet
from yologate.workspace.file_owners import USERS, FileOwners
from yologate.workspace.git.ignores import Ignores
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.trees import path_and_parents
from yologate.workspace.workspace import Workspace


@dataclass(frozen=True)
class Assessment:
    effects: list[Effect]
    # What to remember for `ChangeHints.is_authored` once the changes have landed.
    authored: set[str] = field(default_factory=set)
    # Likewise, for `FileOwners.record`.
    stamps: dict[str, str] = field(default_factory=dict)


def assess(changes: ChangeSet, workspace: Workspace, hints: ChangeHints) -> Assessment:
    effects, found = EffectList(changes, workspace), Assessment([])
    sensitive_paths.report_locations(effects)
    try:
        with contextlib.closing(GitProcess(workspace)) as git, contextlib.closing(FileOwners(workspace)) as owners:
            found = _find_effects(effects, hints, git, owners) if changes.changes else found
    except (OSError, GitError) as error:
        effects.add_unchecked(tr("What this would lose could not be checked: {error}", error=error))
    return Assessment(with_other_folders(effects.found, workspace), found.authored, found.stamps)


def _find_effects(effects: EffectList, hints: ChangeHints, git: GitProcess, owners: FileOwners) -> Assessment:
    changes, workspace = effects.changes, effects.workspace
    changed, ignores = ChangedFiles.of(changes), Ignores(changes.before, workspace, git)
    empty_folders = _empty_folders(changed)
    regenerable = Regenerable(effects, ignores, owners, hints)
    committed = CommittedVersions(effects, changed, hints, git)
    committed.note_fetches()
    searched = [new for new in changed.new.values() if not regenerable.is_dependency(new)]
    report_leaks(effects, changed, hints, searched, committed)
    sensitive_paths.report_contents(effects, changed, committed)
    report_settings(effects, changed, committed)

    regenerable.take_caches(changed)
    everything = changed.copy()
    output = regenerable.take_lost_output(changed)
    review = GitReview(effects, changed, hints, git)
    review.run()
    review.take_kept()
    moves = pair_moves(changed)
    folders = folder_moves(changed, moves, removes=bool(hints.explicit) or "mv" not in hints.command.split())
    own_databases = report_databases(effects, changed, hints, {old.path for old in moves})
    output |= regenerable.take_new_output(changed, {new.path for new in moves.values()})
    regenerable.report_output(output.values())

    origins = ContentOrigins(changes.before, workspace, changed, owners, hints)
    ownership = Ownership(effects, ignores, regenerable, origins, hints)
    report_moves(effects, changed, moves, folders)
    files = FileEffects(effects, changed, moves, origins, ownership.is_scratch, hints)
    files.report_deletions(() if review.kept else empty_folders)
    files.report_replacements(review.discarded)
    files.report_edited_moves()
    files.report_creations()
    written = set() if review.acted else origins.authored(files.written)
    written |= {entry.digest for entry in own_databases if not hints.is_shared(entry.path)}
    stamps = ownership.stamps(everything, moves, output, review.acted) | dict.fromkeys(files.surviving.heirs, USERS)
    return Assessment(effects.found, written | review.marks, stamps)


def _empty_folders(changed: ChangedFiles) -> set[str]:
    parents = {os.path.dirname(path) for path in changed.old}
    return changed.old_folders.keys() - {folder for parent in parents for folder in path_and_parents(parent)}
