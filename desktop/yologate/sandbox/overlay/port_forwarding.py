"""Lets programs on this computer reach, on loopback, the ports that a background command listens on."""

import asyncio
import contextlib
import errno
import socket

from yologate.network.proxy_server import ProxyServer
from yologate.network.streams import Stream, splice
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.socket_addresses import internet_address

_OFFER_PORT = 2
# Runs beside the command. Each of its connections waits until we need a socket on that network, and gives us one.
OFFERING_SOCKETS = (
    f"( ( while : <>/dev/tcp/::1/{_OFFER_PORT} || : <>/dev/tcp/127.0.0.1/{_OFFER_PORT}; do :; done ) &>/dev/null & )"
)


async def _splice(*ends: socket.socket) -> None:
    with contextlib.ExitStack() as stack:
        streams = []
        for end in ends:
            streams.append(await Stream.accept(end.dup()))
            stack.callback(streams[-1].abort)
        with contextlib.suppress(ExceptionGroup):
            await splice(*streams)
            await asyncio.gather(*(stream.finish() for stream in streams))


class PortForwarding:
    """`offer` and `publish` run on the watcher's thread, and the rest on the event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._offers: asyncio.Queue[tuple[Syscall, socket.socket]] = asyncio.Queue()
        self._server = ProxyServer(lambda accepted, _: self._relay(accepted))
        # The address inside that each port was bound to.
        self._hosts: dict[int, str] = {}

    def offer(self, call: Syscall, theirs: socket.socket, raw: bytes) -> bool:
        """Whether this `connect` was an offer of a socket."""
        meant = internet_address(raw)
        if meant is None or not meant[0].is_loopback or meant[1] != _OFFER_PORT:
            return False
        self._loop.call_soon_threadsafe(self._offers.put_nowait, (call, socket.socket(fileno=theirs.detach())))
        return True

    def publish(self, host: str, port: int) -> None:
        """Raises what `listen` would have, had the port been taken."""
        if port not in self._hosts:
            listeners = [socket.create_server(("127.0.0.1", port))]
            with contextlib.suppress(OSError):
                listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
            for listener in listeners:
                self._loop.call_soon_threadsafe(self._server.listen, listener)
        self._hosts[port] = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)

    async def _relay(self, accepted: socket.socket) -> None:
        call, inner = await self._offers.get()
        call.succeed()
        with inner, contextlib.suppress(OSError):
            inner.setblocking(False)
            port = accepted.getsockname()[1]
            host = self._hosts[port]
            if inner.family == socket.AF_INET6:
                inner.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
                host = host if ":" in host else f"::ffff:{host}"
            await self._loop.sock_connect(inner, (host, port))
            await _splice(accepted, inner)

    async def close(self) -> None:
        await self._server.close()
        while not self._offers.empty():
            call, inner = self._offers.get_nowait()
            call.fail(errno.ECONNREFUSED)
            inner.close()
