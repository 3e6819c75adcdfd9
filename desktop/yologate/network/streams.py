"""A connection as an asyncio byte stream, and as a stream of h11 events."""

import asyncio
import socket
import ssl
from collections.abc import Callable

import h11

CHUNK_BYTES = 1 << 18


class Stream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        # Read already, but not yet used.
        self.unread = b""

    @classmethod
    async def accept(cls, connection: socket.socket, context: ssl.SSLContext | None = None) -> "Stream":
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        transport, protocol = await loop.connect_accepted_socket(
            lambda: asyncio.StreamReaderProtocol(reader), connection, ssl=context
        )
        return cls(reader, asyncio.StreamWriter(transport, protocol, reader, loop))

    async def start_tls_as_server(self, context: ssl.SSLContext, last_reply: bytes) -> None:
        """Turns to TLS straight after `last_reply`, before the client's answer can be read as plain text."""
        loop, plain = asyncio.get_running_loop(), self.writer.transport
        assert isinstance(plain, asyncio.Transport)
        plain.write(last_reply)
        self.reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(self.reader)
        secured = await loop.start_tls(plain, protocol, context, server_side=True)
        assert secured
        protocol.connection_made(secured)
        # Kept, as a writer that is collected closes its transport.
        self._plain, self.writer = self.writer, asyncio.StreamWriter(secured, protocol, self.reader, loop)

    async def read(self) -> bytes:
        data, self.unread = self.unread, b""
        return data or await self.reader.read(CHUNK_BYTES)

    async def write(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def copy_to(self, other: "Stream") -> None:
        while data := await self.read():
            await other.write(data)
        if other.writer.can_write_eof():
            other.writer.write_eof()
        else:
            other._close()

    def _close(self) -> None:
        # In early releases of Python 3.11, a TLS transport that is closed twice can no longer be aborted.
        if not self.writer.is_closing():
            self.writer.close()

    async def finish(self) -> None:
        """Closes once all that was written has gone."""
        self._close()
        await self.writer.wait_closed()

    def abort(self) -> None:
        self.writer.transport.abort()


async def splice(one: Stream, other: Stream) -> None:
    async with asyncio.TaskGroup() as group:
        group.create_task(one.copy_to(other))
        group.create_task(other.copy_to(one))


class HttpStream:
    """One side of an HTTP/1.1 exchange. All that passes is parsed and written afresh, so none can be smuggled."""

    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.state = h11.Connection(role)

    async def receive(self) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            self.state.receive_data(await self.stream.read())
        return event

    async def send(self, event: h11.Event) -> None:
        await self.stream.write(self.state.send(event) or b"")

    async def pass_body_to(self, other: "HttpStream", watch: Callable[[bytes], None] | None = None) -> None:
        while isinstance(event := await self.receive(), h11.Data):
            if watch:
                watch(bytes(event.data))
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def skip_body(self) -> None:
        while self.state.their_state is h11.SEND_BODY:
            await self.receive()

    def next_exchange(self) -> bool:
        """Whether the connection can carry another."""
        if reusable := self.state.our_state is self.state.their_state is h11.DONE:
            self.state.start_next_cycle()
        return reusable

    def switched(self) -> Stream:
        """The bytes that follow, once the two sides have stopped speaking HTTP."""
        self.stream.unread = self.state.trailing_data[0]
        return self.stream
