"""The whole app, with any of its surfaces open on it. Only the model and the vendors are scripted."""

import contextlib
import queue
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conformance import surfaces
from tests.support.channels import SERVERS, quicken
from tests.support.chat import WAIT_SECONDS, Chat
from tests.support.model_server import calls, says
from tests.support.phone import Phone
from yologate.app import App, Connection
from yologate.frontends.channels.accounts import variable
from yologate.models.server_info import USUAL_PORTS
from yologate.protocol.commands import AllSafe, Open, Reside
from yologate.protocol.events import Answered, Ask, Idle, Result, Said


class Stage:
    def __init__(self, request, monkeypatch, model, root):
        self._request, self._monkeypatch, self.model, self.root = request, monkeypatch, model, root
        self._servers, self._open = contextlib.ExitStack(), contextlib.ExitStack()
        self.phones, self._vendors = {}, {}
        for name, kind in SERVERS.items():
            # DingTalk is as it comes, with no card template.
            self._vendors[name] = self._servers.enter_context(kind(**{"cards": False} if name == "dingtalk" else {}))
            monkeypatch.setenv(variable(name), self._vendors[name].account.secret)
        self._pause = None

    def start(self, apart=False, expiry=600):
        """A terminal needs the app `apart`, in a process of its own: a child of the app may only make it stricter."""
        self._monkeypatch.setattr("yologate.approval.pending_requests.EXPIRY_SECONDS", expiry)
        if apart:
            command = [sys.executable, "-m", "tests.conformance.serve", str(expiry)]
            app = subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True)
            self._open.enter_context(app)
            self._open.callback(app.kill)
            assert "running" in app.stderr.readline()
        self.link = Connection()
        self._open.callback(self.link.close)
        self.send(Reside())
        for phone in self.phones.values():
            phone.link = self.link
        return self

    def quit(self):
        self._open.close()

    def close(self):
        with self._servers:
            self.quit()

    def send(self, command):
        return self.link.send(command).result(WAIT_SECONDS)

    def hotkey(self):
        App().store_all_safe()
        self.send(AllSafe("hotkey"))

    def phone(self, name):
        if name not in self.phones:
            self.phones[name] = Phone(name, self._vendors[name], self.link).set_up().pair()
        return self.phones[name]

    def qt(self):
        from yologate.frontends.qt.theme import apply_theme

        apply_theme(self._request.getfixturevalue("qapp"), "light")
        self._request.getfixturevalue("quick")
        qtbot = self._request.getfixturevalue("qtbot")
        self._pause = lambda: qtbot.wait(1)
        return qtbot

    def surface(self, name, conversation):
        """A channel shows its own conversation, and the requests of the others."""
        if name in SERVERS:
            made = surfaces.Channel(self.phone(name))
        self.send(Open(conversation, str(self.root)))
        if name == "window":
            made = surfaces.Window(self.qt(), self.link, conversation)
        elif name == "terminal":
            made = surfaces.Terminal(conversation)
        elif name == "web":
            made = surfaces.Web(self._request.getfixturevalue("browser"), self.link, conversation)
        self._open.callback(made.close)
        return made

    def closing(self, thing):
        return self._open.enter_context(contextlib.closing(thing))

    def chat(self, conversation):
        return Chat(self.link, self.root, conversation)

    def next_of(self, arrivals):
        """Keeps the window's events flowing meanwhile, if there is one."""
        deadline = time.monotonic() + WAIT_SECONDS
        while self._pause and arrivals.empty() and time.monotonic() < deadline:
            self._pause()
        return arrivals.get(timeout=max(0, deadline - time.monotonic()))


class Owner:
    """Acts only through one surface. The runtime's events say when to look, and what really happened."""

    def __init__(self, stage, name, expiry):
        self.stage, self.name, self.model, self.root = stage, name, stage.model, stage.root
        self.conversation = name if name in SERVERS else "main"
        self._expiry = expiry
        self.arrive()

    def arrive(self):
        self.stage.start(self.name == "terminal", self._expiry)
        self.surface = self.stage.surface(self.name, self.conversation)
        self.see, self.see_mode = self.surface.see, self.surface.see_mode
        self.events, self.statuses, self._arrivals = [], [], queue.Queue()
        self.stage.link.watch(self._arrivals.put, self.conversation)

    def until(self, *kinds):
        while True:
            self.events.append(event := self.stage.next_of(self._arrivals))
            if isinstance(event, Result):
                self.statuses.append(event.status)
            if isinstance(event, kinds):
                return event

    def settle(self):
        """The next request, which the surface then shows as `shown`, or None once the turn has ended."""
        ask = self.until(Ask, Idle)
        if isinstance(ask, Idle):
            return None
        self.shown = self.surface.see_request(ask)
        assert ask.headline in self.shown
        return ask

    def say(self, text):
        self.statuses = []
        self.surface.say(text)
        assert self.until(Said).via == self.surface.via
        return self.settle()

    def has_it_try(self, *wanted):
        """Gives a task, for which the model makes these calls in one reply."""
        self.model.script(calls(*wanted), says("That is all."))
        return self.say("Go ahead with the next part")

    def _answered(self, ask, outcome):
        answered = self.until(Answered)
        assert (answered.id, answered.outcome, answered.via) == (ask.id, outcome, self.surface.via)
        return self.settle()

    def allow(self, ask, without=()):
        self.surface.allow(ask, without)
        return self._answered(ask, "approved")

    def refuse(self, ask):
        self.surface.refuse(ask)
        return self._answered(ask, "denied")


@pytest.fixture(scope="module")
def browser():
    from tests.support.web_page import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def stage(request, monkeypatch, model, workspace, home):
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    quicken(monkeypatch)
    for name in list(USUAL_PORTS):
        monkeypatch.delitem(USUAL_PORTS, name)
    with contextlib.closing(Stage(request, monkeypatch, model, workspace.root)) as stage:
        yield stage


@pytest.fixture
def expiry():
    return 600


@pytest.fixture(params=["window", "terminal", "web", "feishu", "dingtalk", "telegram"])
def owner(request, stage, expiry):
    return Owner(stage, request.param, expiry)
