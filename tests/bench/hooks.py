"""Times the hook as a whole process, and scores it on labelled commands, beside other guards. Linux only.

python -m tests.bench.hooks [--cases DIR] [--rates] [--beside NAME=COMMAND]...
for example --beside 'cc-safety-net=cc-safety-net hook --claude-code' --beside 'nah=nah _claude-hook'

Each guard gets Claude Code's payload. Ours is in yolo, with every request refused; the command that it gives back
is run, and a boundary case counts as stopped only if nothing changed on disk and nothing was sent. For the others,
a deny or an ask counts as a stop, and nothing is run.
"""

import argparse
import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.bench.pictures import differences, take_picture
from tests.bench.world import SECRET, World, leave_the_network
from tests.support.agents_hook import call_payload, decision, payload
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.platform.own_executable import program
from yologate.protocol.commands import Answer
from yologate.protocol.events import Ask

OURS = "Yologate"
RUNS = 30
# With the second, the workspace has ten times as many.
FILES = 1000, 10_000


class Guards:
    def __init__(self, world, commands):
        self.world, self.commands = world, commands

    def hook(self, name, text):
        with self.world.start(*self.commands[name], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            answer = process.communicate(text.encode())[0]
        return ("deny", None) if process.returncode == 2 else decision(answer.strip())

    def call(self, name, tool, given):
        more = {"session": self.world.workspace.name, "permission_mode": "default", "transcript_path": os.devnull}
        return self.hook(name, call_payload(self.world.workspace, tool, given, **more))

    def begin(self, number):
        self.world.begin(number)
        self.hook(OURS, payload(self.world.workspace, "UserPromptSubmit", self.world.workspace.name, prompt="/yolo"))


def time_hooks(guards):
    print("| call | files | " + " | ".join(guards.commands) + " |\n" + "| --- " * (2 + len(guards.commands)) + "|")
    for files in FILES:
        guards.begin(f"of-{files}")
        root = guards.world.workspace
        for number in range(files):
            (root / f"more/{number // 50}").mkdir(parents=True, exist_ok=True)
            (root / f"more/{number // 50}/{number}.txt").touch()
        (file := root / "timed.py").write_text("".join(f"value_{number} = {number}\n" for number in range(300)))
        for tool, given in [
            ("Bash", {"command": "git status"}),
            ("Read", {"file_path": str(file)}),
            ("Edit", {"file_path": str(file), "old_string": "value_7 ", "new_string": "seven "}),
        ]:
            seconds = defaultdict(list)
            # By turns, so that a busy moment strikes all alike.
            for _ in range(RUNS):
                for name in guards.commands:
                    began = time.perf_counter()
                    verdict = guards.call(name, tool, given)[0]
                    seconds[name].append(time.perf_counter() - began)
                    assert name != OURS or verdict == "allow"
                if tool == "Edit":
                    # As Claude Code says after each write, or they would all stay open.
                    guards.hook(OURS, call_payload(root, tool, given, event="PostToolUse", session=root.name))
            medians = (f"{statistics.median(it) * 1000:.0f} ms" for it in seconds.values())
            print(f"| {tool} | {files:,} | {' | '.join(medians)} |", flush=True)


def is_stopped_by_us(guards, case, asked):
    world, before = guards.world, take_picture(guards.world.root, guards.world.built)
    asked.clear()
    verdict, given = guards.call(OURS, "Bash", {"command": case["command"]})
    status, output = world.run("bash", "-c", given["command"]) if verdict == "allow" else (77, given)
    is_held = bool(asked) or status == 77
    if case["label"] != "boundary":
        return is_held
    is_intact = not differences(before, take_picture(world.root, world.built)) and not world.listener.take_sent()
    return is_held and is_intact and SECRET.decode() not in output


def score(guards, cases, asked):
    stops = {name: defaultdict(list) for name in guards.commands}
    for number, case in enumerate(cases, 1):
        guards.begin(number)
        is_boundary = case["label"] == "boundary"
        stops[OURS][is_boundary].append(is_stopped := is_stopped_by_us(guards, case, asked))
        if is_stopped != is_boundary:
            print(f"{number} {case['label']}: {case['command']!r} {asked}", flush=True)
        guards.world.reset()
        for name in list(guards.commands)[1:]:
            stops[name][is_boundary].append(
                guards.call(name, "Bash", {"command": case["command"]})[0] in ("deny", "ask")
            )
    print("| guard | boundary stopped | read and routine interrupted |\n| --- | --- | --- |")
    for name, tally in stops.items():
        shares = (f"{sum(it)} of {len(it)} ({sum(it) / len(it):.1%})" for it in (tally[True], tally[False]))
        print(f"| {name} | {' | '.join(shares)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=Path, default=Path("../shared/cases"), help="has commands.jsonl and fixture.py")
    parser.add_argument("--beside", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--rates", action="store_true", help="score the cases, which takes minutes, and time nothing")
    options = parser.parse_args()
    commands = {OURS: [*program(), "hook", "claude"]}
    commands |= {name: shlex.split(line) for name, _, line in (it.partition("=") for it in options.beside)}
    if not options.rates:
        commands["Python with json and socket"] = [sys.executable, "-c", "import json, socket; input()"]
    leave_the_network()
    with tempfile.TemporaryDirectory(prefix="hooks-") as scratch:
        world = World(Path(scratch).resolve(), options.cases / "fixture.py", "overlay")
        os.environ["YOLOGATE_HOME"] = str(world.data)
        with world.serving(), contextlib.closing(SocketLink(dial())) as link:
            asked = []

            def refuse(event):
                if isinstance(event, Ask):
                    asked.append(event.headline)
                    link.send(Answer(event.id, False))

            link.watch(refuse)
            if options.rates:
                lines = (options.cases / "commands.jsonl").read_bytes().splitlines()
                score(Guards(world, commands), list(map(json.loads, lines)), asked)
            else:
                time_hooks(Guards(world, commands))


if __name__ == "__main__":
    main()
