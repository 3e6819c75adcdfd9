"""The time that the running app adds to a command, and its own time for a tool step.

`python -m tests.bench.added_time`. TMPDIR chooses the disk to measure.
"""

import argparse
import contextlib
import itertools
import os
import secrets
import stat
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel, calls, says
from yologate.conversation.turn import MAX_STEPS
from yologate.protocol.commands import Diagnose, Exec, SetMode
from yologate.runtime.thread import RuntimeThread
from yologate.sandbox.backend_choice import CHOICES
from yologate.undo.files import scan

SMALL, LARGE, FILES_IN_A_FOLDER = 100, 100_000, 50
PHOTOS, PHOTO_BYTES = 4000, 5_000_000
COMMANDS = {"read": "cat notes.txt", "write": "echo more >> notes.txt"}
STEPS = {
    "read_file": lambda number: {"path": f"src/{number // FILES_IN_A_FOLDER}/{number}.txt"},
    "write_file": lambda number: {"path": f"new-{secrets.token_hex(4)}.txt", "content": "A line of text.\n" * 50},
    "shell": lambda number: {"command": f"echo {number}"},
}


def make_project(root, files):
    for number in range(files):
        path = root / "src" / str(number // FILES_IN_A_FOLDER) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"File {number}\n")
    (root / "notes.txt").write_text("Notes\n")
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def add_photos(root):
    """They take their room on the disk, without the time to write it."""
    for number in range(PHOTOS):
        with (root / f"IMG_{number}.jpg").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, PHOTO_BYTES)
    return root


def stored_bytes():
    found = scan(Path(os.environ["YOLOGATE_HOME"], "workspaces"))
    return sum(status.st_size for name, status in found if stat.S_ISREG(status.st_mode) and "index.db" not in name)


def measure_disk(link, root):
    print("\n| command | bytes added to the data folder, the undo index aside |\n| --- | --- |")
    for command in ("ls", "mv IMG_0.jpg first.jpg", "mv first.jpg IMG_0.jpg"):
        before = stored_bytes()
        run_in_app(link, command, root)
        print(f"| `{command}` | {stored_bytes() - before} |", flush=True)


def milliseconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


def run_bare(command, root):
    subprocess.run(["bash", "-c", command], cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True)


def run_in_app(link, command, root):
    done = link.send(Exec(secrets.token_hex(8), command, str(root), True, dict(os.environ), False)).result()
    if done.exit_code != 0:
        raise SystemExit(f"{command}: {done}")


def measure_commands(link, projects, runs):
    print("| command | files | first run | bare | in the app | added | against the small one |\n" + "| --- " * 7 + "|")
    for name, command in COMMANDS.items():
        added = []
        for files, root in projects.items():
            first = milliseconds(run_in_app, link, command, root)
            # In turns, so that a busy moment weighs on both.
            pairs = [
                (milliseconds(run_bare, command, root), milliseconds(run_in_app, link, command, root))
                for _ in range(runs)
            ]
            bare, inside = map(statistics.median, zip(*pairs, strict=True))
            added.append(inside - bare)
            times = " | ".join(f"{value:.1f} ms" for value in (first, bare, inside, added[-1]))
            print(f"| {name} | {files} | {times} | {added[-1] / added[0]:.2f}x |", flush=True)


def step_times(link, model, root, tool, runs):
    """From one request to the model until the next: the reply is read, and its call is judged, run and stored."""
    arrivals = []

    def respond(_body):
        arrivals.append(time.perf_counter())
        return calls((tool, STEPS[tool](len(arrivals) % SMALL))) if len(arrivals) <= runs else says("Done.")

    model.respond = respond
    chat = Chat(link, root, secrets.token_hex(8))
    chat.send(SetMode(chat.id, True))
    if chat.say("Go") or chat.statuses != ["ok"] * runs:
        raise SystemExit(f"{tool}: {chat.seen[-3:]}")
    return [(later - earlier) * 1000 for earlier, later in itertools.pairwise(arrivals)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=CHOICES, help="by default, the two with a sandbox")
    parser.add_argument("--runs", type=int, default=40, help="how many each median is taken of")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        Path(scratch, "home").mkdir()
        os.environ.update(HOME=f"{scratch}/home", YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted")
        projects = {f"{files:,}": make_project(Path(scratch, str(files)), files) for files in (SMALL, LARGE)}
        projects["20 GB of photos"] = photos = add_photos(make_project(Path(scratch, "photos"), SMALL))
        os.sync()
        for backend in [options.backend] if options.backend else CHOICES[:2]:
            os.environ.update(YOLOGATE_BACKEND=backend, YOLOGATE_HOME=f"{scratch}/{backend}")
            with contextlib.closing(RuntimeThread()) as link:
                promise = next(it.detail for it in link.send(Diagnose()).result() if it.name == "Containment")
                print(f"\n{promise}\n")
                measure_commands(link, projects, options.runs)
                measure_disk(link, photos)
                print("\n| tool step, with the scripted model's own time | median |\n| --- | --- |")
                for tool in STEPS:
                    times = step_times(link, model, projects[str(SMALL)], tool, min(options.runs, MAX_STEPS - 1))
                    print(f"| {tool} | {statistics.median(times):.1f} ms |", flush=True)


if __name__ == "__main__":
    main()
