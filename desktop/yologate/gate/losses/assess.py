"""From a change set to its effects. It reads through the set's views, and changes nothing."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from yologate.gate.losses import hazards
from yologate.gate.losses.databases import report_databases
from yologate.gate.losses.files import Files, report_moves
from yologate.gate.losses.git.ignores import Ignores
from yologate.gate.losses.git.plumbing import GitError, Plumbing
from yologate.gate.losses.git.review import GitReview
from yologate.gate.losses.git.settings import report_settings
from yologate.gate.losses.intent import Intent
from yologate.gate.losses.leaks import report_leaks
from yologate.gate.losses.moves import folder_moves, pair_moves
from yologate.gate.losses.origins import Origins
from yologate.gate.losses.regenerable import Regenerable
from yologate.gate.losses.report import Report
from yologate.gate.losses.survey import Survey, lineage, node_at
from yologate.host.language import tr
from yologate.protocol.effects import Effect
from yologate.workspace.changes import ChangeSet, View
from yologate.workspace.place import Workspace

__all__ = ["Assessment", "Intent", "assess", "content_digest"]


@dataclass(frozen=True)
class Assessment:
    effects: list[Effect]
    # What to remember for `Intent.is_authored` once the changes have landed.
    authored: set[str]


def content_digest(view: View, path: Path) -> str:
    """The same for the same bytes at any path, and "" where there is no file."""
    node = node_at(view, path)
    return node.digest if node and node.is_file else ""


def assess(changes: ChangeSet, workspace: Workspace, intent: Intent) -> Assessment:
    report = Report(changes, workspace)
    authored: set[str] = set()
    hazards.report_places(report)
    try:
        with contextlib.closing(Plumbing(workspace)) as plumbing:
            authored = _judge(report, intent, plumbing) if changes.changes else set()
    except (OSError, GitError) as error:
        report.add_doubt(tr("What this would lose could not be checked: {error}", error=error))
    return Assessment(report.effects, authored)


def _judge(report: Report, intent: Intent, plumbing: Plumbing) -> set[str]:
    changes, workspace = report.changes, report.workspace
    survey = Survey.of(changes)
    empty_folders = _empty_folders(survey)
    regenerable = Regenerable(report, Ignores(changes.before, workspace, plumbing), intent)
    report_leaks(report, survey, intent, [new for new in survey.new.values() if not regenerable.is_dependency(new)])
    hazards.report_contents(report, survey)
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

    origins = Origins(changes.before, workspace.root, survey, intent)
    report_moves(report, survey, moves, folders)
    files = Files(report, survey, moves, origins, intent)
    files.report_deletions(() if git.kept else empty_folders)
    files.report_replacements(git.discarded)
    files.report_creations()
    written = set() if git.acted else origins.authored(files.written)
    return written | git.marks | {node.digest for node in own_databases}


def _empty_folders(survey: Survey) -> set[str]:
    parents = {os.path.dirname(path) for path in survey.old}
    return survey.old_folders.keys() - {folder for parent in parents for folder in lineage(parent)}
