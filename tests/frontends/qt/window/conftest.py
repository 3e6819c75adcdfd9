"""The window, with and without a conversation open in it."""

import pytest

from tests.support.window import User
from yologate.frontends.qt.theme import apply_theme
from yologate.models.server_info import USUAL_PORTS
from yologate.protocol import commands


@pytest.fixture
def ports():
    """Where model servers are looked for: nowhere, until a test adds one of its own."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(USUAL_PORTS):
            patch.delitem(USUAL_PORTS, name)
        yield lambda name, port: patch.setitem(USUAL_PORTS, name, port)


@pytest.fixture
def newcomer(qtbot, qapp, ports, link):
    """Has not opened the window yet."""
    apply_theme(qapp, "light")
    made = User(qtbot, link)
    yield made
    made.close()


@pytest.fixture
def user(model, newcomer, workspace):
    """Has a model, and the conversation "one" open."""
    newcomer.send(commands.Open("one", str(workspace.root)))
    return newcomer.open("one")
