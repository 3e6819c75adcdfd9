"""HTTP and WebSocket to one platform. Addresses hold secrets, so no error repeats one."""

import contextlib
import io
import os
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

import aiohttp
from yarl import URL

from yologate.frontends.channels.adapter import ChannelError, CredentialsError, TemporaryError
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.payloads import encode
from yologate.platform.system_proxy import proxy_for
from yologate.text.formatting import one_line
from yologate.text.translation import tr

CALL_SECONDS = 30.0
TRANSFER_SECONDS = 600.0
# A socket that has been quiet for this long is pinged, and given up after half as long again.
HEARTBEAT_SECONDS = 30.0
MAX_ANSWER_BYTES = 8_000_000
MAX_FRAME_BYTES = 4_000_000
# A secret may go to these over plain HTTP, so no name that a resolver could send elsewhere is among them.
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class Upload:
    field: str
    name: str
    data: bytes


@dataclass(frozen=True)
class ChannelResponse:
    status: int
    headers: Mapping[str, str]
    body: bytes = field(repr=False)


class UpgradeRefusedError(TemporaryError):
    headers: Mapping[str, str]


def _proxy(url: URL) -> str | None:
    return None if url.host in _LOOPBACK else proxy_for(str(url))


def _form(fields: Mapping[str, object], upload: Upload) -> aiohttp.FormData:
    form = aiohttp.FormData({name: str(value) for name, value in fields.items()}, quote_fields=False)
    form.add_field(upload.field, io.BytesIO(upload.data), filename=upload.name)
    return form


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):
        return f"HTTP {error.status}"
    if isinstance(error, aiohttp.ClientSSLError | aiohttp.ClientConnectorDNSError):
        # These name the host and no more.
        return str(error)
    if isinstance(error, TimeoutError):
        return tr("no answer came in time")
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return type(error).__name__


class ChannelHttp:
    def __init__(self, service: str, base: str, domains: tuple[str, ...]) -> None:
        """`domains` are those, beside the base address, to which the platform may send us."""
        self.service = service
        self.base = base.strip().rstrip("/")
        self._domains = domains
        self._secrets: dict[str, str] = {}
        self._skew = 0.0
        self._session: aiohttp.ClientSession | None = None

    def now(self) -> float:
        return time.time() + self._skew

    def hide(self, name: str, secret: str) -> None:
        self._secrets[name] = secret

    def cause(self, text: str, code: object) -> str:
        """The platform's own words for an error, made fit to show."""
        for secret in filter(None, self._secrets.values()):
            text = text.replace(secret, "…")
        return f"{one_line(text, 400)} ({one_line(str(code), 80)})".strip()

    def _base(self) -> URL:
        with contextlib.suppress(ValueError):
            base = URL(self.base)
            if base.host and (base.scheme == "https" or (base.scheme == "http" and base.host in _LOOPBACK)):
                return base
        raise CredentialsError(tr("The address of {service} must begin with https://.", service=self.service))

    def checked(self, address: str) -> URL:
        base = self._base()
        with contextlib.suppress(ValueError):
            # What the platform hands back may be signed, so it goes out exactly as it came.
            url = URL(address, encoded=True) if "://" in address[:8] else URL(self.base + address)
            if address.isascii() and address.isprintable() and url.scheme in ("http", "https", "ws", "wss"):
                is_secure = url.scheme in ("https", "wss")
                if (url.host, url.port, is_secure) == (base.host, base.port, base.scheme == "https"):
                    return url
                if any(f".{url.host}".endswith(f".{domain}") for domain in self._domains):
                    return url if is_secure else url.with_scheme(url.scheme + "s")
        raise ChannelError(tr("{service} gave an address that is not one of its own.", service=self.service))

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[aiohttp.ClientSession]:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout(CALL_SECONDS)
            )
        try:
            yield self._session
        except aiohttp.WSServerHandshakeError as error:
            refusal = UpgradeRefusedError(str(errors.unavailable(self.service, _cause(error))))
            refusal.headers = error.headers or {}
            raise refusal from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise errors.unavailable(self.service, _cause(error)) from None

    async def request(
        self,
        method: str,
        address: str,
        body: Mapping[str, object] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        upload: Upload | None = None,
        file_limit: int = 0,
        seconds: float = 0,
    ) -> ChannelResponse:
        """`address` is a path under the base, or one that the platform gave. `file_limit` makes it a download."""
        url = self.checked(address)
        data: aiohttp.FormData | bytes | None = None
        if upload:
            data = _form(body or {}, upload)
        elif body is not None:
            data, headers = encode(body), {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
        total = seconds or (TRANSFER_SECONDS if upload or file_limit else CALL_SECONDS)
        timeout = aiohttp.ClientTimeout(total, connect=CALL_SECONDS, sock_read=CALL_SECONDS if file_limit else None)
        with self._reaching() as session:
            async with session.request(
                method, url, data=data, headers=headers, proxy=_proxy(url), timeout=timeout, allow_redirects=False
            ) as response:
                with contextlib.suppress(ValueError, OverflowError):
                    self._skew = parsedate_to_datetime(response.headers.get("Date", "")).timestamp() - time.time()
                return ChannelResponse(response.status, response.headers, await self._read(response, file_limit))

    async def _read(self, response: aiohttp.ClientResponse, file_limit: int) -> bytes:
        limit = file_limit or MAX_ANSWER_BYTES
        data = io.BytesIO()
        while max(data.tell(), response.content_length or 0) <= limit:
            if not data.write(await response.content.readany()):
                return data.getvalue()
        raise errors.too_large(self.service, limit) if file_limit else self.garbled(response.status)

    def garbled(self, status: int) -> ChannelError:
        """For an answer that is not in the platform's own format: a gateway's, a proxy's or a hotel's."""
        if status == 413:
            return errors.too_long(self.service)
        return errors.unavailable(self.service, tr("its answer could not be read (HTTP {status})", status=status))

    async def fetch(self, address: str, limit: int) -> bytes:
        response = await self.request("GET", address, file_limit=limit)
        if response.status == 200:
            return response.body
        fail = errors.unavailable if response.status >= 500 or response.status == 429 else errors.refused
        raise fail(self.service, f"HTTP {response.status}")

    @contextlib.asynccontextmanager
    async def socket(self, address: str) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        url = self.checked(address)
        with self._reaching() as session:
            async with session.ws_connect(
                url,
                proxy=_proxy(url),
                heartbeat=HEARTBEAT_SECONDS,
                max_msg_size=MAX_FRAME_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            ) as socket:
                yield socket

    async def frame(self, socket: aiohttp.ClientWebSocketResponse) -> bytes:
        message = await socket.receive()
        if message.type is aiohttp.WSMsgType.TEXT:
            return str(message.data).encode()
        if message.type is aiohttp.WSMsgType.BINARY:
            return bytes(message.data)
        raise errors.unavailable(self.service, tr("the connection was lost"))

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()
