"""The proxy, DNS and certificates of one run of a command. h11 and cryptography load only once it connects."""

import asyncio
import functools
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yologate.network.addresses import as_address
from yologate.network.certificate_authority import CERTIFICATE_VARIABLES, certificate_bundle, users_roots
from yologate.network.destination import Destination
from yologate.network.dns import StandInDns
from yologate.network.job import NetworkJob
from yologate.network.permissions import NetworkPermissions
from yologate.network.proxy_server import ProxyServer
from yologate.protocol.effects import Effect

if TYPE_CHECKING:
    from yologate.network.command_judge import CommandJudge

# How long what a command sent just before it ended may take to be read, and listed or forwarded.
CLOSING_SECONDS = 1
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy")


class Gateway:
    def __init__(self, job: NetworkJob) -> None:
        self._job, self._is_closed = job, False
        self._questions: set[asyncio.Task[Any] | None] = set()
        self.permissions = NetworkPermissions(job)
        self._names = StandInDns()
        self._proxy = ProxyServer(lambda accepted, destination: self._judge.serve(accepted, destination))
        self.blocked, self.permit = self.permissions.blocked, self.permissions.permit
        self.answer_dns, self.listen = self._names.answer, self._proxy.listen

    @property
    def reached_out(self) -> bool:
        return self.permissions.reached_out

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
        }

    def start_asking(self, ask: Callable[[Effect], Awaitable[bool]] | None) -> None:
        self.permissions.ask, self.permissions.is_repeatable = ask, False

    def wait_for_permit(self, effect: Effect, loop: asyncio.AbstractEventLoop) -> bool:
        """As `permit`, for a thread that holds a call. The end of the command is a no."""

        async def ask() -> bool:
            self._questions.add(asyncio.current_task())
            return not self._is_closed and await self.permit(effect)

        try:
            return asyncio.run_coroutine_threadsafe(ask(), loop).result()
        except CancelledError:
            return False

    def serve(self, accepted: socket.socket, address: tuple[str, int] | None = None) -> None:
        """Takes over a connection that was made to the proxy or, with an address, straight to a server."""
        destination = address and Destination(
            self._names.name_of(str(as_address(address[0]) or address[0])), address[1]
        )
        self._proxy.serve(accepted, destination)

    @functools.cached_property
    def _judge(self) -> "CommandJudge":
        from yologate.network.command_judge import CommandJudge

        return CommandJudge(self.permissions)

    async def close(self) -> None:
        self.permissions.ask, self._is_closed = None, True
        for question in (questions := list(filter(None, self._questions))):
            question.cancel()
        await asyncio.gather(*questions, return_exceptions=True)
        await self._proxy.close(CLOSING_SECONDS)
