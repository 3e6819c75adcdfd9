"""Name look-ups and connections to real servers, with the user's own proxy and root certificates."""

import asyncio
import base64
import socket
import ssl
from collections.abc import Mapping
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import h11

from yologate.network.addresses import is_loopback
from yologate.network.certificate_authority import client_context, users_roots
from yologate.network.destination import DEFAULT_PORTS, Destination
from yologate.network.streams import HttpStream, Stream
from yologate.text.translation import tr

CONNECT_SECONDS = 30


class Upstream:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def _setting(self, name: str) -> str:
        return self._environment.get(name) or self._environment.get(name.upper(), "")

    def proxy(self, destination: Destination, scheme: str) -> SplitResult | None:
        """The user's own proxy for this destination. Other protocols than HTTP go direct, as they would bare."""
        url = scheme and (self._setting(f"{scheme}_proxy") or self._setting("all_proxy"))
        if not url or is_loopback(destination.host):
            return None
        if proxy_bypass_environment(str(destination), {"no": self._setting("no_proxy")}):
            return None
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme not in DEFAULT_PORTS:
            raise ConnectionError(tr("Only an HTTP or HTTPS proxy can be used, not {kind}.", kind=proxy.scheme))
        return proxy

    async def resolve(self, destination: Destination, scheme: str = "") -> list[str]:
        """Looked up once, so that the addresses that are judged are those that are used."""
        host = "localhost" if destination.host.endswith(".localhost") else destination.host
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, destination.port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if self.proxy(destination, scheme):
                return []
            raise
        return [str(address[0]) for *_, address in found]

    async def _context(self) -> ssl.SSLContext:
        roots, folder = users_roots(self._environment), self._environment.get("SSL_CERT_DIR")
        return await asyncio.to_thread(client_context, roots, folder)

    async def secure(self, stream: Stream, host: str) -> None:
        await stream.writer.start_tls(await self._context(), server_hostname=host)

    async def open(self, destination: Destination, addresses: list[str], proxy: SplitResult | None) -> Stream:
        """A connection to the server, or to the proxy that stands before it."""
        if proxy:
            context = await self._context() if proxy.scheme == "https" else None
            port = proxy.port or DEFAULT_PORTS[proxy.scheme]
            return Stream(*await asyncio.open_connection(proxy.hostname, port, ssl=context))
        for address in addresses[:-1]:
            try:
                async with asyncio.timeout(CONNECT_SECONDS / len(addresses)):
                    return Stream(*await asyncio.open_connection(address, destination.port))
            except OSError:
                continue
        return Stream(*await asyncio.open_connection(addresses[-1], destination.port))


def proxy_headers(proxy: SplitResult) -> list[tuple[bytes, bytes]]:
    if proxy.username is None:
        return []
    account = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(account.encode()))]


class ServerConnection:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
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
        proxy = self._upstream.proxy(destination, scheme)
        async with asyncio.timeout(CONNECT_SECONDS):
            stream = await self._upstream.open(destination, addresses, proxy)
            self.http = HttpStream(stream, h11.CLIENT)
            if proxy and tunnel:
                await _tunnel_through(proxy, stream, destination)
            if secure:
                await self._upstream.secure(stream, destination.host)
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
