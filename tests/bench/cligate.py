"""Yologate's tray app beside CliGate, against the same scripted model in the same run.

`python -m tests.bench.cligate NODE /PATH/TO/CLIGATE/src/index.js`: the arguments are the command that starts CliGate.
Both run with throwaway home folders, in a network namespace with only loopback. It fails if a target is missed.
"""

import argparse
import itertools
import json
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.added_time import make_project, milliseconds
from tests.bench.contenders import CliGate, Model, Yologate, soon
from tests.bench.desktop import measure_reactions
from tests.bench.floors import empty_sandbox, lasting_write, sdk_import, sdk_step
from tests.bench.table import Table
from tests.bench.world import leave_the_network
from tests.support.desktop import Desktop
from tests.support.model_server import calls
from yologate.protocol.commands import Prepare

PARTS = ("launch", "idle", "steps", "history", "reactions", "stalls")
LARGE = 10_000
STALL_MS = 50
# For a read and a write. A command's time is mostly its sandbox's.
STEP_MS = 15
LAUNCHES = 9
STEPS_A_TURN, TURNS = 10, 4
# Timers that run once, after a launch or after work, have run by then.
SETTLING_SECONDS, IDLE_SECONDS = 6, 10


def typical(action, *arguments):
    """The median of up to 30 runs after a first, or of as few as 3 where they are slow."""
    action(*arguments)
    times = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 3000):
        times.append(milliseconds(action, *arguments))
    return statistics.median(times)


class Contest:
    def __init__(self, scratch, desktop, model, command):
        self._scratch, self._desktop, self._model, self._command = scratch, desktop, model, command
        self._homes = (scratch / str(number) for number in itertools.count())
        self.table = Table()

    def _pair(self):
        return self._yologate(), CliGate(next(self._homes), self._command, self._model)

    def _yologate(self, **options):
        return Yologate(next(self._homes), self._desktop, self._model, **options)

    def _ahead(self, name, unit, ours, theirs):
        self.table.row(name, unit, ours, theirs, limit=theirs, why="ahead")

    def launch(self):
        programs = [*self._pair(), with_window := self._yologate(options=())]
        programs[0].tries_hotkey = with_window.tries_hotkey = True
        times = [[] for _ in programs]
        # In turns, so that a busy moment weighs on all. The first round fills the caches.
        for _ in range(LAUNCHES + 1):
            for program, taken in zip(programs, times, strict=True):
                with program.running() as seconds:
                    taken.append(seconds * 1000)
        ours, theirs, windowed = (statistics.median(taken[1:]) for taken in times)
        self._ahead("launch to ready", "ms", ours, theirs)
        self._ahead("the same, with the window on its way", "ms", windowed, theirs)
        self.table.row("launch to the window shown", "ms", self._until_window(with_window))

    def _until_window(self, program):
        def is_shown():
            # The icon has the same title.
            return any(window.width > 300 for window in self._desktop.windows("Yologate"))

        def once():
            with program.running() as seconds:
                return seconds * 1000 + milliseconds(soon, is_shown)

        return statistics.median(once() for _ in range(LAUNCHES))

    def idle(self):
        ours, theirs = self._pair()
        ours.connects = False
        with theirs.running():
            with ours.running():
                self._at_rest("when ready", (ours, theirs))
            # Not beside the first, since two programs with Qt would share its pages.
            with (with_window := self._yologate(options=())).running():
                self._at_rest("with the window open", (with_window, theirs), wake_ups=False)

    def _at_rest(self, when, pair, wake_ups=True):
        time.sleep(SETTLING_SECONDS)
        before = [program.wake_ups() for program in pair]
        time.sleep(IDLE_SECONDS)
        woken = [program.wake_ups() - count for program, count in zip(pair, before, strict=True)]
        for index, kind in enumerate(("RSS", "PSS")):
            self._ahead(f"memory {when}, {kind}", "MiB", *(program.memory()[index] for program in pair))
        if wake_ups:
            self.table.row(f"wake-ups in {IDLE_SECONDS} s {when}", "", *woken, limit=0)

    def steps(self):
        with (typed_to := self._yologate()).running():
            # As the window does at the first key.
            typed_to.link.send(Prepare()).result()
            typed = milliseconds(typed_to.say, "first", "Hello")
        pair = ours, theirs = self._pair()
        with ours.running(), theirs.running():
            for program in pair:
                make_project(program.work, 100)
            time.sleep(1)
            first = [milliseconds(program.say, "first", "Hello") for program in pair]
            self.table.row("the first turn after a launch", "ms", *first, floor=sdk_import())
            self.table.row("the same, typed in the window", "ms", typed, first[1])
            (bare := next(self._homes)).mkdir()
            for kind, floor in {"read": 0, "write": lasting_write(bare), "shell": empty_sandbox(bare)}.items():
                # The first turn of each warms up.
                rounds = [[self._step_times(program, kind) for program in pair] for _ in range(TURNS + 1)][1:]
                medians = [statistics.median(itertools.chain(*times)) for times in zip(*rounds, strict=True)]
                limit = None if kind == "shell" else STEP_MS
                self.table.row(f"own time for a {kind} step", "ms", *medians, sdk_step(self._model) + floor, limit)
            self._at_rest("after a conversation", pair)

    def _step_times(self, program, kind):
        id = secrets.token_hex(4)
        steps = {
            "read": lambda number: ("read_file", {"path": f"src/0/{number}.txt"}),
            "write": lambda number: ("write_file", {"path": f"{id}-{number}.txt", "content": "A line.\n" * 100}),
            "shell": lambda number: (program.shell, {"command": f"echo {id} {number}"}),
        }
        program.say(id, "/yolo")
        self._model.play(calls(steps[kind](number)) for number in range(STEPS_A_TURN))
        program.say(id, "Carry on with the work")
        times, last = self._model.away, STEPS_A_TURN - 1
        result = next(it["content"] for it in reversed(self._model.last["messages"]) if it["role"] == "tool")
        has_run = {
            "read": f"File {last}" in result,
            "write": (program.work / f"{id}-{last}.txt").exists(),
            "shell": f"{id} {last}\n" in result.replace("\\n", "\n") + "\n",
        }
        if len(times) != STEPS_A_TURN or not has_run[kind]:
            raise SystemExit(f"{type(program).__name__} did not {kind}: {result[:500]}")
        self._model.play(())
        return times

    def history(self):
        empty = None
        for stored, sizes in {"nothing": (0, 0), "conversations": (LARGE, 0), "messages": (0, LARGE)}.items():
            found = [self._turn_and_mode(program, sizes) for program in self._pair()]
            empty = empty or found[0]
            for name, ours, theirs, usual in zip(("a turn", "a mode change"), *found, empty, strict=True):
                if not any(sizes):
                    self.table.row(f"{name}, nothing stored", "ms", ours, theirs)
                    continue
                limit, why = min((usual * 1.5, "1.5x empty"), (theirs / 20, "20x faster"))
                self.table.row(f"{name}, {LARGE:,} {stored}", "ms", ours, theirs, limit=limit, why=why)

    def _turn_and_mode(self, program, sizes):
        with program.running():
            program.say("main", "Hello")
        program.fill("main", *sizes)
        modes = itertools.cycle(("/yolo", "/safe"))
        with program.running():
            turn = typical(program.say, "main", "Hello")
            return turn, typical(lambda: [program.say("main", next(modes)) for _ in range(2)]) / 2

    def reactions(self):
        measure_reactions(self.table, self._yologate(), self._model)

    def stalls(self):
        # In a process of its own, which has Qt to itself.
        command = [sys.executable, "-m", "tests.bench.window_stall", "--targets"]
        for name, stall in json.loads(subprocess.check_output(command)).items():
            self.table.row(f"longest stall of the Qt thread, {name}", "ms", stall, limit=STALL_MS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="by default, all")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="starts CliGate; give its paths in full")
    options = parser.parse_args()
    if not options.command:
        parser.error("Give the command that starts CliGate.")
    leave_the_network()
    with tempfile.TemporaryDirectory() as scratch, Desktop() as desktop, Model() as model:
        contest = Contest(Path(scratch), desktop, model, options.command)
        for part in options.only or PARTS:
            getattr(contest, part)()
    return contest.table.verdict()


if __name__ == "__main__":
    sys.exit(main())
