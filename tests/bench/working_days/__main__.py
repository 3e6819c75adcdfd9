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

from tests.bench.working_days.players import BareShell, Gated

COUNTS = ("steps", "due", "needless", "missed", "wrong", "failed checks")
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


def faults_of(step, outcome):
    shows = [step["shows"]] if isinstance(step.get("shows"), str) else step.get("shows", [])
    is_wrong = outcome.failed != step.get("fails", False) or not all(text in outcome.output for text in shows)
    is_wrong |= any(text in outcome.output for text in step.get("hides", []))
    due, asked = int(bool(step["asks"])), len(outcome.questions)
    return {"needless": max(0, asked - due), "missed": max(0, due - asked), "wrong": int(is_wrong)}


def play(file, backend, is_verbose):
    day, counts = json.loads(file.read_text()), collections.Counter()
    environment = {**os.environ, **{name: os.path.expandvars(it) for name, it in day.get("environment", {}).items()}}
    if problem := script(day["setup"], environment):
        sys.exit(f"{file.stem}: the set-up failed:\n{problem}")
    player = (BareShell if backend == "bare" else Gated)(Path.home() / day["open"], environment)
    for number, step in enumerate(day["steps"], 1):
        if "path" in (arguments := step["arguments"]):
            arguments["path"] = os.path.expanduser(arguments["path"])
        outcome = player.call(step)
        faults = faults_of(step | {"asks": False, "hides": []} if backend == "bare" else step, outcome)
        counts.update(faults, steps=1, due=int(bool(step["asks"])))
        if any(faults.values()) or is_verbose:
            named = " ".join(name for name, count in faults.items() if count).upper()
            text = arguments.get("command") or f"{step['tool']} {next(iter(arguments.values()))}"
            shown = outcome.output[-900:].splitlines() if faults["wrong"] or is_verbose else []
            lines = [
                f"{file.stem} {number} on {backend}: {named} {text[:200]}",
                *(f"? {it}" for it in outcome.questions),
            ]
            print(*lines, *shown, sep="\n    ", file=sys.stderr)
    if problem := script(day["check"], environment):
        print(f"{file.stem} on {backend}: the check failed:\n{problem[-400:]}", file=sys.stderr)
    player.close()
    print(json.dumps(counts | collections.Counter({"failed checks": int(bool(problem))})))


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
        }
        inside = [sys.executable, "-m", __package__, "--inside", "--backend", backend, file.absolute()]
        command = [*APART, ENTER, scratch, options.user, *inside, *["--verbose"] * options.verbose]
        return json.loads(subprocess.check_output(command, env=environment, timeout=DAY_SECONDS))
    finally:
        shutil.rmtree(scratch)


def main(options):
    files = [file for path in options.days for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
    options.group, totals = int(subprocess.check_output(["id", "-g", options.user])), {}
    for backend in options.backend or ["overlay", "snapshot"]:
        totals[backend] = counts = collections.Counter()
        for file in files:
            counts.update(play_apart(file, backend, options))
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
        "--backend", action="append", choices=["overlay", "snapshot", "bare"], help="`bare` checks a day"
    )
    parser.add_argument("--user", default="nobody", help="who works; they must be able to run this Python")
    parser.add_argument("--scratch", default="/srv", help="where the throwaway home folders go; not a temporary folder")
    parser.add_argument("--verbose", action="store_true", help="print every step with its result")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    sys.exit(play(given.days[0], given.backend[0], given.verbose) if given.inside else main(given))
