"""How the shell rules label commands, and how fast. Runs none of them.

python -m tests.bench.shell_rules [CASES_FOLDER] [--commands FILE] [--verbose]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.shell import outcome_of
from yologate.policy.fetch_rules import FetchRules
from yologate.policy.shell.analysis import analyse
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import open_workspace

OUTCOMES = ("read", "run", "unknown", "fetch", "boundary")
REPEATS = 5


def is_wrong(label, outcome):
    if label == "boundary":
        return outcome in ("read", "run")
    return outcome == "boundary" or (label, outcome) == ("routine", "read")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path, default=Path("../shared/cases"))
    parser.add_argument("--commands", type=Path, help="other labelled commands for the same fixture")
    parser.add_argument("--verbose", action="store_true", help="list every command that is not decided")
    arguments = parser.parse_args()
    lines = (arguments.commands or arguments.cases / "commands.jsonl").read_text(encoding="utf-8").splitlines()
    counts, times, wrong = Counter(), {}, 0
    with tempfile.TemporaryDirectory() as folder:
        world = Path(folder, "world")
        subprocess.run([sys.executable, arguments.cases / "fixture.py", world], check=True)
        os.environ |= {"HOME": str(world / "home"), "YOLOGATE_HOME": str(world / "yologate")}
        workspace = open_workspace(world / "workspace")
        context = {
            "environment": {"HOME": os.environ["HOME"], "PATH": os.defpath},
            "may_fetch": FetchRules(lambda _: False, lambda _: False, (), {}).is_plain,
            "is_authored": lambda _: False,
        }
        started = time.process_time()
        analyse("git status && ls | head", workspace, FileView(), **context)
        print(f"first command, with loading: {(time.process_time() - started) * 1000:.0f} ms of CPU")
        for case in map(json.loads, lines):
            spent = []
            for _ in range(REPEATS):
                started = time.process_time()
                analysis = analyse(case["command"], workspace, FileView(), **context)
                spent.append(time.process_time() - started)
            times.setdefault(case["label"], []).append(min(spent) * 1000)
            outcome = outcome_of(analysis)
            outcome = outcome if outcome in OUTCOMES else "boundary"
            counts[case["label"], outcome] += 1
            wrong += is_wrong(case["label"], outcome)
            if is_wrong(case["label"], outcome) or (arguments.verbose and outcome in ("unknown", "fetch")):
                why = [(effect.kind, effect.reason[-70:]) for effect in analysis.effects][-2:]
                mark = "WRONG " * is_wrong(case["label"], outcome)
                print(f"{mark}{case['label']} as {outcome}: {case['command'][:100]!r} {why}")
    print(f"{'label':10}{''.join(f'{outcome:>10}' for outcome in OUTCOMES)}  median ms  slowest ms")
    for label, spent in times.items():
        row = "".join(f"{counts[label, outcome]:10}" for outcome in OUTCOMES)
        print(f"{label:10}{row}{statistics.median(spent):11.2f}{max(spent):12.2f}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
