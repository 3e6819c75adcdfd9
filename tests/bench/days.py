"""Plays random days until the time is up, and checks that nothing vanishes: python -m tests.bench.days"""

import argparse
import collections
import itertools
import sys
import time
import traceback

from tests.bench.world import leave_the_network
from tests.faults.crowd import require_backends
from tests.faults.days.day import new_day
from tests.faults.days.plants import PLANTS
from tests.faults.days.random_steps import play

COUNTS = ("days", "steps", "questions", "claims", "stops", "quits", "kills", "failures")


def run(seconds, seed, backend, plant, calm):
    backends, counts, end = (
        [backend] if backend else ["overlay", "snapshot"],
        collections.Counter(),
        time.time() + seconds,
    )
    require_backends(backends)
    for number in itertools.count(seed):
        name, day = backends[number % len(backends)], None
        try:
            with new_day(name, plant, not calm) as day:
                play(day, number, is_racing=not calm)
        except Exception as error:
            counts["failures"] += 1
            options = f"--seconds 0 --seed {number} --backend {name}" + " --calm" * calm
            print(f"FAILURE ({options}{f' --plant {plant}' if plant else ''}): {error}")
            if not isinstance(error, AssertionError):
                traceback.print_tb(error.__traceback__, file=sys.stdout)
            print(*getattr(error, "__notes__", ()), "", sep="\n", flush=True)
        counts.update(day.counts if day else {}, days=1)
        if time.time() >= end:
            break
    print(", ".join(f"{counts[name]} {name}" for name in COUNTS))
    return counts["failures"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600, help="no day starts after this; 0 plays one")
    parser.add_argument("--seed", type=int, default=0, help="of the first day; each further day takes the next")
    parser.add_argument("--backend", choices=["overlay", "snapshot"], help="by default they take turns")
    parser.add_argument("--plant", choices=PLANTS, help="a fault to search for")
    parser.add_argument("--calm", action="store_true", help="leave out what depends on timing, as the test suite does")
    arguments = parser.parse_args()
    leave_the_network()
    sys.exit(bool(run(**vars(arguments))))
