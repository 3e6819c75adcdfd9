"""One client's connection to the forwarding proxy. It reads CONNECT, TLS and HTTP, and a judge says what passes."""

import asyncio
import base64
import hmac
import re
import socket
import ssl
from typing import Protocol

import h11

from yologate.network.destination import DEFAULT_PORTS, Destination, Url
from yologate.network.http_exchange import HttpExchange, answer_error
from yologate.network.permissions import StoppedError
from yologate.network.streams import HttpStream, Stream
from yologate.network.upstream import ServerConnection, Upstream
from yologate.platform.sockets import peek

MAX_HEAD_BYTES = 65_536
PASSWORD_SECONDS = 30
_TLS_HANDSHAKE = b"\x16"
_CREDENTIALS = re.compile(rb"\nproxy-authorization: basic (\S+)", re.IGNORECASE)
_CHALLENGE = (
    b'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="Yologate"\r\n'
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


class ProxyJudge(Protocol):
    """Decides what passes. The proxy looks up no name and reaches no server until the judge tells it to."""

    async def judge_tunnel(self, connection: "ProxyConnection", destination: Destination) -> None:
        """Handles a CONNECT or a diverted connection, to its end."""

    async def judge_request(self, exchange: HttpExchange) -> None:
        """Forwards one request, answers it, or raises the error that the client is to be told."""


class ProxyConnection:
    def __init__(self, accepted: socket.socket, upstream: Upstream, judge: ProxyJudge, credentials: str = "") -> None:
        """With `credentials`, as "user:password", a client that does not give them is turned away."""
        self.server = ServerConnection(upstream)
        # The client has sent CONNECT, and waits for `confirm_tunnel`.
        self.is_connecting = False
        self._socket, self._judge, self._credentials = accepted, judge, base64.b64encode(credentials.encode())
        self._client: Stream | None = None

    async def serve(self, destination: Destination | None) -> None:
        try:
            await (self._judge.judge_tunnel(self, destination) if destination else self._serve_as_proxy())
            if self._client:
                await self._client.finish()
        except* (OSError, EOFError, ValueError, h11.ProtocolError, StoppedError):
            pass  # The client sees its connection end.
        finally:
            if self._client:
                self._client.abort()
            self.server.close()

    async def _first_head(self) -> bytes:
        # A byte at a time, as what follows a CONNECT has to stay in the socket for TLS to find.
        loop, head = asyncio.get_running_loop(), bytearray()
        while len(head) < MAX_HEAD_BYTES and (byte := await loop.sock_recv(self._socket, 1)):
            head += byte
            if head.endswith((b"\n\r\n", b"\n\n")) or not head[:1].isalpha():
                break
        return bytes(head)

    async def _serve_as_proxy(self) -> None:
        async with asyncio.timeout(PASSWORD_SECONDS if self._credentials else None):
            head = await self._first_head()
        given = _CREDENTIALS.search(head)
        if self._credentials and not (given and hmac.compare_digest(given[1], self._credentials)):
            await (await self.accept()).write(_CHALLENGE)
        elif head.startswith(b"CONNECT "):
            await self._serve_tunnel(head.split(b" ")[1])
        else:
            (client := await self.accept()).unread = head
            await self.serve_http(client)

    async def _serve_tunnel(self, target: bytes) -> None:
        self.is_connecting = True
        try:
            await self._judge.judge_tunnel(self, Destination.parse(target.decode(), DEFAULT_PORTS["https"]))
        except (StoppedError, OSError, ValueError) as error:
            if not self.is_connecting:
                raise
            await answer_error(HttpStream(await self.accept(), h11.SERVER), error)

    async def confirm_tunnel(self) -> None:
        self.is_connecting = False
        await asyncio.get_running_loop().sock_sendall(self._socket, b"HTTP/1.1 200 Connection established\r\n\r\n")

    async def starts_tls(self) -> bool:
        """Waits for the client's first byte."""
        return await peek(self._socket) == _TLS_HANDSHAKE

    async def accept(self, context: ssl.SSLContext | None = None) -> Stream:
        """The client's stream. With a context, TLS ends here."""
        self._client = await Stream.accept(self._socket, context)
        return self._client

    async def serve_http(self, stream: Stream, destination: Destination | None = None, secure: bool = False) -> None:
        """Hands each request to the judge. Without a destination, each names its own."""
        client = HttpStream(stream, h11.SERVER)
        try:
            while isinstance(head := await client.receive(), h11.Request):
                target = head.target.decode("ascii")
                if destination and (not target.startswith("/") or "#" in target):
                    raise ValueError(target)
                url = Url("https" if secure else "http", destination, target) if destination else Url.parse(target)
                await self._judge.judge_request(HttpExchange(client, self.server, head, url, bool(destination)))
                if not client.next_exchange():
                    return
        except (StoppedError, OSError, ValueError, h11.ProtocolError) as error:
            if client.state.our_state is h11.SEND_BODY:
                raise ConnectionAbortedError from error
            await answer_error(client, error)
            # A client that is still sending would otherwise be reset before it had read the answer.
            await client.skip_body()
