import pytest

from tests.support.channels import OWNER, SERVERS, quicken
from tests.support.channels.bot import Bot


@pytest.fixture(params=SERVERS)
def name(request):
    return request.param


@pytest.fixture
def server(name, monkeypatch):
    quicken(monkeypatch)
    with SERVERS[name]() as server:
        yield server


@pytest.fixture
def idle_bot(name, server):
    with Bot(name, server.account) as bot:
        bot.tickers.add(server.sender_id(OWNER))
        yield bot


@pytest.fixture
def bot(idle_bot, server):
    assert idle_bot.listen() == "connected"
    server.wait_connected()
    return idle_bot
