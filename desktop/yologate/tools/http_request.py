"""One HTTP request, with no redirect followed."""

import asyncio
import contextlib
import socket
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from yologate.network.addresses import is_loopback, is_own_port, zone_of
from yologate.platform.system_proxy import proxy_for
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.file_types import HEAD_BYTES, is_document

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

MAX_TEXT_BYTES, MAX_DOCUMENT_BYTES = 5_000_000, 50_000_000
TIMEOUT_SECONDS = 60
# Sites such as Wikipedia turn away a library's own name.
_AGENT = {"User-Agent": "Mozilla/5.0 (compatible; Yologate)"}


@dataclass(frozen=True)
class HttpResponse:
    status: int
    media_type: str
    charset: str | None
    data: bytes
    location: str
    # There was more than `data`.
    trimmed: bool

    @property
    def failed(self) -> bool:
        return self.status >= 400


class PrivateAddressError(Exception):
    """Nothing was sent."""


class OwnPortError(Exception):
    """Nothing was sent."""


@dataclass(frozen=True)
class AllowedAddresses:
    """Where a request may go."""

    private: bool = True
    own_ports: Collection[int] = ()

    def refuse_own_port(self, host: str, port: int) -> None:
        if is_own_port(host, port, self.own_ports):
            raise OwnPortError

    def socket(self, address_info: "aiohttp.AddrInfoType") -> socket.socket:
        """Looks at the very address that is connected to, so a name cannot change its answer in between."""
        family, kind, protocol, _, (host, port, *_) = address_info
        self.refuse_own_port(host, port)
        if not self.private and zone_of(host) == "private":
            raise PrivateAddressError
        return socket.socket(family, kind, protocol)


async def load_http() -> None:
    """Loading aiohttp on the loop would stall it."""

    def load() -> None:
        import aiohttp  # noqa: F401

    await asyncio.to_thread(load)


async def _refuse_own_port(url: "URL", allowed: AllowedAddresses) -> None:
    """A proxy on this computer would reach it for us, and only the resolver knows every spelling of an address."""
    if url.port in allowed.own_ports:
        with contextlib.suppress(socket.gaierror):
            for *_, (host, port, *_) in await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port):
                allowed.refuse_own_port(str(host), int(port))


async def request(
    method: str,
    url: str,
    allowed: AllowedAddresses,
    fields: Sequence[tuple[str, str]] = (),
    json: object = None,
    headers: Mapping[str, str] | None = None,
    cookies: "aiohttp.CookieJar | None" = None,
) -> HttpResponse:
    await load_http()
    import aiohttp
    from yarl import URL

    proxy = None if is_loopback(urlsplit(url).hostname or "") else proxy_for(url)
    connector = aiohttp.TCPConnector(socket_factory=None if proxy else allowed.socket, happy_eyeballs_delay=None)
    query = fields if method == "GET" else None
    body = None if method == "GET" or json else aiohttp.FormData(list(fields), charset="utf-8")
    try:
        # As a browser says of a site's own form, without which many refuse it.
        origin = {} if body is None else {"Origin": str(URL(url).origin())}
        async with aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
            headers={**_AGENT, **origin, **(headers or {})},
            cookie_jar=cookies,
        ) as session:
            await _refuse_own_port(URL(url), allowed)
            async with session.request(
                method, url, params=query, data=body, json=json, proxy=proxy, allow_redirects=False
            ) as response:
                return await _read(url, response)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        cause = str(error) or type(error).__name__
        raise YologateError(tr("The request to {url} failed: {cause}", url=url, cause=cause)) from error


async def _read(url: str, response: "aiohttp.ClientResponse") -> HttpResponse:
    data, limit = bytearray(), MAX_TEXT_BYTES
    while len(data) <= limit and (chunk := await response.content.readany()):
        data += chunk
        limit = MAX_DOCUMENT_BYTES if is_document(bytes(data[:HEAD_BYTES])) else MAX_TEXT_BYTES
    location = response.headers.get("Location") if 300 <= response.status < 400 else None
    return HttpResponse(
        response.status,
        response.content_type,
        response.charset,
        bytes(data),
        urljoin(url, location) if location else "",
        len(data) > limit,
    )
