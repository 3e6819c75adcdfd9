"""The proxy, DNS and certificates of one run of a command. h11 and cryptography load only once it connects."""

import functools
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path

from yologate.network.addresses import as_address
from yologate.network.certificate_authority import CERTIFICATE_VARIABLES, certificate_bundle, users_roots
from yologate.network.destination import Destination
from yologate.network.dns import StandInDns
from yologate.network.permissions import NetworkJob, NetworkPermissions
from yologate.network.proxy_server import ProxyServer
from yologate.protocol.effects import Effect

# How long what a command sent just before it ended may take to be read, and listed or forwarded.
CLOSING_SECONDS = 1
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy")


class Gateway:
    def __init__(self, job: NetworkJob) -> None:
        self._job = job
        self._permissions = NetworkPermissions(job)
        self._names = StandInDns()
        self._proxy = ProxyServer(self._judge)
        self.blocked, self.permit = self._permissions.blocked, self._permissions.permit
        self.answer_dns, self.listen = self._names.answer, self._proxy.listen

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

    def start_asking(self, ask: Callable[[Effect], Awaitable[bool]] | None) -> None:
        self._permissions.ask = ask

    def serve(self, accepted: socket.socket, address: tuple[str, int] | None = None) -> None:
        """Takes over a connection that was made to the proxy or, with an address, straight to a server."""
        destination = address and Destination(
            self._names.name_of(str(as_address(address[0]) or address[0])), address[1]
        )
        self._proxy.serve(accepted, destination)

    async def _judge(self, accepted: socket.socket, destination: Destination | None) -> None:
        from yologate.network.command_judge import CommandJudge

        await CommandJudge(self._permissions).serve(accepted, destination)

    async def close(self) -> None:
        self._permissions.ask = None
        await self._proxy.close(CLOSING_SECONDS)
