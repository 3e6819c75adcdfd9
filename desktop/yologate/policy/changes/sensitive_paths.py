"""Changes that need a yes for their path alone: Yologate's own files, the system, and files that run later."""

import os
import stat
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFiles
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.git.committed_versions import CommittedVersions
from yologate.text.translation import tr
from yologate.workspace.changes import Chmod
from yologate.workspace.sensitive_paths import path_rule
from yologate.workspace.user_folders import is_ordinary
from yologate.workspace.workspace import RULES_FILE


def _tamper_reason() -> str:
    return tr("It would change Yologate's own settings, rules, undo store or log.")


def report_locations(effects: EffectList) -> None:
    """What the changed paths show without a look inside them."""
    changes, after = effects.changes, effects.changes.after
    for path in changes.tops():
        if effects.workspace.tampers(path):
            effects.add("tamper", str(path), _tamper_reason())
        elif not effects.workspace.contains(path) and not is_ordinary(effects.workspace, path):
            folder = changes.before.is_folder(path) or after.is_folder(path)
            effects.add("system", str(path), tr("It is outside the workspace."), folder=folder)
    for change in changes.changes:
        if isinstance(change, Chmod):
            effects.add("edit", str(change.path), tr("Its permissions change."), folder=True)


def report_contents(effects: EffectList, changed: ChangedFiles, committed: CommittedVersions) -> None:
    rule = path_rule("runs_later")
    named = set(map(str, effects.changes.tops()))
    excepted: dict[str, bool] = {}
    run_later = []
    for path in sorted(changed.old.keys() | changed.new.keys()):
        folder, _, name = path.rpartition(os.sep)
        new = changed.new.get(path)
        if name.lower() == RULES_FILE and path not in named and changed.alters(path):
            effects.add("tamper", path, _tamper_reason())
        if new and new.is_file and new.status.st_mode & (stat.S_ISUID | stat.S_ISGID) and changed.alters(path):
            effects.add("system", path, tr("It would run with its owner's rights, whoever starts it."))
        if folder not in excepted:
            excepted[folder] = bool(rule.exceptions.search(Path(folder).as_posix()))
        if excepted[folder]:
            continue
        reached = [path, *(_behind_link(effects, path) if new and new.is_link else ())]
        if any(rule.matches(place.replace(os.sep, "/")) for place in reached) and changed.alters(path):
            run_later.append(path)
    for path in sorted(set(run_later) - committed.among(run_later)):
        diff = effects.diff(changed.old.get(path), new) if (new := changed.new.get(path)) else ""
        effects.add("system", path, tr(rule.reason), diff=diff)


def _behind_link(effects: EffectList, link: str) -> list[str]:
    """A link to a folder gives what is in it new names, as `.claude` pointing at a folder with a settings.json does."""
    after = effects.changes.after
    try:
        return [os.path.join(link, name) for name in after.names(after.resolve(Path(link)))]
    except OSError:
        return []
