"""What the overlay backend adds to a command: `python -m tests.bench.overlay [PROJECT COMMAND...]`.

The commands run in a copy of what git tracks in PROJECT, with a throwaway home folder. By default they build and
test this project.
"""

import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from yologate.platform.processes import child_environment
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.overlay.backend import OverlayBackend
from yologate.workspace.workspace import open_workspace

COMMANDS = [
    "python -m compileall -qf desktop tests && mypy --no-incremental",
    "pytest -q tests/models",
    # Nearly all that these do is make, move and remove files.
    "pytest -q tests/undo/test_undo.py",
]


async def bare(command, root):
    process = await asyncio.create_subprocess_exec(
        "bash", "-c", command, cwd=root, env=child_environment(os.environ), stdout=subprocess.DEVNULL
    )
    return await process.wait()


async def contained(command, root):
    job = CommandJob(command, open_workspace(root), child_environment(os.environ), lambda _: None, lambda _: False)
    run = await OverlayBackend().run(job)
    run.close()
    return run.exit_code


async def compare(label, command, root, rounds):
    """Medians of turns taken one after the other, after one to warm up."""
    seconds, codes = {bare: [], contained: []}, set()
    for _ in range(rounds + 1):
        for way, times in seconds.items():
            # As between a model's calls, the last sandbox has time to be taken down.
            await asyncio.sleep(0.05)
            start = time.perf_counter()
            codes.add(await way(command, root))
            times.append(time.perf_counter() - start)
    outside, inside = (1000 * statistics.median(times[1:]) for times in seconds.values())
    print(
        f"| {label} | {outside:.1f} ms | {inside:.1f} ms | {inside - outside:.1f} ms | {inside / outside:.2f}x "
        f"| {sorted(codes)} |",
        flush=True,
    )


async def main(folder, project, commands):
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=project, text=True).split("\0")[:-1]
    (folder / "home").mkdir()
    os.environ |= {"HOME": str(folder / "home"), "YOLOGATE_HOME": str(folder / "data"), "PYTHONPATH": "desktop"}
    if problem := await OverlayBackend().problem():
        sys.exit(problem)
    root = folder / "project"
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(project / name, root / name, follow_symlinks=False)
    if (root / "desktop/yologate").is_dir():
        (root / "desktop/yologate/resources").symlink_to("../../resources")
    print("| command | bare | contained | added | ratio | exit codes |\n| --- | --- | --- | --- | --- | --- |")
    await compare("`true`", "true", root, 40)
    for command in commands:
        await compare(f"`{command}`", command, root, 3)
    for number in range(100_000):
        path = root / "many" / str(number // 1000) / str(number // 20) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    os.sync()
    await compare("`true`, with 100,000 more files", "true", root, 40)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve(), Path(sys.argv[1] if sys.argv[1:] else "."), sys.argv[2:] or COMMANDS))
