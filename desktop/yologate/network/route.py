"""The last step to a server, once a request or connection has been let through."""

import asyncio
import ssl
from urllib.parse import SplitResult

import h11

from yologate.network.addresses import is_loopback
from yologate.network.destination import Destination
from yologate.network.effects import connection_effect
from yologate.network.permissions import NetworkPermissions
from yologate.network.streams import HttpStream, Stream
from yologate.network.upstream import CONNECT_SECONDS, Upstream, proxy_headers
from yologate.text.translation import tr


class Route:
    def __init__(self, permissions: NetworkPermissions, upstream: Upstream, opened: list[Stream]) -> None:
        self.upstream = upstream
        self._permissions = permissions
        # Whoever owns this list closes what is in it.
        self._opened = opened

    async def resolve(self, destination: Destination, scheme: str) -> list[str]:
        addresses = await self.upstream.resolve(destination, scheme)
        for address in addresses:
            self._permissions.refuse_own_port(Destination(address, destination.port))
        return addresses

    async def connect(
        self, destination: Destination, addresses: list[str], proxy: SplitResult | None, tunnel: bool, secure: bool
    ) -> Stream:
        async with asyncio.timeout(CONNECT_SECONDS):
            stream = await self.upstream.open(destination, addresses, proxy)
            self._opened.append(stream)
            if proxy and tunnel:
                await pass_proxy(stream, destination, proxy)
            if secure:
                await self._secure(stream, destination)
        return stream

    def drop(self, stream: Stream) -> None:
        stream.abort()
        self._opened.remove(stream)

    async def _secure(self, stream: Stream, destination: Destination) -> None:
        try:
            await self.upstream.secure(stream, destination.host)
        except ssl.SSLCertVerificationError:
            if is_loopback(destination.host):
                # A development server's own certificate, which only the command can judge.
                self._permissions.block(connection_effect(destination))
            raise

    async def tunnel(self, destination: Destination, scheme: str = "", secure: bool = False) -> Stream:
        """For traffic that nobody reads on its way."""
        addresses, proxy = await self.resolve(destination, scheme), self.upstream.proxy(destination, scheme)
        stream = await self.connect(destination, addresses, proxy, tunnel=True, secure=secure)
        self._permissions.reached_out = True
        return stream


async def pass_proxy(stream: Stream, destination: Destination, proxy: SplitResult) -> None:
    http, target = HttpStream(stream, h11.CLIENT), str(destination).encode()
    await http.send(h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *proxy_headers(proxy)]))
    await http.send(h11.EndOfMessage())
    response = await http.receive()
    if not isinstance(response, h11.Response) or response.status_code // 100 != 2:
        raise ConnectionError(tr("Your proxy refused the connection to {target}.", target=destination))
    http.switched()
