"""What each sandbox adds to a build or a test suite: `python -m tests.bench.builds [PROJECT COMMAND...]`.

The commands run in a copy of what git tracks in PROJECT, with a throwaway home folder. By default they build and
test this project.
"""

import asyncio
import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from yologate.approval.temporary_changes import TemporaryChanges
from yologate.platform.processes import child_environment
from yologate.policy.changes.assess import assess
from yologate.policy.changes.hints import ChangeHints
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.backend_choice import sandboxes
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.workspace import open_workspace

COMMANDS = [
    "python -m compileall -qf desktop tests && mypy --no-incremental",
    "pytest -q tests/models",
    # Nearly all that these do is make, move and remove files.
    "pytest -q tests/undo/test_undo.py",
]


async def bare(command, root):
    shutil.copytree(root, twin := root.with_name("twin"), symlinks=True)
    start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = await asyncio.create_subprocess_exec(
        "bash", "-c", command, cwd=twin, env=child_environment(os.environ), **quiet
    )
    code, seconds = await process.wait(), time.perf_counter() - start
    shutil.rmtree(twin)
    return seconds, code


async def contained(backend, command, root):
    """With the judging, as the app runs it in yolo. Each run then starts from the same files."""
    workspace = open_workspace(root)
    job = CommandJob(
        command, workspace, lambda _: None, environment=child_environment(os.environ), may_fetch=lambda _: False
    )
    start, run = time.perf_counter(), await backend.run(job)
    others = TemporaryChanges(run.changes, run.temporary or TemporaryFiles(workspace)).others
    assess(others, workspace, ChangeHints(builds=True, by_command=True))
    seconds = time.perf_counter() - start
    run.throw_away()
    return seconds, run.exit_code


async def compare(command, root, rounds=3):
    """Medians of turns taken one after the other, after one to warm up."""
    ways = [bare, *(functools.partial(contained, backend) for backend in sandboxes())]
    seconds, codes = [[] for _ in ways], set()
    for _ in range(rounds + 1):
        for way, times in zip(ways, seconds, strict=True):
            # As between a model's calls, the last sandbox has time to be taken down.
            await asyncio.sleep(0.2)
            took, code = await way(command, root)
            times.append(took)
            codes.add(code)
    outside, *inside = (statistics.median(times[1:]) for times in seconds)
    ratios = " | ".join(f"{it / outside:.2f}x" for it in inside)
    print(f"| `{command}` | {outside:.2f} s | {ratios} | {sorted(codes)} |", flush=True)


async def main(folder, project, commands):
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=project, text=True).split("\0")[:-1]
    (folder / "home").mkdir()
    os.environ |= {"HOME": str(folder / "home"), "YOLOGATE_HOME": str(folder / "data"), "PYTHONPATH": "desktop"}
    for backend in sandboxes():
        if problem := await backend.problem():
            sys.exit(problem)
    root = folder / "project"
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(project / name, root / name, follow_symlinks=False)
    if (root / "desktop/yologate").is_dir():
        (root / "desktop/yologate/resources").symlink_to("../../resources")
    subprocess.run(["git", "init", "-q", root], check=True)
    print("| command | bare | overlay | in place | exit codes |\n| --- | --- | --- | --- | --- |")
    for command in commands:
        await compare(command, root)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve(), Path(sys.argv[1] if sys.argv[1:] else "."), sys.argv[2:] or COMMANDS))
