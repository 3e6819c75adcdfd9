import pytest

from tests.support.model_server import calls
from yologate.protocol.events import Result


@pytest.fixture
def use(chat, model):
    """Makes one call in yolo, which must not ask, and gives its result."""
    chat.say("/yolo")

    def use(tool, **arguments):
        model.script(calls((tool, arguments)))
        assert chat.say("go") is None
        return chat.of(Result)[-1]

    return use
