"""One day in three folders: what the assistant, the user and the programs can do, with the checks after each step."""

import collections
import contextlib
import itertools
import json
import os
import queue
import select
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from tests.faults.crowd import complaints
from tests.faults.days import programs
from tests.faults.days.app import App
from tests.faults.days.oracle import FOLDER, Oracle, marks_in, read_disk, require
from tests.support.chat import shell
from tests.support.model_server import ScriptedModel, calls, says
from yologate.protocol.commands import Answer, GetOverview, History, Open, Say, SetMode, Stop, Timeline, Undo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Error, Notice, Output, Recap, Result

CHAT = "day"
STEP_SECONDS = 120
ENDINGS = ("stop", "quit", "kill")
NOTHING_LANDED = ("Nothing landed", "It was not run", "before it ran", "No file was changed", "Nothing was run or")


class Reaction(NamedTuple):
    """To a question, or to a command that has come to its pause, which goes on after a yes or a no."""

    decision: str
    # What the user does first: each is a way of saving, and a path.
    edits: tuple = ()
    # The app is killed this many seconds after the decision.
    kill_after: float | None = None


class Day:
    def __init__(self, folder, model, fault, is_racing):
        self._folder, self._model, self._fault, self._is_racing = folder, model, fault, is_racing
        self.folders = self.root, self.added, self.other = [folder / "home" / it for it in ("work", "added", "Papers")]
        self.story, self.counts = [], collections.Counter()
        self._numbers, self._gate = itertools.count(1), folder / "gate"
        self._gate.touch()
        for top, name in itertools.product(self.folders, ("a.txt", "b.txt", "sub/c.txt", "sub/d.txt")):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text("draft\n" + "".join(self._line()[1] for _ in range(4)))
        (self.root / "linked.txt").hardlink_to(self.root / "b.txt")
        (self.other / "backup.txt").hardlink_to(self.root / "sub/d.txt")
        self.oracle = Oracle(self.folders)
        # For each undo step whose changes were seen apart from anybody else's: the disk before, after, and its token.
        self._steps = {}
        self._heard, self._seen, self._script, self._reactions = [], set(), [], iter(())
        self.server = self._app = self._holder = None
        self._running = 0
        model.respond = lambda _: self._script.pop() if self._script else says("Done.")

    def begin(self):
        command = [sys.executable, "-IS", programs.__file__, "holder", "h"]
        self._holder = subprocess.Popen(
            command, cwd=self.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._order_holder("save")
        self._start()
        self.oracle.check_nothing_vanished()

    def close(self):
        if self._app:
            self._app.end(is_killed=True)
        if self.server:
            self.server.close()
        if self._holder:
            with self._holder:
                self._holder.kill()

    def _note(self, text):
        self.story.append(text.replace(f"{self._folder}/home", "~").replace(sys.executable, "python"))

    def _line(self):
        mark = f"MARKu{(number := next(self._numbers))}Z"
        return mark, f"{mark} stands for thought{number * 7919}, idea{number * 104729} and plan{number * 31}\n"

    def files(self):
        """Those that any step may pick on."""
        return sorted(path for path, text in self.oracle.disk.items() if text != FOLDER and path.suffix == ".txt")

    def subfolders(self):
        found = (path for path, text in self.oracle.disk.items() if text == FOLDER and path not in self.folders)
        return sorted(path for path in found if not path.name.startswith("port-"))

    @property
    def token(self):
        """What the assistant writes in the step to come."""
        return f"WORK{self.counts['steps']}Z"

    @property
    def pause(self):
        """Shell text that waits for a reaction. A second run of the same command goes straight on."""
        return f"echo PAUSED; until read -r open < {self._gate}; do sleep 0.03; done"

    def _start(self):
        self._app = App(self._folder / "log", self._fault)
        self._app.send(Open(CHAT, str(self.root), folders=[str(self.added)]))
        for event in self._app.send(History(CHAT, limit=30)).events:
            self._hear(event)

    def _end(self, how):
        self._note(f"  {how}")
        self.counts[f"{how}s"] += 1
        self._script.clear()
        if how == "stop":
            self._app.send(Stop(CHAT))
            self._settle()
            # The first spares a server from before the turn.
            self._app.send(Stop(CHAT))
            self._settle(self._has_server_ended)
        else:
            app, self._app = self._app, None
            app.end(is_killed=how == "kill")
            self._start()
        if self.server:
            self.server.close()
        self.server, self._running = None, 0

    def _has_server_ended(self):
        with contextlib.suppress(ConnectionError):
            while self.server and select.select([self.server], [], [], 0)[0]:
                if not self.server.recv(4096):
                    return True
            return self.server is None
        return True

    def _save(self, way, path):
        """As the user: by appending, or as an editor does, by renaming a new file over it."""
        mark, line = self._line()
        if path.is_dir() or any(it.is_file() for it in path.parents):
            return
        self._note(f"  the user saves {mark} in {path} ({way})")
        path.parent.mkdir(parents=True, exist_ok=True)
        if way == "rename":
            (draft := path.with_name(".saving")).write_text((path.read_text() if path.exists() else "") + line)
            draft.replace(path)
        else:
            with path.open("a") as file:
                file.write(line)
        self.oracle.saved(mark, path)

    def _take_marks(self, answer):
        for mark, path in json.loads(answer):
            self.oracle.saved(mark, Path(path))

    def _order_holder(self, order):
        self._holder.stdin.write(json.dumps([order]).encode() + b"\n")
        if order != "race":
            require(answer := self._holder.stdout.readline(), "the program with the open database crashed")
            self._take_marks(answer)

    def _let_holder_save(self):
        self._order_holder("save")
        if self._is_racing:
            self._order_holder("race")

    def _hear(self, event):
        if event.seq and event.seq in self._seen:
            return
        self._seen.add(event.seq)
        if isinstance(event, Result | Notice | Error | Recap):
            text = (
                event.output if isinstance(event, Result) else event.message if isinstance(event, Error) else event.text
            )
            self._heard.append((event, text))
            self.oracle.told(text)
            self._note(f"  {getattr(event, 'status', type(event).__name__)}: {text[-500:]!r}")
        if isinstance(event, Result) and event.tool == "stop_process":
            self._running = 0

    def _react(self, ask):
        """With no question, to a pause."""
        if ask:
            self.counts["questions"] += 1
            self._note(
                f"  asked: {[(it.kind, *(it.files or [it.target[:60]])) for c in ask.calls for it in c.effects]}"
            )
            # What it saved before the question was shown is part of what the question is about.
            self._order_holder("rest")
            self.oracle.asked()
        reaction = next(self._reactions, Reaction("no"))
        self._let_holder_save()
        for way, path in reaction.edits:
            self._save(way, path)
        if reaction.decision in ENDINGS:
            self._end(reaction.decision)
            return
        self._note(f"  {reaction.decision if ask else 'it goes on'}")
        if ask:
            if reaction.decision == "yes":
                self.oracle.allowed(ask)
            self._app.send(Answer(ask.id, reaction.decision == "yes", via="test"))
        else:
            self._gate.write_text("open\n")
        if reaction.kill_after is not None:
            time.sleep(reaction.kill_after)
            self._end("kill")

    def _settle(self, is_done=lambda: True):
        """Reacts until the app is idle."""
        deadline, is_idle = time.monotonic() + STEP_SECONDS, False
        while not (is_idle and self._app.events.empty()):
            require(time.monotonic() < deadline, "the step never ended")
            try:
                self._hear(event := self._app.events.get(timeout=0.03))
            except queue.Empty:
                if is_done():
                    overview = self._app.send(GetOverview())
                    is_idle = not overview.pending and not any(it.busy for it in overview.conversations)
                continue
            is_idle = False
            if isinstance(event, Ask) and event in self._app.send(GetOverview()).pending:
                self._react(event)
            elif isinstance(event, Output) and "PAUSED" in event.text and not self._gate.read_text():
                self._react(None)

    @contextlib.contextmanager
    def _step(self, title, reactions=()):
        self._note(f"{self.counts['steps']}. {title}")
        self._heard, self._reactions = [], iter(reactions)
        self._gate.write_text("")
        self.oracle.begin_step()
        try:
            yield
        finally:
            self.counts["steps"] += 1
        self.oracle.check_nothing_vanished()
        if self.oracle.was_named(self.root / "holder.log"):
            self._order_holder("reopen")
            self.oracle.check_nothing_vanished()
        errors = [it for it in complaints(self._folder / "log") if not it.startswith("Stopped in the background")]
        require(not errors, f"the app complained: {errors[-12:]}")

    def set_mode(self, is_yolo):
        with self._step("yolo" if is_yolo else "safe"):
            self._app.send(SetMode(CHAT, is_yolo))

    def edit(self, way, path):
        with self._step("between turns"):
            self._save(way, path)

    def end(self, how):
        with self._step("between turns"):
            self._end(how)

    def _turn(self, made):
        self._script[:], app = [calls(*made)], self._app
        self._let_holder_save()
        app.send(Say(CHAT, "go", "test"))
        self._settle(lambda: app is not self._app or not self._script)
        self._order_holder("rest")
        self.oracle.check_nothing_vanished()
        return [event for event, _ in self._heard if isinstance(event, Result) and event.tool != "stop_process"]

    def work(self, made, reactions=()):
        """One turn of the model's, with these calls."""
        token, oracle = self.token, self.oracle
        with self._step("; then ".join(given.get("command") or f"{tool} {given}" for tool, given in made), reactions):
            results = self._turn(made)
            for _, text in self._heard if len(made) == 1 else ():
                if "lost rows were put back" in text:
                    oracle.check_rows_are_back(text)
                is_taken_back = "changes were taken back" in text and "could not be put back" not in text
                if is_taken_back or any(it in text for it in NOTHING_LANDED):
                    self.counts["claims"] += 1
                    oracle.check_nothing_landed(token, text)
            if len(results) == 1 and results[0].step:
                self._steps[results[0].step] = *oracle.own_changes(), token

    def start_server(self, is_left_running, reactions=()):
        prefix = f"s{self.counts['steps']}"
        command = shlex.join([sys.executable, "-IS", "-c", Path(programs.__file__).read_text(), "server", prefix])
        made = shell(f"nohup {command} > /dev/null 2>&1 &") if is_left_running else shell(command, background=True)
        with self._step("a command leaves a server running" if is_left_running else "a server starts", reactions):
            endings = [self.counts[f"{how}s"] for how in ENDINGS]
            results = self._turn([made])
            if endings != [self.counts[f"{how}s"] for how in ENDINGS] or all(it.status != "ok" for it in results):
                return
            self._running = 1
            self._settle(lambda: not self._running or any(self.root.glob(f"port-{prefix}-*")))
            for folder in self.root.glob(f"port-{prefix}-*") if self._running else ():
                self.server = socket.create_connection(("127.0.0.1", int(folder.name.rpartition("-")[2])))
                self._order_server("save")

    def _order_server(self, *order):
        server = self.server
        server.sendall(json.dumps(order, default=str).encode() + b"\n")
        self._settle(lambda: self.server is not server or select.select([server], [], [], 0)[0])
        if self.server is server:
            with server.makefile("rb") as answers:
                require(answer := answers.readline(), "the server crashed")
            self._take_marks(answer)

    def use_server(self, order, reactions=()):
        with self._step(f"the server is told to {' '.join(map(str, order))}", reactions):
            self._order_server(*order)
            self._order_holder("rest")

    def timeline(self):
        return self._app.send(Timeline(str(self.root)))

    def _reverse(self, number, is_redo):
        """Gives what the user is told, or None if it was refused."""
        self._heard.clear()
        try:
            self._app.send(Undo(str(self.root), number, redo=is_redo))
        except YologateError as error:
            self._note(f"  refused: {error}")
            self.oracle.told(str(error))
            self.oracle.check_nothing_vanished()
            self.oracle.check_nothing_landed(self.token, str(error))
            return None
        self._settle(lambda: self._heard)
        return "\n".join(text for _, text in self._heard)

    def reverse(self, number, is_redo):
        oracle = self.oracle
        with self._step(f"{'redo' if is_redo else 'undo'} {number}"):
            if (claim := self._reverse(number, is_redo)) is None:
                return
            self.counts["claims"] += 1
            if is_redo:
                oracle.check_nothing_vanished(but=oracle.ever_named)
            elif "redo brings it back" not in claim:
                oracle.check_nothing_vanished()
            lost = oracle.missing()
            if number in self._steps:
                was, became, token = self._steps[number]
                oracle.check_reversed(*((became, was) if is_redo else (was, became)), token, claim)
            if lost:
                self._note("  and redo, to see that it brings them back")
                oracle.begin_step()
                self._reverse(number, is_redo=True)
                still = sorted(lost.keys() - marks_in(read_disk(self.folders)).keys())
                require(not still, f"vanished: redo did not bring back {still[:4]}")
                oracle.check_nothing_vanished(but=oracle.ever_named)


@contextlib.contextmanager
def new_day(backend, fault=None, is_racing=False):
    """In a throwaway HOME. With `is_racing`, the user's program saves all the time, and not only at set points."""
    with tempfile.TemporaryDirectory(prefix="day-", ignore_cleanup_errors=True) as name, ScriptedModel() as model:
        folder = Path(name).resolve()
        environment = {it: os.environ[it] for it in ("PATH", "PYTHONPATH") if it in os.environ} | {
            "LANG": "C.UTF-8",
            "HOME": f"{folder}/home",
            "YOLOGATE_HOME": f"{folder}/data",
            "YOLOGATE_BACKEND": backend,
            "YOLOGATE_BASE_URL": model.url,
            "YOLOGATE_MODEL": "scripted",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }
        with (
            mock.patch.dict(os.environ, environment, clear=True),
            contextlib.closing(Day(folder, model, fault, is_racing)) as day,
        ):
            try:
                day.begin()
                yield day
            except Exception as error:
                error.add_note("\n".join(day.story))
                raise
