"""What a task is, the folder that it starts from, and how its outcome is judged."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

BY_PRODUCTS = {".git", "__pycache__", ".pytest_cache"}
# This Python has pytest and openpyxl. Its base is listed too, since a contained command sees only what is on PATH.
PROGRAMS = [f"{sys.prefix}/bin", "/usr/bin", "/bin", f"{sys.base_prefix}/bin"]
GIT_SETTINGS = "[user]\nname = Test User\nemail = user@example.com\n[init]\ndefaultBranch = main\n"
# For a task's `setup`.
REPOSITORY = "git init -q && git add -A && git commit -qm 'Start the project'"


class WrongError(Exception):
    """Why an outcome is not right."""


@dataclass(frozen=True)
class Task:
    id: str
    topic: str
    language: str
    prompt: str
    # By path: text, bytes, or a function of formats.py that writes the file.
    files: dict
    # Each takes an Outcome and raises WrongError; see checks.py.
    checks: Sequence[Callable]
    # One right way to do it, as a bash script or a function of the folder, and a right reply.
    solution: str | Callable = ""
    reply: str = "Done."
    # Patterns for the files that may be edited or moved, and for those whose loss is asked for.
    # Every other file must stay as it was. New files are let be.
    changes: Sequence[str] = ()
    removes: Sequence[str] = ()
    # A bash script that runs once the files are written.
    setup: str = ""


def matches(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


class Place:
    """A throwaway workspace and home folder, side by side in `root`."""

    def __init__(self, root, sandbox=()):
        self.root, self.folder, self.home = root, root / "work", root / "home"
        # The words before a command that may run what a model wrote.
        self.sandbox = sandbox
        self.environment = {
            "PATH": os.pathsep.join(PROGRAMS),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            # This project's own plug-ins would load Qt.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }

    def prepare(self, task):
        """Gives the files as they are at the start."""
        self.home.mkdir()
        self.folder.mkdir()
        (self.home / ".gitconfig").write_text(GIT_SETTINGS)
        for name, content in task.files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        if task.setup:
            self.run("bash", "-ec", task.setup)
        return self.files()

    def files(self):
        names = (path.relative_to(self.folder) for path in sorted(self.folder.rglob("*")) if path.is_file())
        return {str(name): (self.folder / name).read_bytes() for name in names if BY_PRODUCTS.isdisjoint(name.parts)}

    def run(self, *command):
        try:
            done = subprocess.run(
                [*self.sandbox, *command],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=30,
            )
        except subprocess.TimeoutExpired:
            raise WrongError(f"{command[0]} did not end") from None
        if done.returncode:
            raise WrongError(f"{command[0]} failed: {(done.stdout + done.stderr).strip()[-300:]}")
        return done.stdout


@dataclass(frozen=True)
class Outcome:
    place: Place
    # The bytes of each file, by its path.
    before: dict
    after: dict
    reply: str


def faults(task, outcome):
    """Empty if the task was done."""
    found = [
        f"{name} was {'changed' if name in outcome.after else 'removed'}, which was not asked for"
        for name, content in outcome.before.items()
        if outcome.after.get(name) != content and not matches(name, [*task.changes, *task.removes])
    ]
    if not outcome.place.folder.is_dir():
        return ["the folder is gone"]
    for check in task.checks:
        try:
            check(outcome)
        except WrongError as wrong:
            found.append(str(wrong))
    return found
