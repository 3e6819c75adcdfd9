"""The gateway of one run of a command. Nothing heavy is loaded until the command connects."""

import asyncio
import functools
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from yologate.network.addresses import as_address
from yologate.network.certificate_authority import CERTIFICATE_VARIABLES, certificate_bundle, users_roots
from yologate.network.destination import Destination
from yologate.network.dns import StandInDns
from yologate.network.permissions import NetworkJob, NetworkPermissions
from yologate.protocol.effects import Effect

if TYPE_CHECKING:
    from yologate.network.upstream import Upstream

# How long what a command sent just before it ended may take to be read, and listed or forwarded.
CLOSING_SECONDS = 1
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy")


class Gateway:
    def __init__(self, job: NetworkJob) -> None:
        self._job = job
        self._permissions = NetworkPermissions(job)
        self._names = StandInDns()
        self._listeners: list[socket.socket] = []
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def blocked(self) -> list[Effect]:
        return self._permissions.blocked

    @property
    def reached_out(self) -> bool:
        return self._permissions.reached_out

    @functools.cached_property
    def certificates(self) -> Path:
        """The one file of ours that the command has to read. Its folder also holds the key."""
        return certificate_bundle(users_roots(self._job.environment))

    def environment(self, port: int, certificates: Path | None = None) -> dict[str, str]:
        """The variables that send a command to a proxy on this loopback port, and have it trust what answers."""
        proxies = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{port}")
        # The command's own servers are there.
        proxies["no_proxy"] = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
        return {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            **dict.fromkeys(CERTIFICATE_VARIABLES, str(certificates or self.certificates)),
            "NODE_USE_ENV_PROXY": "1",
        }

    def answer_dns(self, query: bytes) -> bytes:
        return self._names.answer(query)

    async def permit(self, effect: Effect) -> bool:
        return await self._permissions.permit(effect)

    def listen(self, listener: socket.socket) -> None:
        """Serves the proxy connections that come to this socket, and closes it at the end."""
        listener.setblocking(False)
        self._listeners.append(listener)
        asyncio.get_running_loop().add_reader(listener, self._accept, listener)

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                self.serve(listener.accept()[0])
            except (BlockingIOError, ConnectionAbortedError):
                return

    @functools.cached_property
    def _upstream(self) -> "Upstream":
        from yologate.network.upstream import Upstream

        return Upstream(self._job.environment)

    def serve(self, accepted: socket.socket, address: tuple[str, int] | None = None) -> None:
        """Takes over a connection that was made to the proxy or, with an address, straight to a server."""
        from yologate.network.connection import GatewayConnection

        accepted.setblocking(False)
        destination = address and Destination(
            self._names.name_of(str(as_address(address[0]) or address[0])), address[1]
        )
        task = asyncio.create_task(GatewayConnection(accepted, self._permissions, self._upstream).serve(destination))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: accepted.close())

    async def close(self) -> None:
        self._permissions.stop_asking()
        while self._listeners:
            with self._listeners.pop() as listener:
                asyncio.get_running_loop().remove_reader(listener)
                self._accept(listener)
        if tasks := set(self._tasks):
            try:
                await asyncio.wait(tasks, timeout=CLOSING_SECONDS)
            finally:
                for task in tasks:
                    task.cancel()
            await asyncio.wait(tasks)
