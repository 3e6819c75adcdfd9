"""The files that hold the code which a command runs, so that a yes to it lapses when they change."""

import re
from pathlib import Path

from yologate.policy.shell.file_changes import ShellFileChanges
from yologate.policy.shell.file_reads import content

MAX_SCRIPTS = 40

_SCRIPT = r"\.(?:sh|bash|zsh|py|[cm]?[jt]s|pl|rb|php|lua|mk|ps1|bat|awk|sed|sql|go|java|R)"
_IS_SCRIPT = re.compile(_SCRIPT + "$")
_MENTIONED = re.compile(rf"(?<![\w./-])(?:\./[\w./-]{{1,200}}|[\w./-]{{1,200}}{_SCRIPT}\b)")


def note_scripts(disk: ShellFileChanges, folder: Path | None, names: list[str], arguments: list[str]) -> None:
    """`names` are run whatever they are called. Scripts that any of them mentions count too."""
    scripts = disk.findings.scripts
    waiting = [*names, *filter(_IS_SCRIPT.search, arguments)][:MAX_SCRIPTS]
    for name in waiting if folder else ():
        try:
            path = disk.view.resolve((folder or disk.workspace.root) / name)
            if path in scripts or len(scripts) >= MAX_SCRIPTS or not disk.view.is_file(path):
                continue
            scripts[path] = disk.view.fingerprint(path)
        except (OSError, ValueError):
            continue
        mentioned = dict.fromkeys(_MENTIONED.findall(content(disk.view, path)))
        waiting += [other for other in mentioned if other not in waiting][: 2 * MAX_SCRIPTS - len(waiting)]
