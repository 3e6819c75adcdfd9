"""What landing and undo cost. `python -m tests.bench.journal [FOLDER]`, where FOLDER is on the disk to measure."""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from yologate.undo.files import scan
from yologate.undo.journal import Journal, StepLabel
from yologate.workspace.changes import ChangeSet, FileView, Put, Remove
from yologate.workspace.workspace import open_workspace

LABEL = StepLabel("bench", "turn", "bench", by_command=True)
FILES, EDITS = 50_000, 200


def timed(action, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    action(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu


def report(name, *samples):
    wall, cpu = (statistics.median(column) * 1000 for column in zip(*samples, strict=True))
    print(f"{name:48} {wall:9.2f} ms {cpu:9.2f} ms CPU")


def edit(journal, number):
    staged = journal.workspace.new_stage() / "file"
    staged.write_text(f"version {number}\n" * 200)
    return timed(journal.land, ChangeSet.of([Put(journal.workspace.root / "file", staged)], FileView()), LABEL)


def measure(journal):
    report("land one edited file", *(edit(journal, number) for number in range(EDITS)))
    for number in range(10 * EDITS):
        edit(journal, number)
    report(f"the same after {11 * EDITS:,} steps", *(edit(journal, number) for number in range(EDITS)))
    report("undo one edited file", *(timed(journal.undo) for _ in range(EDITS)))
    staged, folder = journal.workspace.new_stage() / "folder", journal.workspace.root / "folder"
    for number in range(FILES):
        file = staged / str(number // 50) / str(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"x")
    os.sync()
    report(f"walk {FILES:,} files, for comparison", timed(lambda: sum(1 for _ in scan(staged))))
    report("land them as a new folder", timed(journal.land, ChangeSet.of([Put(folder, staged)], FileView()), LABEL))
    report("undo that", timed(journal.undo))
    report("redo that", timed(journal.redo))
    report("delete the folder", timed(journal.land, ChangeSet.of([Remove(folder)], FileView()), LABEL))
    report("undo that", timed(journal.undo))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as scratch:
        os.environ["YOLOGATE_HOME"] = str(Path(scratch, "data"))
        Path(scratch, "work").mkdir()
        with contextlib.closing(Journal(open_workspace(Path(scratch, "work")), 10**10, 10**9)) as opened:
            measure(opened)
