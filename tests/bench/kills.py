"""Kills the busy app at random moments, and checks each restart: python -m tests.bench.kills [KILLS] [SEED]"""

import argparse
import collections
import contextlib
import itertools
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.faults.crowd import (
    PATIENCE,
    GoneError,
    User,
    complaints,
    connect,
    require_backends,
    start_app,
    throwaway_world,
)
from tests.faults.workloads import names_in, statuses
from tests.support.desktop import until
from yologate.protocol.commands import Answer, GetOverview, History, Open, Timeline
from yologate.protocol.events import Answered, Parked, Result, Said
from yologate.sandbox.in_place.process_tree import adopting_orphans

USERS = 2
# A conversation and its workspace live through this many kills.
LIFE = 5


def check(user, link):
    def send(command):
        return link.send(command).result(PATIENCE)

    yolo = send(Open(user.id, str(user.root))).yolo
    assert yolo in user.modes, "the mode was lost"
    user.modes = {yolo}
    history = send(History(user.id, limit=100_000)).events
    assert [event for event in user.kept if event not in history] == [], "what was shown is lost"
    said = (event.text for event in history if isinstance(event, Said))
    assert all(text in said for text in user.said), "a message is lost"
    parked = {ask.id for ask in user.parked(send)}
    assert not any(send(Answer(id, True)) for id in user.asks if id not in parked), "a request outlived the app"
    latest = {event.id: event for event in history if isinstance(event, Parked | Answered)}
    assert parked == {id for id, event in latest.items() if isinstance(event, Parked)}, "a parked request is lost"
    results = statuses(event for event in history if isinstance(event, Result))
    standing = [names_in(step.summary)[0] for step in send(Timeline(str(user.root), 100_000)) if not step.undone]
    for name, errand in user.errands.items():
        has_run = errand.has_run()
        assert errand.is_allowed or not has_run, f"{name} ran unapproved"
        assert standing.count(name) == has_run, f"{name}: undo has {standing.count(name)} steps, and it ran: {has_run}"
        errand.status = results.get(name, "")
        if name == user.undoing:
            user.undone = user.undone - {name} if has_run else user.undone | {name}
        if errand.status != "failed":
            assert has_run == (errand.status == "ok" and name not in user.undone), f"{name} is {errand.status!r}"
    assert {path.name for path in user.root.iterdir()} <= user.errands.keys(), "something was left in the workspace"
    user.undoing = None


def keep_busy(user, link):
    with contextlib.suppress(GoneError):
        user.join(link)
        while True:
            user.act()


def left_behind(ours):
    found = []
    for process in set(psutil.Process().children(recursive=True)) - ours:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.cmdline())
            elif process.ppid() == psutil.Process().pid:
                process.wait()
    return found


def check_processes(ours, spared=()):
    def others():
        return [words for words in left_behind(ours) if words and os.path.basename(words[0]) not in spared]

    with contextlib.suppress(AssertionError):
        until(lambda: not others(), seconds=10)
    assert not others(), f"processes outlived the app: {others()}"


def work_until_killed(app, link, users, chance):
    """Counting events, and not seconds, spreads the kills alike on a fast and a slow machine."""
    events, enough, is_time = itertools.count(), chance.randrange(40), threading.Event()
    link.watch(lambda _: is_time.set() if next(events) >= enough else None)
    with ThreadPoolExecutor(len(users)) as pool:
        work = [pool.submit(keep_busy, user, link) for user in users]
        for one in work:
            one.add_done_callback(lambda _: is_time.set())
        is_time.wait(PATIENCE)
        time.sleep(chance.uniform(0, 0.05))
        app.kill()
        app.join()
        link.close()
        for user in users:
            user.arrived.put(None)
        for one in work:
            one.result()


def run(kills, seed, backends):
    chance, moments, faults = random.Random(seed), collections.Counter(), 0
    with throwaway_world() as (folder, model), adopting_orphans():
        require_backends(backends)
        log, users, ours, backends = folder / "log", [], set(), itertools.cycle(backends)
        for number in range(kills + 1):
            backend = next(backends)
            if number and chance.random() < 0.2:
                early = start_app(backend, log)
                time.sleep(chance.uniform(0, 0.15))
                early.kill()
                early.join()
                moments["further kills, while it started"] += 1
            link = connect(app := start_app(backend, log), log)
            # Those that fork the app are the first children.
            ours = ours or set(psutil.Process().children())
            try:
                overview = link.send(GetOverview()).result(PATIENCE)
                assert not (overview.pending or overview.troubles or any(it.busy for it in overview.conversations))
                for user in users:
                    check(user, link)
                check_processes({*ours, psutil.Process(app.pid)})
                assert not complaints(log), complaints(log)
                if number == kills:
                    break
                if not users or number % LIFE == 0:
                    users = [User(folder, random.Random(chance.random())) for _ in range(USERS)]
                work_until_killed(app, link, users, chance)
                moments.update(user.doing for user in users)
                # The next start ends one that was cut off while it set up.
                check_processes(ours, spared=["bwrap"])
            except AssertionError as error:
                print(f"FAULT at kill {number}, before {backend}: {error!r}", flush=True)
                faults, users = faults + 1, []
                log.write_text("")
            finally:
                app.kill()
                app.join()
                link.close()
                model.requests.clear()
            if number % 50 == 49:
                print(f"{number + 1} kills", file=sys.stderr)
    print(f"{kills} kills, {faults} faults. The conversations were: {dict(moments)}")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=500)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--backends", nargs="+", default=["overlay", "snapshot"])
    sys.exit(bool(run(**vars(parser.parse_args()))))
