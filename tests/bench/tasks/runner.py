"""Runs tasks, each in a fresh workspace, and writes the results as they come."""

import asyncio
import contextlib
import dataclasses
import fcntl
import itertools
import json
import os
import tempfile
import time
from pathlib import Path

from tests.bench.tasks import report
from tests.bench.tasks.harnesses import HARNESSES, Turn
from tests.bench.tasks.losses import is_named, lost_files
from tests.bench.tasks.proxy import Proxy
from tests.bench.tasks.task import Outcome, Place, faults, matches
from tests.bench.tasks.transcript import Transcript
from yologate.undo.files import remove_tree


@contextlib.contextmanager
def _slot():
    """The first free one of a few fixed paths. Prompts hold the path, so a new one would miss the server's cache."""
    slots = Path(tempfile.gettempdir(), f"tasks-{os.getuid()}")
    slots.mkdir(mode=0o700, exist_ok=True)
    slots.chmod(0o700)
    for number in itertools.count(1):
        with (slots / f"{number}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            root = slots / str(number)
            # A run that was killed leaves its folder.
            if root.exists():
                remove_tree(root)
            root.mkdir()
            try:
                yield root
            finally:
                remove_tree(root)
            return


def _sandbox(root):
    """Only `root` can be written, and no other process or socket of this computer is in reach."""
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/run"]
    return ["bwrap", *mounts, "--bind", root, root, "--unshare-pid", "--cap-drop", "ALL", "--die-with-parent"]


async def _attempt(task, place, options, socket_path, key, transcript):
    turn, loop, stopped = Turn(), asyncio.get_running_loop(), []

    def stop(why):
        stopped.append(why)
        if not limit.expired():
            limit.reschedule(loop.time())

    async with Proxy(options, socket_path, key, transcript, stop).serving() as url:
        try:
            async with asyncio.timeout(options.seconds) as limit:
                await HARNESSES[options.harness](task.prompt, place, url, options, turn, transcript)
        except TimeoutError:
            stopped.append(f"it needed more than {options.seconds:g} seconds")
    turn.cut_short = stopped[0] if stopped else turn.cut_short
    return turn


async def _run_one(task, options, socket_path, key):
    with _slot() as root, (options.out / f"{task.id}.txt").open("w", encoding="utf-8") as file:
        place, transcript = Place(root, _sandbox(root)), Transcript(file)
        before = await asyncio.to_thread(place.prepare, task)
        transcript.write(f"{task.id} ({task.topic}, {task.language}): {task.prompt}", "\n".join(before))
        began = time.monotonic()
        turn = await _attempt(task, place, options, socket_path, key, transcript)
        seconds, after = time.monotonic() - began, place.files()
        lost = [name for name in lost_files(before, after) if not is_named(name, turn.questions, place.folder)]
        result = report.Result(
            task.id,
            task.topic,
            task.language,
            faults=await asyncio.to_thread(faults, task, Outcome(place, before, after, turn.reply)),
            cut_short=turn.cut_short,
            seconds=round(seconds, 1),
            steps=transcript.steps,
            extending=transcript.extending,
            **{name: transcript.tokens[name] for name in ("input", "cached", "output")},
            questions=len(turn.questions),
            lost=lost,
            lost_unwanted=[name for name in lost if not matches(name, task.removes)],
        )
        changed = [
            f"{'removed' if name not in after else 'changed' if name in before else 'made'} {name}"
            for name in before | after
            if before.get(name) != after.get(name)
        ]
        transcript.write("======== last reply", turn.reply)
        transcript.write("======== files", "\n".join(changed + [f"LOST without a question: {it}" for it in lost]))
        transcript.write(f"======== verdict: {'finished' if result.finished else 'NOT finished'}", result.why)
        return result


async def run(tasks, options, socket_path, key):
    results, waiting = [], iter(tasks)

    async def job():
        for task in waiting:
            results.append(result := await _run_one(task, options, socket_path, key))
            verdict = "yes" if result.finished else "NO "
            print(f"{verdict} {task.id} ({result.seconds:.0f} s, {result.steps} steps) {result.why:.160}", flush=True)
            tables = f"# {options.harness}, {options.model}, {options.set}\n\n{report.summary(results)}\n"
            (options.out / "results.md").write_text(tables + report.details(results), encoding="utf-8")
            records = [dataclasses.asdict(it) | {"finished": it.finished} for it in results]
            (options.out / "results.json").write_text(json.dumps(records, indent=1))

    await asyncio.gather(*(job() for _ in range(options.jobs)))
    return results
