"""What a bash command would do, as far as its text and the files that it names can tell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from yologate.policy.changes.other_folders import with_other_folders
from yologate.policy.shell.file_changes import ShellFileChanges
from yologate.policy.shell.findings import Findings
from yologate.policy.shell.interpreter import Interpreter
from yologate.policy.shell.parser import parse
from yologate.policy.shell.scope import LIKELY_UNSET, Scope
from yologate.policy.shell.syntax import UnreadableError
from yologate.policy.verdict import is_unnamed_loss
from yologate.protocol.effects import Effect, Kind
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import Workspace

_STARTUP_VARIABLES = ("BASH_ENV", "BASH_FUNC_", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT")


@dataclass(frozen=True)
class Analysis:
    # None for a known read. One is `unknown` if any part is not understood.
    effects: list[Effect]
    # With the predicted moves, copies, removals and new files. One whose content cannot be told is empty.
    after: FileView
    # What it names and exists: any path in the workspace, and files elsewhere.
    named: list[Path]
    # A recognised build, test, format or package tool runs.
    builds: bool
    # Its own text removes or clobbers a file that it did not make, outside temporary folders.
    # Where it names them all: the paths, each with how.
    explicit: bool | Mapping[Path, Kind]
    # The words of each simple command, and again with each wrapper peeled off. What cannot be told is "…".
    commands: list[list[str]]
    # Those of the effects that are signals. A process of a background command may get one without a question.
    signals: list[Effect]
    # A yes to the effects would leave it without a host or a credential that it may need.
    lacks_access: bool


def analyse(
    command: str,
    workspace: Workspace,
    view: FileView,
    *,
    environment: Mapping[str, str],
    may_fetch: Callable[[str], bool],
    is_authored: Callable[[str], bool],
) -> Analysis:
    def follow(variables: dict[str, tuple[str, ...]]) -> ShellFileChanges:
        disk = ShellFileChanges(workspace, view, Findings(command), environment, is_authored)
        scope = Scope(environment, workspace.root, {"PWD": (workspace.root.as_posix(),), "@": (), **variables})
        _follow(command, disk, scope, may_fetch)
        return disk

    disk = follow({})
    findings = disk.findings
    # A loss that cannot be named is left to a run. But with OUT unset, `rm -r "$OUT"/*` must not even start.
    if "$" in command and any(map(is_unnamed_loss, findings.found)):
        for effect in follow({LIKELY_UNSET: ()}).findings.found:
            is_outside = not (is_unnamed_loss(effect) or workspace.contains(workspace.root / effect.target))
            if effect.kind == "tamper" or (effect.kind == "delete" and is_outside):
                findings.add(effect)
    named, after = list(findings.named), disk.prediction.finish()
    effects = with_other_folders(findings.effects(), workspace, is_complete=not (findings.doubted or disk.stale))
    signals = [effect for effect in effects if effect.kind == "system" and effect.target in findings.signalling]
    explicit = findings.explicit or disk.targets
    return Analysis(effects, after, named, findings.builds, explicit, findings.commands, signals, findings.lacks_access)


def _follow(command: str, disk: ShellFileChanges, scope: Scope, may_fetch: Callable[[str], bool]) -> None:
    findings = disk.findings
    for name in scope.environment:
        if name.startswith(_STARTUP_VARIABLES) and _redefines(name, command):
            findings.doubt(tr("{name} in the environment changes how bash behaves.", name=name))
    try:
        Interpreter(disk, may_fetch).isolated(parse(command), scope)
    except UnreadableError as error:
        findings.doubt(str(error))
    except RecursionError:
        findings.doubt(tr("It has too many steps to follow."))
    except (OSError, ValueError) as error:
        findings.doubt(tr("What it names could not be looked at: {error}", error=error))


def _redefines(variable: str, command: str) -> bool:
    """An exported function matters only to a command that names it."""
    return not variable.startswith("BASH_FUNC_") or variable.removeprefix("BASH_FUNC_").rstrip("%()") in command
