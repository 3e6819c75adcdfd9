"""The model's name resolves nowhere, so only the proxy on loopback can have reached it."""

import asyncio
import contextlib
import os

import pytest

from tests.models.talk import ask
from yologate.protocol.model import ModelError

REMOTE = "http://model.invalid/v1"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks", "socks4"])
async def test_a_socks_proxy_beside_the_one_that_applies_is_harmless(server, connect, monkeypatch, scheme):
    server.apis[f"{REMOTE}/chat/completions"] = server.apis["/v1/chat/completions"]
    monkeypatch.setenv("http_proxy", server.url[:-3])
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{server.port}")
    assert (await ask(await connect(base_url=REMOTE))).message.text == "Done."


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
async def test_a_socks_proxy_is_used(server, connect, monkeypatch, scheme):
    relays = []

    async def copy(reader, writer):
        with contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        relays.append(asyncio.current_task())
        await reader.readexactly(3)
        writer.write(b"\x05\x00")
        await reader.readuntil(b"model.invalid\x00\x50")
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        answers, requests = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        async with contextlib.AsyncExitStack() as stack:
            model = await connect(base_url=REMOTE)
            stack.push_async_callback(model.close)
            assert (await ask(model)).message.text == "Done."
        await asyncio.gather(*relays)


async def test_a_proxy_that_cannot_be_used_is_named_and_not_bypassed(server, connect, monkeypatch):
    monkeypatch.setenv("all_proxy", f"socks4://me:secret@127.0.0.1:{server.port}")
    with pytest.raises(ModelError, match=r"^all_proxy does not name"):
        await connect(base_url=REMOTE)
