"""The proxy's connection to a real server, on behalf of one client's connection."""

import asyncio
from urllib.parse import SplitResult

import h11

from yologate.network.destination import Destination
from yologate.network.streams import HttpStream, Stream
from yologate.network.upstream import CONNECT_SECONDS, Upstream, proxy_headers
from yologate.text.translation import tr


class ServerConnection:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream = upstream
        self.http: HttpStream | None = None
        # The scheme and destination that it was opened for, and the addresses that were judged.
        self.origin: tuple[str, Destination] | None = None
        self.addresses: set[str] = set()
        # The user's own proxy, if requests go to it by their whole URL and not through a tunnel.
        self.proxy: SplitResult | None = None

    async def open(
        self, destination: Destination, scheme: str, addresses: list[str], *, tunnel: bool, secure: bool
    ) -> Stream:
        """Replaces the connection before it. `tunnel` is whether the user's own proxy is passed by CONNECT."""
        self.close()
        proxy = self.upstream.proxy(destination, scheme)
        async with asyncio.timeout(CONNECT_SECONDS):
            stream = await self.upstream.open(destination, addresses, proxy)
            self.http = HttpStream(stream, h11.CLIENT)
            if proxy and tunnel:
                await _tunnel_through(proxy, stream, destination)
            if secure:
                await self.upstream.secure(stream, destination.host)
        self.origin, self.addresses, self.proxy = (scheme, destination), set(addresses), None if tunnel else proxy
        return stream

    def close(self) -> None:
        if self.http:
            self.http.stream.abort()
        self.http = self.origin = None


async def _tunnel_through(proxy: SplitResult, stream: Stream, destination: Destination) -> None:
    http, target = HttpStream(stream, h11.CLIENT), str(destination).encode()
    await http.send(h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *proxy_headers(proxy)]))
    await http.send(h11.EndOfMessage())
    response = await http.receive()
    if not isinstance(response, h11.Response) or response.status_code // 100 != 2:
        raise ConnectionError(tr("Your proxy refused the connection to {target}.", target=destination))
    http.switched()
