"""Git would take a decoy for an edit, and commit it. So a secret that it tracks, or is about to, gets none."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from yologate.platform.system_programs import ProgramMissingError, trusted_program
from yologate.sandbox.backend import CommandJob


def _list_files(git: str, root: Path, paths: Sequence[Path], *options: str) -> set[Path]:
    """Those that git lists. No setting of the repository's can make this run a program."""
    command = [git, "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z"]
    try:
        names = subprocess.check_output(
            [*command, *options, "--", *paths], cwd=root, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=5
        )
    except (OSError, subprocess.SubprocessError):
        return set()
    return {root / os.fsdecode(name) for name in names.split(b"\0") if name}


def known_to_git(job: CommandJob, secrets: Sequence[Path]) -> set[Path]:
    known: set[Path] = set()
    repositories: dict[Path, list[Path]] = {}
    for path in secrets:
        if top := next((folder for folder in path.parents if os.path.exists(f"{folder}/.git")), None):
            repositories.setdefault(top, []).append(path)
    options = ("--cached", "--others", "--exclude-standard") if job.parsed.mentions("git add", "git stash") else ()
    with contextlib.suppress(ProgramMissingError):
        for top, paths in repositories.items():
            known |= _list_files(trusted_program("git", job.workspace), top, paths, *options)
    return known
