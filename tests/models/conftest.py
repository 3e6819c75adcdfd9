import pytest

from tests.support.model_server import ScriptedModel
from yologate.models.discovery import open_model
from yologate.protocol.settings import ModelSettings


@pytest.fixture
def server():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
async def connect(server):
    """Opens a model, on the scripted server unless told otherwise, and closes it afterwards."""
    opened = []

    async def open_one(provider="openai", key="", name="m", **settings):
        opened.append(await open_model(ModelSettings(provider, name, **{"base_url": server.url} | settings), key))
        return opened[-1]

    yield open_one
    for model in opened:
        await model.close()
