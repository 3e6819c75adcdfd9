"""One connection from a command: finds out what it speaks, and forwards what may pass."""

import asyncio
import contextlib
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterator

import h11

from yologate.network.certificate_authority import authority_file, server_context
from yologate.network.destination import DEFAULT_PORTS, Destination
from yologate.network.effects import MESSAGE_PORTS, connection_effect
from yologate.network.http_exchange import HttpExchanges, answer
from yologate.network.permissions import NetworkPermissions, StoppedError
from yologate.network.route import Route
from yologate.network.smtp import MAIL_PORTS, SECURE_MAIL_PORT, SmtpSession
from yologate.network.streams import HttpStream, Stream, splice
from yologate.network.upstream import Upstream

# How long a client may stay silent before we take it to be waiting for the server to speak first.
SILENCE_SECONDS = 1
# FTP, SSH, Telnet and MySQL, whose servers do.
_GREETING_PORTS = MESSAGE_PORTS | {21, 22, 23, 3306}
_TLS_HANDSHAKE = b"\x16"
_HTTP_START = re.compile(rb"(?!PRI )[A-Z-]{3,20} (/|\*|https?://)")


async def _context(destination: Destination) -> ssl.SSLContext:
    return await asyncio.to_thread(lambda: server_context(authority_file(), destination.host))


class GatewayConnection:
    def __init__(self, accepted: socket.socket, permissions: NetworkPermissions, upstream: Upstream) -> None:
        self._socket = accepted
        self._permissions = permissions
        self._streams: list[Stream] = []
        self._route = Route(permissions, upstream, self._streams)

    async def serve(self, destination: Destination | None) -> None:
        try:
            await (self._direct(destination) if destination else self._proxied())
            if self._streams:
                await self._client.finish()
        except* (OSError, h11.ProtocolError, StoppedError):
            pass  # The command sees its connection end, and what was stopped is listed.
        finally:
            for stream in self._streams:
                stream.abort()

    async def _accept(self, context: ssl.SSLContext | None = None) -> Stream:
        self._client = await Stream.accept(self._socket, context)
        self._streams.append(self._client)
        return self._client

    async def _peek(self) -> bytes:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._socket, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(self._socket)
        return self._socket.recv(1, socket.MSG_PEEK)

    async def _proxied(self) -> None:
        # A byte at a time, as what follows a CONNECT has to stay in the socket for TLS to find.
        loop, head = asyncio.get_running_loop(), bytearray()
        while b"CONNECT ".startswith(head[:8]) and not head.endswith((b"\n\r\n", b"\n\n")) and len(head) < 1 << 14:
            if not (byte := await loop.sock_recv(self._socket, 1)):
                return
            head += byte
        if not head.startswith(b"CONNECT "):
            (await self._accept()).unread = bytes(head)
            await HttpExchanges(self._client, self._permissions, self._route).serve()
            return
        try:
            destination = Destination.parse(head.split(b" ")[1].decode(), DEFAULT_PORTS["https"])
            self._permissions.refuse_own_port(destination)
            if destination.port == 22:
                await self._require_open(destination)
            server = await self._route.tunnel(destination, "https") if self._permissions.is_open(destination) else None
        except (StoppedError, OSError, ValueError) as error:
            await answer(HttpStream(await self._accept(), h11.SERVER), error)
            return
        await loop.sock_sendall(self._socket, b"HTTP/1.1 200 Connection established\r\n\r\n")
        await (splice(await self._accept(), server) if server else self._direct(destination))

    async def _require_open(self, destination: Destination) -> None:
        if not self._permissions.is_open(destination):
            await self._permissions.require(connection_effect(destination))

    async def _first(self, destination: Destination, read: Callable[[], Awaitable[bytes]]) -> bytes | None:
        """What the client says first, or None if it waits for the server."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None if destination.port in DEFAULT_PORTS.values() else SILENCE_SECONDS):
                return await read()
        return None

    async def _direct(self, destination: Destination) -> None:
        self._permissions.refuse_own_port(destination)
        if destination.port in MAIL_PORTS and not self._permissions.is_open(destination):
            await self._take_mail(destination)
            return
        unread = self._permissions.is_open(destination) or destination.port in _GREETING_PORTS
        first = None if unread else await self._first(destination, self._peek)
        secure = first == _TLS_HANDSHAKE
        client = await (self._end_tls(destination) if secure else self._accept())
        if first:
            first = await self._first(destination, client.read)
            client.unread = first or b""
        if first == b"":
            return
        if first and _HTTP_START.match(first):
            await HttpExchanges(
                client, self._permissions, self._route, destination, "https" if secure else "http"
            ).serve()
            return
        await self._require_open(destination)
        await splice(client, await self._route.tunnel(destination, secure=secure))

    async def _take_mail(self, destination: Destination) -> None:
        client = await (self._end_tls(destination) if destination.port == SECURE_MAIL_PORT else self._accept())
        with self._noting_distrust(destination):
            await SmtpSession(
                client, destination, self._permissions, self._route, lambda: _context(destination)
            ).serve()

    async def _end_tls(self, destination: Destination) -> Stream:
        with self._noting_distrust(destination):
            return await self._accept(await _context(destination))

    @contextlib.contextmanager
    def _noting_distrust(self, destination: Destination) -> Iterator[None]:
        try:
            yield
        except ssl.SSLError:
            # It does not trust our authority, so it can only work with the host open to it.
            self._permissions.block(connection_effect(destination))
            raise
