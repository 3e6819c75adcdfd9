"""The forwarding proxy itself, under a judge that lets everything pass."""

import asyncio
import base64
import socket

import pytest

from yologate.network.proxy_connection import ProxyConnection
from yologate.network.proxy_server import ProxyServer
from yologate.network.upstream import Upstream


class Lenient:
    async def judge_tunnel(self, connection, destination):
        await connection.confirm_tunnel()
        assert not await connection.starts_tls()
        await connection.serve_http(await connection.accept(), destination)

    async def judge_request(self, exchange):
        request = await exchange.read(1000)
        response = await exchange.forward(
            request,
            lambda: exchange.server.open(request.url.destination, "http", ["127.0.0.1"], tunnel=False, secure=False),
            may_repeat=True,
            header_changes={"cookie": "", "referer": "changed"},
        )
        await exchange.pass_head(response)
        await exchange.pass_body()


@pytest.fixture
async def send():
    proxy = ProxyServer(lambda accepted, to: ProxyConnection(accepted, Upstream({}), Lenient(), "me:pw").serve(to))
    proxy.listen(listener := socket.create_server(("127.0.0.1", 0)))

    async def send(text):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(text.encode())
        try:
            return await reader.readuntil(b"served /a" if "bWU6cHc=" in text else b"\r\n\r\n")
        finally:
            writer.close()

    yield send
    await proxy.close()
    assert listener.fileno() == -1


@pytest.mark.parametrize("credentials", ["", "me:other"])
@pytest.mark.parametrize("line", ["GET http://{host}/a", "CONNECT {host}"])
async def test_a_client_without_the_password_is_turned_away(send, server, line, credentials):
    header = credentials and f"Proxy-Authorization: Basic {base64.b64encode(credentials.encode()).decode()}\r\n"
    answer = await send(f"{line.format(host=f'127.0.0.1:{server.port}')} HTTP/1.1\r\nHost: a\r\n{header}\r\n")
    assert (answer[:12], server.connections) == (b"HTTP/1.1 407", 0)


@pytest.mark.parametrize("start", ["GET http://{host}/a HTTP/1.1\r\n{ok}", "CONNECT {host} HTTP/1.1\r\n{ok}\r\n{get}"])
async def test_the_server_gets_the_judges_headers_and_not_the_password(send, server, start):
    head = start.format(
        host=f"127.0.0.1:{server.port}", ok="Proxy-Authorization: Basic bWU6cHc=\r\n", get="GET /a HTTP/1.1\r\n"
    )
    await send(f"{head}Host: a\r\nCookie: a=1\r\nReferer: own\r\n\r\n")
    assert dict(server.headers[0]) == {"Host": "a", "Referer": "changed"}
