"""The listening side of the forwarding proxy: accepts connections, serves each in a task, and ends them all."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Coroutine

from yologate.network.destination import Destination

# After `accept` fails, as it does while no file descriptor is free.
RETRY_SECONDS = 0.1


class ProxyServer:
    def __init__(self, serve: Callable[[socket.socket, Destination | None], Coroutine[None, None, None]]) -> None:
        self._serve = serve
        self._listeners: dict[socket.socket, asyncio.Task[None]] = {}
        self._connections: set[asyncio.Task[None]] = set()

    def listen(self, listener: socket.socket) -> None:
        """Serves the connections that come to this socket, and closes it at the end."""
        listener.setblocking(False)
        self._listeners[listener] = asyncio.create_task(self._accept(listener))
        self._listeners[listener].add_done_callback(lambda _: listener.close())

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                self.serve((await asyncio.get_running_loop().sock_accept(listener))[0])
            except OSError:
                await asyncio.sleep(RETRY_SECONDS)

    def serve(self, accepted: socket.socket, destination: Destination | None = None) -> None:
        """Takes over a connection that was made to the proxy, or was diverted on its way to `destination`."""
        accepted.setblocking(False)
        self._connections.add(task := asyncio.create_task(self._serve(accepted, destination)))
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: accepted.close())

    async def close(self, grace_seconds: float = 0) -> None:
        """With a grace period, what has been sent already is still served, even if it was not yet accepted."""
        listeners, self._listeners = self._listeners, {}
        try:
            if grace_seconds:
                for listener in listeners:
                    with contextlib.suppress(OSError):
                        while True:
                            self.serve(listener.accept()[0])
                # `_accept` may hold one that it has not handed over yet.
                await asyncio.sleep(0)
                if self._connections:
                    await asyncio.wait(self._connections, timeout=grace_seconds)
        finally:
            for task in (tasks := [*listeners.values(), *self._connections]):
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
