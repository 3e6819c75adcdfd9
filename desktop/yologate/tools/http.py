"""One HTTP request, with no redirect followed."""

import contextlib
import ipaddress
import socket
import urllib.request
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

import aiohttp

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.tools.text import decode

MAX_BODY_BYTES = 5_000_000
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Response:
    text: str
    failed: bool
    location: str
    trimmed: bool


class _PrivateAddressError(Exception):
    pass


def _public_socket(address_info: aiohttp.AddrInfoType) -> socket.socket:
    """Looks at the very address that is connected to, so a name cannot change its answer in between."""
    family, kind, protocol, _, (host, *_) = address_info
    address = ipaddress.ip_address(host)
    if not address.is_global and not address.is_loopback:
        raise _PrivateAddressError
    return socket.socket(family, kind, protocol)


def _proxy(url: str) -> str | None:
    # Not aiohttp's `trust_env`, which would also send the passwords in ~/.netrc.
    parts = urlsplit(url)
    return None if urllib.request.proxy_bypass(parts.netloc) else urllib.request.getproxies().get(parts.scheme)


async def request(method: str, url: str, fields: tuple[tuple[str, str], ...], private: bool) -> Response | None:
    """None, with nothing sent, where the address is a private one and `private` does not allow that."""
    proxy = _proxy(url)
    connector = aiohttp.TCPConnector(
        socket_factory=None if private or proxy else _public_socket, happy_eyeballs_delay=None
    )
    query, body = (fields, None) if method == "GET" else (None, aiohttp.FormData(list(fields), charset="utf-8"))
    try:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
            session.request(method, url, params=query, data=body, proxy=proxy, allow_redirects=False) as response,
        ):
            return await _read(url, response)
    except _PrivateAddressError:
        return None
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        cause = str(error) or type(error).__name__
        raise YologateError(tr("The request to {url} failed: {cause}", url=url, cause=cause)) from error


async def _read(url: str, response: aiohttp.ClientResponse) -> Response:
    data = bytearray()
    while len(data) <= MAX_BODY_BYTES and (chunk := await response.content.readany()):
        data += chunk
    text = None
    if response.charset:
        with contextlib.suppress(LookupError):
            text = data.decode(response.charset, errors="replace")
    if text is None:
        file = decode(bytes(data))
        text = file.text if file else f"[{response.content_type}, not text]"
    location = response.headers.get("Location") if 300 <= response.status < 400 else None
    return Response(
        f"HTTP {response.status}\n{text}",
        not response.ok,
        urljoin(url, location) if location else "",
        len(data) > MAX_BODY_BYTES,
    )
