"""The standard streams of a supervised server, in the shape in which asyncio gives those of a child."""

import asyncio
import os
import socket
from typing import Any


class _Stream(asyncio.Protocol):
    def __init__(self, protocol: asyncio.SubprocessProtocol, number: int) -> None:
        self._protocol, self._number = protocol, number

    def data_received(self, data: bytes) -> None:
        self._protocol.pipe_data_received(self._number, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.pipe_connection_lost(self._number, exc)


class ServerPipes(asyncio.SubprocessTransport):
    def __init__(self) -> None:
        super().__init__()
        # A pipe could be opened through /proc, and then what the server starts could send it calls.
        first, second = (end.detach() for end in socket.socketpair())
        pairs = (first, second), os.pipe(), os.pipe()
        self._ours, self.theirs = [ours for ours, _ in pairs], [theirs for _, theirs in pairs]
        self._transports: list[Any] = []

    async def connect(self, pid: int, protocol: asyncio.SubprocessProtocol) -> None:
        loop, self._pid = asyncio.get_running_loop(), pid
        for number, descriptor in enumerate(self._ours):
            connect: Any = loop.connect_read_pipe if number else loop.connect_write_pipe
            stream, file = _Stream(protocol, number), os.fdopen(descriptor, "rb" if number else "wb", 0)
            transport, _ = await connect(lambda it=stream: it, file)
            self._transports.append(transport)
            if number:
                transport.pause_reading()
        protocol.connection_made(self)
        for transport in self._transports[1:]:
            transport.resume_reading()

    def get_pid(self) -> int:
        return self._pid

    def get_pipe_transport(self, fd: int) -> asyncio.BaseTransport:
        transport: asyncio.BaseTransport = self._transports[fd]
        return transport

    def close(self) -> None:
        for descriptor in self._ours[len(self._transports) :]:
            os.close(descriptor)
        self._ours = []
        for transport in self._transports:
            transport.close()
