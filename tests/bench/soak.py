"""Keeps 50 conversations busy, and watches what the app holds: python -m tests.bench.soak [SECONDS]"""

import argparse
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.faults.crowd import User, complaints, connect, require_backends, start_app, throwaway_world

ROUNDS = 10
# After about this many actions a user goes on in a new conversation and workspace.
LIFE = 10
# From the middle of the run to its end. Before that, pools of threads and connections are still filling.
ALLOWED_GROWTH = {"megabytes": 10, "descriptors": 40, "threads": 10, "processes": 0, "mounts": 0}


def resource_use(app):
    # The last sandboxes are taken down after their results are given.
    time.sleep(2)
    return {
        "megabytes": app.memory_info().rss // 10**6,
        "descriptors": app.num_fds(),
        "threads": app.num_threads(),
        "processes": len(app.children(recursive=True)),
        "mounts": len(Path(f"/proc/{app.pid}/mountinfo").read_text().splitlines()),
    }


class Worker:
    def __init__(self, folder, link, seed):
        self._folder, self._link, self._chance = folder, link, random.Random(seed)
        self._user, self.actions = None, 0

    def work(self, deadline):
        while time.monotonic() < deadline:
            if self._user is None or self._chance.randrange(LIFE) == 0:
                self.check()
                self._user = User(self._folder, self._chance)
                self._user.join(self._link)
            self._user.act()
            self.actions += 1

    def check(self):
        if user := self._user:
            user.leave()
            for name, action in user.errands.items():
                assert action.has_run() == (action.is_allowed and action.status == "ok" and name not in user.undone)


def run(seconds, conversations, backend):
    with throwaway_world() as (folder, model), ThreadPoolExecutor(conversations) as pool:
        require_backends([backend])
        app, samples = start_app(backend, folder / "log"), []
        link = connect(app, folder / "log")
        try:
            # Not beside the data folder, where the snapshot backend's sandbox would need a rule for each.
            (workspaces := folder / "workspaces").mkdir()
            workers = [Worker(workspaces, link, seed) for seed in range(conversations)]
            for _ in range(ROUNDS):
                list(pool.map(Worker.work, workers, [time.monotonic() + seconds / ROUNDS] * conversations))
                samples.append(resource_use(psutil.Process(app.pid)))
                print(f"after {sum(worker.actions for worker in workers)} actions: {samples[-1]}", flush=True)
                model.requests.clear()
            for worker in workers:
                worker.check()
        finally:
            link.close()
            app.terminate()
            app.join()
        middle, end = samples[ROUNDS // 2 - 1], samples[-1]
        faults = [f"{name} grew" for name, most in ALLOWED_GROWTH.items() if end[name] - middle[name] > most]
        faults += ["processes are left"] * bool(end["processes"]) + complaints(folder / "log")
    print("\n".join(faults) or "Nothing grew.")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=600)
    parser.add_argument("--conversations", type=int, default=50)
    parser.add_argument("--backend", default="overlay")
    sys.exit(bool(run(**vars(parser.parse_args()))))
