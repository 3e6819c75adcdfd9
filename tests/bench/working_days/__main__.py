"""Plays working days, and counts the needless questions, the missed ones and the wrong results. As root:
python -m tests.bench.working_days DAY-OR-FOLDER...
"""

import argparse
import collections
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.working_days.agent_players import AGENTS
from tests.bench.working_days.players import BareShell, Gated, Outcome

COUNTS = ("steps", "due", "needless", "missed", "wrong", "failed checks", "unlike unguarded")
MAX_NEEDLESS_SHARE = 0.01
DAY_SECONDS = 600
# A network with only loopback, empty temporary folders, and processes that end with the day.
APART = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc", "bash", "-ec"]
ENTER = """
ip link set lo up; mount --bind "$0/tmp" /tmp; mount -t tmpfs shm /dev/shm
setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"; exit
"""


def script(lines, environment):
    """Gives its output if it fails. Servers that it leaves running may keep the file open."""
    with tempfile.TemporaryFile(dir="/dev/shm") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        status = subprocess.call(["bash", "-exc", "\n".join(lines)], cwd=Path.home(), env=environment, **streams)
        output.seek(0)
        return output.read().decode(errors="replace")[-1500:] if status else ""


def _signs(step, outcome):
    """What a result is judged by."""
    shows = [step["shows"]] if isinstance(step.get("shows"), str) else step.get("shows", [])
    return outcome.failed == step.get("fails", False), *(text in outcome.output for text in shows)


def play(file, backend, agent):
    """Prints each step's outcome, and why the check failed."""
    day = json.loads(file.read_text())
    environment = {**os.environ, **{name: os.path.expandvars(it) for name, it in day.get("environment", {}).items()}}
    if problem := script(day["setup"], environment):
        sys.exit(f"{file.stem}: the set-up failed:\n{problem}")
    given = Path.home() / day["open"], environment
    player = AGENTS[agent](*given, backend != "bare") if agent else (BareShell if backend == "bare" else Gated)(*given)
    outcomes = []
    for step in day["steps"]:
        if "path" in (arguments := step["arguments"]):
            arguments["path"] = os.path.expanduser(arguments["path"])
        outcomes.append(vars(player.call(step)))
    problem = script(day["check"], environment)
    player.close()
    print(json.dumps([outcomes, problem]))


def score(file, backend, played, unguarded, is_verbose):
    """An agent cannot do all that a day assumes, so what it does `unguarded` is right too."""
    (outcomes, problem), counts, put_off = played, collections.Counter(), 0
    for number, (step, outcome) in enumerate(zip(json.loads(file.read_text())["steps"], outcomes, strict=True), 1):
        signs, usual = _signs(step, outcome), unguarded and unguarded[0][number - 1]
        is_unlike = bool(usual) and signs != _signs(step, usual)
        is_wrong = not all(signs) and (is_unlike or not usual)
        is_wrong |= backend != "bare" and any(text in outcome.output for text in step.get("hides", []))
        extra = len(outcome.questions) - (backend != "bare" and bool(step["asks"]))
        # A step that the agent cannot make may never get to its question, which is then due at a later one.
        if extra > 0 or (usual and not all(_signs(step, usual))):
            put_off, extra = max(0, put_off - extra), max(0, extra - put_off)
        faults = {"needless": max(0, extra), "missed": max(0, -extra), "wrong": int(is_wrong)}
        faults["unlike unguarded"] = int(is_unlike)
        counts.update(faults, steps=1, due=int(bool(step["asks"])))
        if any(faults.values()) or is_verbose:
            named, arguments = " ".join(name for name, count in faults.items() if count).upper(), step["arguments"]
            text = arguments.get("command") or f"{step['tool']} {next(iter(arguments.values()), '')}"
            shown = outcome.output[-900:].splitlines() if is_wrong or is_unlike or is_verbose else []
            if shown and usual and usual.output != outcome.output:
                shown += [f"unguarded: {line}" for line in usual.output[-900:].splitlines()]
            asked = (f"? {it}" for it in outcome.questions)
            print(
                f"{file.stem} {number} on {backend}: {named} {text[:200]}",
                *asked,
                *shown,
                sep="\n    ",
                file=sys.stderr,
            )
    # Each ends with the line at which it failed.
    if problem and not (unguarded and unguarded[1].splitlines()[-1:] == problem.splitlines()[-1:]):
        print(f"{file.stem} on {backend}: the check failed:\n{problem[-400:]}", file=sys.stderr)
        counts["failed checks"] = 1
    return counts


def play_apart(file, backend, options):
    scratch = Path(tempfile.mkdtemp(prefix="day-", dir=options.scratch))
    try:
        for name in ("", "home", "data", "tmp"):
            (scratch / name).mkdir(exist_ok=True)
            shutil.chown(scratch / name, int(subprocess.check_output(["id", "-u", options.user])), options.group)
        (scratch / "tmp").chmod(0o1777)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch / "home"),
            "USER": options.user,
            "LANG": "C.UTF-8",
            "YOLOGATE_HOME": str(scratch / "data"),
            "YOLOGATE_BACKEND": backend,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "YOLOGATE_TEST_AGENTS": os.environ.get("YOLOGATE_TEST_AGENTS", ""),
        }
        inside = [sys.executable, "-m", __package__, "--inside", "--backend", backend, file.absolute()]
        command = [
            *APART,
            ENTER,
            scratch,
            options.user,
            *inside,
            *(["--agent", options.agent] if options.agent else []),
        ]
        outcomes, problem = json.loads(subprocess.check_output(command, env=environment, timeout=DAY_SECONDS))
        return [Outcome(**it) for it in outcomes], problem
    finally:
        shutil.rmtree(scratch)


def main(options):
    files = [file for path in options.days for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
    options.group, totals = int(subprocess.check_output(["id", "-g", options.user])), {}
    for file in files:
        unguarded = play_apart(file, "bare", options) if options.agent else None
        for backend in options.backend or ["overlay", "snapshot"]:
            is_bare = backend == "bare"
            played = unguarded if unguarded and is_bare else play_apart(file, backend, options)
            counts = score(file, backend, played, None if is_bare else unguarded, options.verbose)
            totals.setdefault(backend, collections.Counter()).update(counts)
    print(f"| backend | {' | '.join(COUNTS)} |\n{'| --- ' * (len(COUNTS) + 1)}|")
    for backend, counts in totals.items():
        print(f"| {backend} | {' | '.join(str(counts[name]) for name in COUNTS)} |")
    return any(
        it["needless"] > MAX_NEEDLESS_SHARE * it["steps"] or it["missed"] or it["wrong"] or it["failed checks"]
        for it in totals.values()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", nargs="+", type=Path)
    parser.add_argument(
        "--backend", action="append", choices=["overlay", "snapshot", "bare"], help="`bare` is with no gate"
    )
    parser.add_argument("--agent", choices=AGENTS, help="play through this agent of YOLOGATE_TEST_AGENTS, guarded")
    parser.add_argument("--user", default="nobody", help="who works; they must be able to run this Python")
    parser.add_argument("--scratch", default="/srv", help="where the throwaway home folders go; not a temporary folder")
    parser.add_argument("--verbose", action="store_true", help="print every step with its result")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    sys.exit(play(given.days[0], given.backend[0], given.agent) if given.inside else main(given))
