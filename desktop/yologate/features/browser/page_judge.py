"""The proxy's judge for one conversation's tabs. Each request is read whole, and goes only if the guard admits it."""

import contextlib
import functools
import re
import secrets
import socket
import ssl
import zlib
from collections.abc import Mapping
from http import HTTPStatus

import h11

from yologate.features.browser.page_request import PageRequest
from yologate.features.browser.request_guard import AllowedRequest, RequestGuard
from yologate.features.browser.websockets import WebSocket
from yologate.network.destination import Destination
from yologate.network.http_exchange import HttpExchange
from yologate.network.proxy_connection import ProxyConnection
from yologate.text.formatting import size_text

PROXY_USER = "yologate"
MAX_REQUEST_BYTES = 64_000_000
MAX_RESPONSE_BYTES = 200_000_000
MAX_LEARNT_BYTES = 4_000_000

_TEXT = re.compile(rb"text/|json|javascript|xml")


class PageJudge:
    def __init__(self, guard: RequestGuard, tls_context: ssl.SSLContext) -> None:
        self._guard, self._tls_context = guard, tls_context
        # Any program on this computer can connect to the proxy's port.
        self.password = secrets.token_urlsafe(24)
        self.was_used = False

    async def serve(self, accepted: socket.socket, destination: Destination | None) -> None:
        await ProxyConnection(accepted, self._guard.upstream, self, f"{PROXY_USER}:{self.password}").serve(destination)

    async def judge_tunnel(self, connection: ProxyConnection, destination: Destination) -> None:
        """No tunnel passes unread. A WebSocket without TLS comes through one too."""
        await connection.confirm_tunnel()
        secure = await connection.starts_tls()
        await connection.serve_http(await connection.accept(self._tls_context if secure else None), destination, secure)

    async def judge_request(self, exchange: HttpExchange) -> None:
        self.was_used = True
        request, held_requests = PageRequest(**vars(await exchange.read(MAX_REQUEST_BYTES))), self._guard.held_requests
        await exchange.client.skip_body()
        if request.is_preflight and request.headers["access-control-request-method"] not in ("GET", "HEAD"):
            await _answer(exchange, 204, _preflight_headers(request))
            return
        if not request.whole:
            held_requests.note(f"Not sent, as it is larger than {size_text(MAX_REQUEST_BYTES)}: {request.label}")
        allowed = None
        try:
            if request.whole and not request.is_background:
                allowed = await self._guard.admit(request)
            if allowed:
                await self._forward(exchange, request, allowed)
                return
        except (OSError, ValueError, h11.ProtocolError) as error:
            if exchange.client.state.our_state is not h11.SEND_RESPONSE:
                raise
            exchange.server.close()
            if request.is_top or request.writes:
                held_requests.note(f"Failed: {request.label} ({error or type(error).__name__})")
        finally:
            if allowed and allowed.held:
                allowed.held.ended.set()
        # With 204 the page stays as it is, with its form filled in.
        await _answer(exchange, 204 if request.is_navigation else 502 if allowed else 403, {})

    async def _forward(self, exchange: HttpExchange, request: PageRequest, allowed: AllowedRequest) -> None:
        url, server = request.url, exchange.server
        is_secure = url.scheme == "https"
        # Compression that we could not read is not offered.
        changes = {"sec-websocket-extensions": "", "available-dictionary": "", **allowed.headers}
        changes["accept-encoding"] = "identity" if "range" in request.headers else "gzip"
        connect = functools.partial(
            server.open, url.destination, url.scheme, allowed.addresses, tunnel=exchange.is_tunnelled, secure=is_secure
        )
        may_repeat = not allowed.held and server.addresses == set(allowed.addresses)
        response = await exchange.forward(request, connect, may_repeat=may_repeat, header_changes=changes)
        headers = dict(response.headers)
        location = headers.get(b"location", b"").decode("latin-1")
        self._guard.note_response(request, allowed, response.status_code, location)
        self._guard.typed.learn(b" ".join(value for _, value in response.headers))
        await exchange.pass_head(response, _as_download(headers) if request.is_top else {})
        if allowed.held:
            allowed.held.ended.set()
        if response.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
            await WebSocket(self._guard, request, *exchange.switched()).run()
        else:
            await exchange.pass_body(_BodyWatcher(self._guard, headers).see)


class _BodyWatcher:
    """Limits the size of a response, and teaches the guard the words in it."""

    def __init__(self, guard: RequestGuard, headers: Mapping[bytes, bytes]) -> None:
        self._guard, self._size, self._tail = guard, 0, b""
        self._gzip = zlib.decompressobj(wbits=31) if headers.get(b"content-encoding") == b"gzip" else None
        self._to_learn = MAX_LEARNT_BYTES if _TEXT.search(headers.get(b"content-type", b"text/")) else 0

    def see(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > MAX_RESPONSE_BYTES:
            self._guard.held_requests.note(f"An answer was cut off at {size_text(MAX_RESPONSE_BYTES)}.")
            raise ConnectionError
        if self._to_learn > 0:
            with contextlib.suppress(zlib.error):
                text = self._gzip.decompress(data, self._to_learn) if self._gzip else data
                # An address may lie across two pieces.
                self._guard.typed.learn(self._tail + text)
                self._to_learn, self._tail = self._to_learn - len(text), text[-256:]


async def _answer(exchange: HttpExchange, status: int, headers: Mapping[str, str]) -> None:
    named = {"Content-Length": "0", "Cache-Control": "no-store", **headers}
    encoded = [(name.encode(), value.encode("latin-1")) for name, value in named.items()]
    await exchange.client.send(h11.Response(status_code=status, headers=encoded))
    await exchange.client.send(h11.EndOfMessage())


def _as_download(headers: Mapping[bytes, bytes]) -> dict[str, str]:
    """Chromium's PDF viewer has no text to read, and a download can be read as a document."""
    if not headers.get(b"content-type", b"").startswith(b"application/pdf"):
        return {}
    _, separator, file_name = headers.get(b"content-disposition", b"").decode("latin-1").partition(";")
    return {"content-disposition": f"attachment{separator}{file_name}"}


def _preflight_headers(preflight: PageRequest) -> dict[str, str]:
    """The server would learn the address from a preflight. The write that follows is put to the user instead."""
    return {
        "Access-Control-Allow-Origin": preflight.headers.get("origin", "null"),
        "Access-Control-Allow-Methods": preflight.headers["access-control-request-method"],
        "Access-Control-Allow-Headers": preflight.headers.get("access-control-request-headers", ""),
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Max-Age": "0",
    }
