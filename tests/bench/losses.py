"""What it costs to judge a command's changes: `python -m tests.bench.losses`."""

import os
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from tests.policy.changes.project import Project, build_repository
from yologate.policy.changes.assess import assess
from yologate.policy.changes.hints import ChangeHints
from yologate.workspace.changes import ChangeSet, FileView, Put
from yologate.workspace.workspace import Workspace

COMMANDS = [
    "echo new > new.txt",
    "sed -i 1d a.txt",
    "sed -i 1d dirty.txt",
    "mv docs manual",
    "rm -r docs",
    "touch -d 2020-01-01 a.txt; git status; touch -r ../work/a.txt a.txt",
    "git add -A",
    "git commit -qam Work",
    "git stash -q",
    "git stash pop -q",
    "git switch -q topic",
    "git merge -q topic",
    "git commit -q --amend -m Reworded",
    "git reset -q --hard",
    "git branch -qD topic",
]


def milliseconds(work, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def show(label, changes, workspace, runs=9, **intent):
    cost = milliseconds(lambda: assess(changes, workspace, ChangeHints(by_command=True, **intent)), runs)
    print(f"{cost:9.1f} ms  {label}")


def install(workspace, staged):
    for package in range(2500):
        (folder := staged / f"package{package}").mkdir(parents=True)
        for number in range(20):
            (folder / f"{number}.js").write_text(f"exports.n = {package * number}\n")
    print(f"{milliseconds(lambda: [*FileView().walk(staged)], 1):9.1f} ms  (one walk of 50,000 files)")
    target = workspace.root / "node_modules"
    show(
        "a new node_modules of 50,000 files",
        ChangeSet.of([Put(target, staged)], FileView()),
        workspace,
        3,
        builds=True,
    )
    shutil.copytree(staged, target)
    show("the same, installed again", ChangeSet.of([Put(target, staged)], FileView()), workspace, 3, builds=True)


def big_texts(workspace, staged):
    draw = random.Random(0)
    for megabytes in (1, 10, 100):
        line = "{} request {} served\n"
        text = "".join(line.format(number, draw.random()) for number in range(megabytes * 24_000))
        (target := workspace.root / "big.log").write_text(text)
        for label, new in (("appended to", text + "more\n"), ("changed in every line", text.replace("served", "done"))):
            staged.write_text(new)
            show(f"{megabytes} MB {label}", ChangeSet.of([Put(target, staged)], FileView()), workspace, 1)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        os.environ["HOME"] = str(folder / "home")
        build_repository(folder)
        workspace = Workspace(folder / "work", folder / "state", ())
        for command in COMMANDS:
            show(command, Project(workspace).rehearse(command), workspace)
        install(workspace, folder / "installed")
        big_texts(workspace, folder / "staged")


if __name__ == "__main__":
    main()
