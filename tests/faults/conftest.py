"""Fixtures for tests that run commands through the app."""

import pytest

from tests.support.model_server import calls
from yologate.protocol.events import Result


@pytest.fixture
def do(backend, chat, model):
    """Makes calls in yolo. Gives the request, or else the last result."""
    chat.say("/yolo")

    def do(*made):
        model.script(calls(*made))
        return chat.say("go") or chat.of(Result)[-1]

    return do
