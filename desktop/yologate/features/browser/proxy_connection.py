"""One connection of the browser's. Each request is read whole, judged, and only then sent on."""

import asyncio
import contextlib
import re
import zlib
from collections.abc import Callable, Sequence

import h11

from yologate.features.browser.page_request import PageRequest
from yologate.features.browser.request_guard import AllowedRequest, RequestGuard
from yologate.features.browser.websockets import WebSocket
from yologate.network.destination import Destination, Url
from yologate.network.route import pass_proxy
from yologate.network.streams import HttpStream, Stream, without
from yologate.network.upstream import CONNECT_SECONDS, proxy_headers
from yologate.text.formatting import size_text

MAX_REQUEST_BYTES = 64_000_000
MAX_RESPONSE_BYTES = 200_000_000
MAX_LEARNT_BYTES = 4_000_000

Headers = Sequence[tuple[bytes, bytes]]

_TEXT = re.compile(rb"text/|json|javascript|xml")
# Compression that we could not read is not offered.
_NOT_PASSED_ON = (
    *(b"proxy-authorization", b"proxy-connection", b"sec-websocket-extensions", b"accept-encoding"),
    *(b"available-dictionary", b"transfer-encoding", b"content-length", b"expect"),
)
_FAULTS = (OSError, EOFError, ValueError, h11.ProtocolError)


class ProxyConnection:
    def __init__(self, guard: RequestGuard, stream: Stream, tunnel: str) -> None:
        """`tunnel` is the origin that the connection is for, if it is for only one."""
        self._guard, self._page, self._tunnel = guard, HttpStream(stream, h11.SERVER), tunnel
        self._server: HttpStream | None = None
        self._connected_to: tuple[Destination, Sequence[str]] | None = None

    async def run(self) -> None:
        try:
            while isinstance(head := await self._page.receive(), h11.Request):
                await self._exchange(head)
                if not self._page.next_exchange():
                    break
            await self._page.stream.finish()
        except* _FAULTS:
            pass
        finally:
            self._page.stream.abort()
            self._disconnect()

    def _disconnect(self) -> None:
        if self._server:
            self._server.stream.abort()
        self._server = None

    async def _read(self, head: h11.Request) -> PageRequest:
        body, size = bytearray(), 0
        while isinstance(event := await self._page.receive(), h11.Data):
            if (size := size + len(event.data)) <= MAX_REQUEST_BYTES:
                body += event.data
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        url = Url.parse(self._tunnel + head.target.decode())
        return PageRequest(head.method.decode(), url, headers, bytes(body), whole=size <= MAX_REQUEST_BYTES)

    async def _answer(self, status: int, headers: Headers = ()) -> None:
        own = [(b"Content-Length", b"0"), (b"Cache-Control", b"no-store"), *headers]
        await self._page.send(h11.Response(status_code=status, headers=own))
        await self._page.send(h11.EndOfMessage())

    async def _exchange(self, head: h11.Request) -> None:
        request, holding = await self._read(head), self._guard.holding
        if request.is_preflight and request.headers["access-control-request-method"] not in ("GET", "HEAD"):
            await self._answer(204, _leave_to_send(request))
            return
        if not request.whole:
            holding.note(f"Not sent, as it is larger than {size_text(MAX_REQUEST_BYTES)}: {request.label}")
        passage = None
        try:
            if request.whole and not request.is_background:
                passage = await self._guard.admit(request)
            if passage:
                await self._forward(head, request, passage)
                return
        except _FAULTS as error:
            if self._page.state.our_state is not h11.SEND_RESPONSE:
                raise
            self._disconnect()
            if request.is_top or request.writes:
                holding.note(f"Failed: {request.label} ({error or type(error).__name__})")
        finally:
            if passage and passage.held:
                passage.held.ended.set()
        # With 204 the page stays as it is, with its form filled in.
        await self._answer(204 if request.is_navigation else 502 if passage else 403)

    async def _connect(self, url: Url, addresses: list[str], is_tunnel: bool) -> HttpStream:
        upstream = self._guard.upstream
        self._disconnect()
        async with asyncio.timeout(CONNECT_SECONDS):
            proxy = upstream.proxy(url.destination, url.scheme)
            stream = await upstream.open(url.destination, addresses, proxy)
            self._server = HttpStream(stream, h11.CLIENT)
            if proxy and is_tunnel:
                await pass_proxy(stream, url.destination, proxy)
            if url.scheme == "https":
                await upstream.secure(stream, url.destination.host)
        self._connected_to = url.destination, sorted(addresses)
        return self._server

    async def _send(
        self, server: HttpStream, head: h11.Request, request: PageRequest, passage: AllowedRequest
    ) -> object:
        """Gives the head of the answer."""
        proxy = None if self._tunnel else self._guard.upstream.proxy(request.url.destination, request.url.scheme)
        headers = [
            *without(head.headers.raw_items(), [*_NOT_PASSED_ON, *map(str.encode, passage.headers)]),
            *((name.title().encode(), value.encode("latin-1")) for name, value in passage.headers.items() if value),
            (b"Accept-Encoding", b"identity" if "range" in request.headers else b"gzip"),
            *(proxy_headers(proxy) if proxy else ()),
        ]
        if request.body or "content-length" in request.headers:
            headers.append((b"Content-Length", b"%d" % len(request.body)))
        target = str(request.url) if proxy else request.url.path
        await server.send(h11.Request(method=request.method, target=target, headers=headers))
        await server.send(h11.Data(request.body))
        await server.send(h11.EndOfMessage())
        answer = await server.receive()
        while isinstance(answer, h11.InformationalResponse) and answer.status_code != 101:
            answer = await server.receive()
        return answer

    async def _forward(self, head: h11.Request, request: PageRequest, passage: AllowedRequest) -> None:
        server, answer = self._server, None
        # A server may have closed an idle connection. What needed a yes is never sent twice, so it gets a new one.
        if server and not passage.held and self._connected_to == (request.url.destination, sorted(passage.addresses)):
            with contextlib.suppress(*_FAULTS):
                answer = await self._send(server, head, request, passage)
        if server is None or answer is None:
            server = await self._connect(request.url, passage.addresses, bool(self._tunnel))
            answer = await self._send(server, head, request, passage)
        if not isinstance(answer, h11.Response | h11.InformationalResponse):
            raise ConnectionError
        headers = dict(answer.headers)
        self._guard.see_answer(request, passage, answer.status_code, headers.get(b"location", b"").decode("latin-1"))
        self._guard.typed.learn(b" ".join(value for _, value in answer.headers))
        passed = answer.headers.raw_items()
        if request.is_top and headers.get(b"content-type", b"").startswith(b"application/pdf"):
            # Chromium's viewer has no text to read, and a download can be read as a document.
            name = b"".join(headers.get(b"content-disposition", b"").partition(b";")[1:])
            passed = [*without(passed, [b"content-disposition"]), (b"Content-Disposition", b"attachment" + name)]
        await self._page.send(type(answer)(status_code=answer.status_code, headers=passed, reason=answer.reason))
        if passage.held:
            passage.held.ended.set()
        if answer.status_code == 101:
            await WebSocket(self._guard, request, self._page.switched(), server.switched()).run()
        await self._pass_body(server, self._learner(headers))
        if not server.next_exchange():
            self._disconnect()

    def _learner(self, headers: dict[bytes, bytes]) -> Callable[[bytes], None]:
        """Takes each piece of a body, for the words in it."""
        unpacker = zlib.decompressobj(wbits=31) if headers.get(b"content-encoding") == b"gzip" else None
        room, tail = MAX_LEARNT_BYTES if _TEXT.search(headers.get(b"content-type", b"text/")) else 0, b""

        def learn(data: bytes) -> None:
            nonlocal room, tail
            if room > 0:
                with contextlib.suppress(zlib.error):
                    text = unpacker.decompress(data, room) if unpacker else data
                    # An address may lie across two pieces.
                    self._guard.typed.learn(tail + text)
                    room, tail = room - len(text), text[-256:]

        return learn

    async def _pass_body(self, server: HttpStream, learn: Callable[[bytes], None]) -> None:
        size = 0
        while isinstance(event := await server.receive(), h11.Data):
            if (size := size + len(event.data)) > MAX_RESPONSE_BYTES:
                self._guard.holding.note(f"An answer was cut off at {size_text(MAX_RESPONSE_BYTES)}.")
                raise ConnectionError
            learn(bytes(event.data))
            await self._page.send(event)
        await self._page.send(h11.EndOfMessage())


def _leave_to_send(preflight: PageRequest) -> Headers:
    """The server would learn the address from a preflight. The write that follows is put to the user instead."""
    asked = preflight.headers
    answers = {
        "Origin": asked.get("origin", "null"),
        "Methods": asked["access-control-request-method"],
        "Headers": asked.get("access-control-request-headers", ""),
        "Credentials": "true",
    }
    allowed = [(f"Access-Control-Allow-{name}".encode(), value.encode("latin-1")) for name, value in answers.items()]
    return [*allowed, (b"Access-Control-Max-Age", b"0")]
