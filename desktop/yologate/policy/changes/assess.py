"""From a change set to its effects. It reads through the set's views, and changes nothing."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from yologate.policy.changes import sensitive_paths
from yologate.policy.changes.changed_files import ChangedFiles, lineage, node_at
from yologate.policy.changes.content_origins import ContentOrigins
from yologate.policy.changes.databases import report_databases
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.files import FileEffects, report_moves
from yologate.policy.changes.git.config import report_settings
from yologate.policy.changes.git.git_process import GitError, GitProcess
from yologate.policy.changes.git.ignores import Ignores
from yologate.policy.changes.git.review import GitReview
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.moves import folder_moves, pair_moves
from yologate.policy.changes.regenerable import Regenerable
from yologate.policy.changes.secret_copies import report_leaks
from yologate.protocol.effects import Effect
from yologate.text.translation import tr
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.workspace import Workspace

__all__ = ["Assessment", "ChangeHints", "assess", "content_digest"]


@dataclass(frozen=True)
class Assessment:
    effects: list[Effect]
    # What to remember for `Intent.is_authored` once the changes have landed.
    authored: set[str]


def content_digest(view: FileView, path: Path) -> str:
    """The same for the same bytes at any path, and "" where there is no file."""
    node = node_at(view, path)
    return node.digest if node and node.is_file else ""


def assess(changes: ChangeSet, workspace: Workspace, intent: ChangeHints) -> Assessment:
    report = EffectList(changes, workspace)
    authored: set[str] = set()
    sensitive_paths.report_places(report)
    try:
        with contextlib.closing(GitProcess(workspace)) as plumbing:
            authored = _judge(report, intent, plumbing) if changes.changes else set()
    except (OSError, GitError) as error:
        report.add_doubt(tr("What this would lose could not be checked: {error}", error=error))
    return Assessment(report.effects, authored)


def _judge(report: EffectList, intent: ChangeHints, plumbing: GitProcess) -> set[str]:
    changes, workspace = report.changes, report.workspace
    survey = ChangedFiles.of(changes)
    empty_folders = _empty_folders(survey)
    regenerable = Regenerable(report, Ignores(changes.before, workspace, plumbing), intent)
    report_leaks(report, survey, intent, [new for new in survey.new.values() if not regenerable.is_dependency(new)])
    sensitive_paths.report_contents(report, survey)
    report_settings(report, survey, plumbing)

    regenerable.take_caches(survey)
    output = regenerable.take_lost_output(survey)
    git = GitReview(report, survey, intent, plumbing)
    git.run()
    git.take_kept()
    moves = pair_moves(survey)
    folders = folder_moves(survey, moves)
    own_databases = report_databases(report, survey, intent, {old.path for old in moves})
    output |= regenerable.take_new_output(survey, {new.path for new in moves.values()})
    regenerable.report(output.values())

    origins = ContentOrigins(changes.before, workspace.root, survey, intent)
    report_moves(report, survey, moves, folders)
    files = FileEffects(report, survey, moves, origins, intent)
    files.report_deletions(() if git.kept else empty_folders)
    files.report_replacements(git.discarded)
    files.report_creations()
    written = set() if git.acted else origins.authored(files.written)
    return written | git.marks | {node.digest for node in own_databases}


def _empty_folders(survey: ChangedFiles) -> set[str]:
    parents = {os.path.dirname(path) for path in survey.old}
    return survey.old_folders.keys() - {folder for parent in parents for folder in lineage(parent)}
