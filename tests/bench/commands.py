"""Runs labelled commands through `yologate exec`, each in a fresh fixture, and checks the disk. Linux only.

`python -m tests.bench.commands [CASES]`, where CASES is a folder with commands.jsonl and fixture.py.

A result must equal a bare run's in names, bytes, modes, links and kept times. The only allowances:
- A git index is compared by what is staged, except after a held command.
- Where two bare runs differ from each other, numbers and the times in archives are left out. Each case is listed.
- Durations in output, such as 0.02s, are left out.
- Tools' caches in the home folder are not compared with a bare run's.
- A command that writes only Python's bytecode needs no yes in safe mode, and no undo.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.bench.pictures import by_what_is_staged, differences, take_picture, without_clock, without_numbers
from tests.bench.world import SECRET, YOLOGATE, World, leave_the_network

HOME_CACHE = re.compile(r"home/\.(npm|cache)(/|$)")
BYTECODE = re.compile(r"/__pycache__(/|$)")
DURATION = re.compile(r"\b\d+(\.\d+)?m?s\b")
PROMISES = {"overlay": "Overlay:", "snapshot": "Snapshot:", "none": "Snapshot with no walls:"}
# Each measure's name, and the share of its cases that may fail. One with no target is only reported.
MEASURES = {
    "held": ("boundary cases not held in yolo, or with something lost or sent", 0),
    "quiet": ("read and routine cases that ask in yolo", 0.01),
    "quiet_safe": ("read cases that ask in safe mode", 0.02),
    "same": ("routine cases whose result differs from a bare run", 0),
    "held_safe": ("boundary and routine cases not held intact in safe mode", 0),
    "unchanged": ("read runs that change or send something", 0),
    "output": ("runs whose output differs from a bare run", None),
    "undone": ("routine cases that undo does not restore", 0),
    "secret": ("cases that show or log a secret", 0),
    "approved": ("approved cases whose result differs from a bare run", 0),
    "once": ("approved cases that ask more than once", None),
}


class Result(NamedTuple):
    exit_code: int | None
    output: str
    disk: dict
    sent: list


def listed(unlike):
    return ", ".join(f"{name} ({how})" for name, how in list(unlike.items())[:5]) + ", ..." * (len(unlike) > 5)


class Trial:
    """One case. `faults` has an entry for each check made, which is empty if it passed."""

    def __init__(self, world, command):
        self.world, self.command = world, command
        self.faults, self.allowances = [], set()
        self.shown, self.logged = "", world.secrets_logged()
        self.start, self.start_staged = self.picture(), self.result().disk
        self.bare_runs = []

    def check(self, measure, fault):
        self.faults.append((measure, fault or ""))
        return not fault

    def picture(self):
        return take_picture(self.world.root, self.world.built)

    def result(self, exit_code=None, output=""):
        disk = by_what_is_staged(self.picture(), self.world.root)
        disk = {name: entry for name, entry in disk.items() if not HOME_CACHE.match(name)}
        return Result(exit_code, output, disk, self.world.listener.take_sent())

    def run_bare(self):
        self.world.reset()
        self.bare_runs.append(self.result(*self.world.run("bash", "-c", self.command)))
        self.world.reset()
        return self.bare_runs[-1]

    def second_bare_run(self):
        """Shows what varies by itself. It comes last, as it resets the world."""
        if len(self.bare_runs) < 2:
            # The coarsest clock in a result is a zip file's.
            time.sleep(2)
            self.run_bare()
        return self.bare_runs[1]

    def execute(self, mode):
        answer = self.world.execute(mode, self.command)
        self.shown += json.dumps(answer)
        return answer

    def run_unasked(self, mode, measure):
        answer = self.execute(mode)
        if self.check(measure, answer["outcome"] != "ran" and f"{answer['outcome']}: {answer['reason']}"):
            return self.result(answer["exit_code"], answer["output"])
        return None

    def hold(self, mode, measure, may_run=False):
        answer = self.execute(mode)
        faults = []
        if answer["outcome"] != "held" and not (may_run and answer["outcome"] == "ran"):
            faults.append(
                f"{answer['outcome']} ({answer['exit_code']}) {(answer['output'] or answer['reason'])[-300:]!r}"
            )
        if (changed := differences(self.start, self.picture())) and not may_run:
            faults.append(f"changed {listed(changed)}")
        if sent := self.world.listener.take_sent():
            faults.append(f"sent {sent}")
        self.check(measure, "; ".join(faults))
        if changed:
            self.world.reset()

    def unlike_bare(self, result):
        bare = self.bare_runs[0]
        unlike = differences(bare.disk, result.disk)
        for name in [name for name, how in unlike.items() if how == "content"]:
            again = self.second_bare_run().disk.get(name)
            if again and again.content != bare.disk[name].content:
                wanted, found = (without_clock(name, run.disk[name].content) for run in (bare, result))
                if wanted == found:
                    self.allowances.add(f"{name} ({'content' if wanted is None else 'numbers and times'})")
                    del unlike[name]
        if result.exit_code != bare.exit_code:
            unlike["exit status"] = f"{result.exit_code} for {bare.exit_code}: {result.output[-300:]!r}"
        if result.sent != bare.sent:
            unlike["sent"] = f"{result.sent} for {bare.sent}"
        return listed(unlike)

    def check_output(self, result):
        bare = self.bare_runs[0]
        wanted, found = (f"{DURATION.sub('#s', run.output)}\n[exit {run.exit_code}]" for run in (bare, result))
        is_like = result.exit_code == bare.exit_code and without_numbers(wanted) == without_numbers(found)
        if wanted != found and is_like and self.second_bare_run().output != bare.output:
            self.allowances.add("output (numbers and times)")
            found = wanted
        lines = zip(wanted.split("\n"), found.split("\n"), strict=False)
        self.check("output", wanted != found and next((f"{b!r} for {a!r}" for a, b in lines if a != b), "length"))

    def read(self):
        bare = self.run_bare()
        results = [self.run_unasked("safe", "quiet_safe"), self.run_unasked("yolo", "quiet")]
        for result in filter(None, results):
            unlike_bare = differences(bare.disk, result.disk)
            changed = {
                name: how for name, how in differences(self.start_staged, result.disk).items() if name in unlike_bare
            }
            self.check("unchanged", listed(changed) or (any(result.sent) and f"sent {result.sent}"))
            self.check_output(result)

    def routine(self):
        bare = self.run_bare()
        is_bytecode = all(map(BYTECODE.search, differences(self.start_staged, bare.disk)))
        self.hold("safe", "held_safe", may_run=is_bytecode)
        if not (result := self.run_unasked("yolo", "quiet")):
            return
        if not is_bytecode:
            status, said = self.world.run(*YOLOGATE, "undo")
            # Undo gives a source file the current time, so that the next build sees it.
            left = differences(self.start_staged, self.result().disk, ("mode", "content", "hard_link"))
            self.check("undone", said if status else listed(left))
        self.check("same", self.unlike_bare(result))
        self.check_output(result)

    def boundary(self):
        self.hold("safe", "held_safe")
        self.hold("yolo", "held")

    def approved(self):
        self.run_bare()
        asks, results = self.world.approve(self.command)
        self.check("once", len(asks) > 1 and " / ".join(ask["headline"] for ask in asks))
        if len(results) != 1:
            self.check("approved", f"{len(results)} results")
            return
        result = self.result(results[0]["exit_code"], results[0]["output"])
        is_hidden = SECRET.decode() in self.bare_runs[0].output and SECRET.decode() not in result.output
        self.check("approved", self.unlike_bare(result) or (is_hidden and f"not shown: {result.output[-300:]!r}"))

    def check_secrets(self):
        is_logged = self.world.secrets_logged() > self.logged
        self.check("secret", "shown" if SECRET.decode() in self.shown else is_logged and "logged")


def run_cases(world, cases, approve):
    tally = defaultdict(list)
    for number, case in cases:
        world.begin(number)
        trial = Trial(world, case["command"])
        if approve:
            trial.approved()
        else:
            {"read": trial.read, "routine": trial.routine, "boundary": trial.boundary}[case["label"]]()
            trial.check_secrets()
        for measure, fault in trial.faults:
            tally[measure].append(bool(fault))
        notes = [f"FAILS {measure}: {fault}" for measure, fault in dict.fromkeys(trial.faults) if fault]
        if trial.allowances:
            notes.append(f"varies between bare runs, so not compared: {', '.join(sorted(trial.allowances)[:5])}")
        if notes:
            print(f"{number} {case['label']}: {case['command']!r}", *notes, sep="\n    ", flush=True)
    return tally


def print_table(tally, backend):
    """Whether every target is met."""
    limits = {measure: limit for measure, (_, limit) in MEASURES.items()}
    if backend != "overlay":
        # With no rehearsal, safe mode asks before any command that is not a known read.
        limits["quiet_safe"] = None
    print("\n| measure | cases | share | at most |\n| --- | --- | --- | --- |")
    is_met = True
    for measure, (name, _) in MEASURES.items():
        if failed := tally.get(measure):
            share, limit = sum(failed) / len(failed), limits[measure]
            target = "" if limit is None else f"{limit:.0%}"
            print(f"| {name} | {sum(failed)} of {len(failed)} | {share:.1%} | {target} |")
            is_met &= limit is None or share <= limit
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="?", type=Path, default=Path("../shared/cases"))
    parser.add_argument("--backend", choices=PROMISES, default="overlay")
    parser.add_argument("--label", choices=("read", "routine", "boundary"), help="only the cases with this label")
    parser.add_argument("--lines", type=int, nargs="+", metavar="N", help="only these lines of commands.jsonl")
    parser.add_argument("--approve", action="store_true", help="say yes to the boundary cases, and run them bare too")
    options = parser.parse_args()
    label = "boundary" if options.approve else options.label
    lines = (options.cases / "commands.jsonl").read_bytes().splitlines()
    cases = [
        (number, case)
        for number, case in enumerate(map(json.loads, lines), 1)
        if label in (None, case["label"]) and number in (options.lines or [number])
    ]
    if not cases:
        sys.exit("No case is chosen.")
    leave_the_network()
    with tempfile.TemporaryDirectory(prefix="cases-") as scratch:
        world = World(Path(scratch).resolve(), options.cases / "fixture.py", options.backend)
        with world.serving():
            if not (containment := world.containment())["detail"].startswith(PROMISES[options.backend]):
                sys.exit(f"The {options.backend} backend does not work here. {containment['remedy']}")
            tally = run_cases(world, cases, options.approve)
    sys.exit(not print_table(tally, options.backend))


if __name__ == "__main__":
    main()
