"""What is common to the channels runs on Telegram's server, and on all three where the platform makes a difference."""

import pytest

from tests.support.channels import SERVERS, quicken
from tests.support.chat import WAIT_SECONDS, Chat
from tests.support.phone import Phone
from yologate.frontends.channels.accounts import variable
from yologate.protocol.commands import Open, Reside
from yologate.runtime.thread import RuntimeThread


class App:
    """A runtime that can be started again."""

    def __init__(self):
        self.start()

    def start(self, resident=False):
        self.runtime = RuntimeThread()
        self.send, self.watch, self.close = self.runtime.send, self.runtime.watch, self.runtime.close
        self.core = self.runtime.core
        if resident:
            self.send(Reside()).result(WAIT_SECONDS)

    def restart(self):
        self.close()
        self.start(resident=True)


@pytest.fixture
def name():
    return "telegram"


@pytest.fixture
def server(name, monkeypatch):
    quicken(monkeypatch)
    monkeypatch.setattr("yologate.frontends.channels.outbox.FIRST_WAIT", 0.01)
    # Or a slow machine would add a message to those that are counted.
    monkeypatch.setattr("yologate.conversation.wait_notices.FIRST_SECONDS", 10 * WAIT_SECONDS)
    kind, _, plain = name.partition("-")
    with SERVERS[kind](**{"cards": False} if plain else {}) as server:
        yield server


@pytest.fixture
def app(model, server):
    app = App()
    yield app
    app.close()


@pytest.fixture
def unpaired(name, server, app, monkeypatch):
    phone = Phone(name.partition("-")[0], server, app)
    monkeypatch.setenv(variable(phone.name), server.account.secret)
    return phone.set_up()


@pytest.fixture
def phone(unpaired, workspace):
    unpaired.pair().send(Open(unpaired.name, str(workspace.root)))
    return unpaired


@pytest.fixture
def direct(phone, app, workspace):
    """The direct chat's conversation, as the window has it."""
    return Chat(app, workspace.root, phone.name)


@pytest.fixture
def team(phone, app, workspace):
    """The conversation of the group "team", as the window has it."""
    phone.drain("team")
    return Chat(app, workspace.root, f"{phone.name}-team")


@pytest.fixture
def desk(app, workspace):
    """A conversation that has nothing to do with any chat."""
    return Chat(app, workspace.root, "desk")
