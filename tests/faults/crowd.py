"""The real app as a process, and users who keep its conversations busy at random."""

import asyncio
import contextlib
import importlib
import itertools
import multiprocessing
import os
import queue
import sys
import tempfile
from pathlib import Path

from tests.faults.workloads import KINDS, Errand, message_for, names_in, respond
from tests.support.chat import WAIT_SECONDS
from tests.support.desktop import until
from tests.support.model_server import ScriptedModel
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import HostLeftError, SocketLink
from yologate.protocol.commands import Answer, GetOverview, Open, Review, Say, Undo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Error, Idle, Result
from yologate.sandbox.backend_choice import choose_backend

PATIENCE = 10 * WAIT_SECONDS
_numbers = itertools.count()
# The app is forked from a process that has imported its libraries, which would take most of each start.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    ["openai.resources.chat", "yologate.runtime.thread", "yologate.frontends.cli.main", "tests.faults.crowd"]
)


@contextlib.contextmanager
def throwaway_world():
    """Gives a folder that holds HOME and the data, and the model."""
    with tempfile.TemporaryDirectory(prefix="yologate-", ignore_cleanup_errors=True) as name, ScriptedModel() as model:
        folder, kept = Path(name), {it: os.environ[it] for it in ("PATH", "PYTHONPATH") if it in os.environ}
        (folder / "home").mkdir()
        os.environ.clear()
        os.environ.update(kept, LANG="C.UTF-8", HOME=f"{folder}/home", YOLOGATE_HOME=f"{folder}/data")
        os.environ.update(YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted", TMPDIR=name)
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder}/no-bus"
        model.respond = respond
        yield folder, model


def require_backends(names):
    """Or a weaker one would be tried in its name."""
    for name in names:
        choice = asyncio.run(choose_backend(name))
        assert name == "none" or (choice.backend.is_sandboxed and choice.backend.name == name), choice.problem


def _serve(backend, log):
    os.environ["YOLOGATE_BACKEND"] = backend
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    sys.argv = ["yologate", "serve"]
    importlib.import_module("yologate.__main__").main()


def start_app(backend, log):
    app = _forks.Process(target=_serve, args=(backend, log), daemon=True)
    app.start()
    return app


def connect(app, log):
    """As a real client does, it dials again if the socket was still that of the app before."""

    def attempt():
        assert app.is_alive(), f"the app did not start: {complaints(log)}"
        if connection := dial():
            with contextlib.suppress(HostLeftError), contextlib.ExitStack() as failing:
                link = failing.enter_context(contextlib.closing(SocketLink(connection)))
                link.send(GetOverview()).result(PATIENCE)
                failing.pop_all()
                return link
        return None

    return until(attempt, "the app", PATIENCE)


def complaints(log):
    """The shell is that of the backend's probe, when its watcher is killed under it."""
    return [line for line in log.read_text().splitlines() if not line.startswith(("Yologate is running", "/bin/sh: "))]


class GoneError(Exception):
    pass


class User:
    """Of one conversation. Notes all that the app has acknowledged, and all that it was allowed."""

    def __init__(self, folder, chance):
        self.id, self.chance = f"chat-{next(_numbers)}", chance
        self.root = folder / self.id
        self.root.mkdir()
        self.errands, self.said, self.kept, self.asks = {}, [], [], []
        # More than one while a change is unanswered.
        self.modes = {False}
        self.undone, self.undoing = set(), None
        self.doing = "idle"
        self._steps = {}

    def join(self, link):
        self._link, self.arrived = link, queue.SimpleQueue()
        self.leave = link.watch(self.arrived.put, self.id)
        self._send(Open(self.id, str(self.root)))

    def _send(self, command):
        try:
            return self._link.send(command).result(PATIENCE)
        except YologateError as error:
            if "before it had answered" in str(error) or "has quit" in str(error):
                raise GoneError from error
            raise

    def act(self):
        roll = self.chance.random()
        if roll < 0.15:
            self._switch(False in self.modes)
        elif roll < 0.4 and self._steps:
            self._undo(self.chance.choice(sorted(self._steps)))
        elif roll < 0.6 and (parked := self.parked(self._send)):
            self._allow_parked(self.chance.choice(parked))
        else:
            self._work()
        self.doing = "idle"

    def _say(self, text):
        self._send(Say(self.id, text, "test"))
        self.said.append(text)
        self._follow()

    def parked(self, send):
        return [it.ask for group in send(Review()) if group.conversation == self.id for it in group.requests]

    def _allow_parked(self, ask):
        self.doing = "after a yes to a parked request"
        for call in ask.calls:
            self.errands[names_in(call.summary)[0]].is_allowed = True
        self._send(Answer(ask.id, True, via="test"))
        self._follow()

    def _follow(self):
        while not isinstance(event := self.arrived.get(timeout=PATIENCE), Idle):
            self._hear(event)

    def _switch(self, yolo):
        self.doing = "changing the mode"
        self.modes.add(yolo)
        self._allow_routine()
        self._say("/yolo" if yolo else "/safe")
        self.modes = {yolo}

    def _allow_routine(self):
        for errand in self.errands.values():
            errand.is_allowed |= errand.is_routine and not errand.status and True in self.modes

    def _work(self):
        kinds = self.chance.choices(KINDS, k=self.chance.randint(1, 3))
        errands = [Errand(kind, next(_numbers), self.root) for kind in kinds]
        self.errands |= {errand.name: errand for errand in errands}
        self._allow_routine()
        self.doing = "in a turn"
        self._say(message_for(errands))

    def _undo(self, name):
        self.doing, self.undoing = "undoing", name
        self._send(Undo(str(self.root), self._steps[name], redo=name in self.undone))
        self.undone ^= {name}
        self.undoing = None

    def _hear(self, event):
        if event is None:
            raise GoneError
        assert not isinstance(event, Error), event
        if event.seq:
            self.kept.append(event)
        if isinstance(event, Result):
            assert event.status != "failed", event
            [name] = names_in(event.summary)
            self.errands[name].status = "parked" if event.parked else event.status
            if event.step:
                self._steps[name] = event.step
        elif isinstance(event, Ask):
            self.asks.append(event.id)
            self.doing = "being asked"
            ticked = [call for call in event.calls if self.chance.random() < 0.8]
            with contextlib.suppress(queue.Empty):
                self._hear(self.arrived.get(timeout=self.chance.uniform(0, 0.03)))
            if self.chance.random() < 0.4:
                self.doing = "after Later"
                self._send(Answer(event.id, False, via="test", later=True))
                return
            for call in ticked:
                self.errands[names_in(call.summary)[0]].is_allowed = True
            self.doing = "after an answer"
            self._send(Answer(event.id, True, [call.id for call in ticked], via="test"))
