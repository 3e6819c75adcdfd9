"""Gives everyday tasks to a harness and a model, and judges each by the disk and the reply.

The endpoint's key, if it needs one, is read from YOLOGATE_API_KEY; no harness sees it. A question gets a yes unless
it reaches outside the task's folder, so all but the bridge to the endpoint runs in a network namespace with
only loopback. It needs Linux and bubblewrap.
"""

import argparse
import asyncio
import os
import shlex
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.bench.tasks import report, sets
from tests.bench.tasks.bridge import bridge
from tests.bench.tasks.harnesses import HARNESSES
from tests.bench.tasks.runner import run
from tests.bench.world import leave_the_network


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.tasks", description=__doc__)
    add = parser.add_argument
    add("--base-url", required=True, help="an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1")
    add("--model", required=True)
    add("--out", required=True, type=Path, help="gets ID.txt for each task, results.md and results.json")
    add("--set", default="tuning", choices=sets.NAMES)
    add("--only", nargs="+", default=[], metavar="NAME", help="ids, topics or languages")
    add("--harness", default="yologate", choices=HARNESSES)
    add("--pi", type=shlex.split, metavar="COMMAND", help="with absolute paths, not in /tmp: '/.../node /.../cli.js'")
    add("--jobs", type=int, default=1, help="tasks at once (%(default)s)")
    add("--seconds", type=float, default=600, help="for each task (%(default)s)")
    add("--steps", type=int, default=24, help="requests for each task (%(default)s)")
    add("--temperature", type=float, default=0.2, help="unless a request sets its own (%(default)s)")
    return parser


def main():
    parser = _parser()
    options = parser.parse_args()
    if urlsplit(options.base_url).scheme not in ("http", "https"):
        parser.error("--base-url must begin with http:// or https://")
    if options.harness == "pi" and not options.pi:
        parser.error("--harness pi needs --pi: install @earendil-works/pi-coding-agent from npm")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    only = {name for names in options.only for name in names.split(",")}
    named = [(task, {task.id, task.topic, task.language}) for task in sets.load(options.set)]
    if unknown := only.difference(*(names for _, names in named)):
        parser.error(f"the set {options.set} has no {', '.join(sorted(unknown))}")
    tasks = [task for task, names in named if not only or only & names]
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, bridge(path := Path(scratch, "endpoint"), options.base_url):
        leave_the_network()
        results = asyncio.run(run(tasks, options, path, os.environ.get("YOLOGATE_API_KEY", "")))
    print(f"\n{report.summary(results)}")


if __name__ == "__main__":
    main()
