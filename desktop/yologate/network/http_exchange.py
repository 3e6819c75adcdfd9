"""One HTTP request at the proxy and its response. Both are parsed and written afresh."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from http import HTTPStatus

import h11

from yologate.network.destination import Url
from yologate.network.permissions import StoppedError
from yologate.network.request import GatewayRequest
from yologate.network.streams import HttpStream, Stream
from yologate.network.upstream import ServerConnection, proxy_headers
from yologate.text.translation import tr

ResponseHead = h11.Response | h11.InformationalResponse

_NOT_FORWARDED = ("proxy-connection", "proxy-authorization", "expect", "content-length", "transfer-encoding", "host")
_UPGRADE = ("connection", "upgrade", "http2-settings")


async def answer_error(client: HttpStream, error: Exception) -> None:
    """Tells the client why its request went no further."""
    if isinstance(error, StoppedError):
        status, text = HTTPStatus.FORBIDDEN, str(error)
    elif isinstance(error, OSError):
        status, text = HTTPStatus.BAD_GATEWAY, tr("The server could not be reached: {cause}", cause=error)
    else:
        status, text = HTTPStatus.BAD_REQUEST, tr("Yologate cannot read this exchange: {cause}", cause=error)
    body = f"{text}\n".encode(errors="replace")
    headers = [("Content-Type", "text/plain; charset=utf-8"), ("Content-Length", str(len(body)))]
    reason = "Stopped by Yologate" if isinstance(error, StoppedError) else status.phrase
    # There is no room for it once a response has begun, nor for its body after HEAD.
    with contextlib.suppress(h11.LocalProtocolError):
        await client.send(h11.Response(status_code=status, reason=reason, headers=[*headers, ("Connection", "close")]))
        await client.send(h11.Data(body))


def _with_changes(headers: Iterable[tuple[bytes, bytes]], changes: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    """`changes` are by lower-case name. A header that is changed to nothing is left out."""
    kept = [(name, value) for name, value in headers if name.lower().decode() not in changes]
    return kept + [(name.title().encode(), value.encode("latin-1")) for name, value in changes.items() if value]


class HttpExchange:
    """The steps that a judge takes in order: `read`, `forward`, `pass_head`, then `pass_body` or `switched`."""

    def __init__(
        self, client: HttpStream, server: ServerConnection, head: h11.Request, url: Url, is_tunnelled: bool
    ) -> None:
        self.client, self.server, self.is_tunnelled = client, server, is_tunnelled
        self._head, self._url = head, url

    async def read(self, max_bytes: int) -> GatewayRequest:
        """The rest of a larger body waits in the client."""
        headers: dict[str, str] = {}
        for raw_name, raw_value in self._head.headers:
            name, value = raw_name.decode(), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        if self.client.state.they_are_waiting_for_100_continue:
            await self.client.send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while len(body) <= max_bytes and isinstance(event := await self.client.receive(), h11.Data):
            body += event.data
        return GatewayRequest(self._head.method.decode(), self._url, headers, bytes(body), len(body) <= max_bytes)

    async def forward(
        self,
        request: GatewayRequest,
        connect: Callable[[], Awaitable[object]],
        may_repeat: bool,
        header_changes: Mapping[str, str] = {},
    ) -> ResponseHead:
        """`connect` opens `server`. An idle connection may have died, so only what may be sent twice tries one."""
        if may_repeat and self.server.origin == (request.url.scheme, request.url.destination):
            with contextlib.suppress(OSError, h11.RemoteProtocolError):
                return await self._send(request, header_changes)
        await connect()
        return await self._send(request, header_changes)

    def _outgoing_head(self, request: GatewayRequest, header_changes: Mapping[str, str]) -> h11.Request:
        url = request.url
        dropped = _NOT_FORWARDED if request.upgrades else _NOT_FORWARDED + _UPGRADE
        changes = {**dict.fromkeys(dropped, ""), **header_changes}
        if not request.whole and "transfer-encoding" in request.headers:
            changes["transfer-encoding"] = "chunked"
        elif request.body or request.headers.keys() & {"content-length", "transfer-encoding"}:
            changes["content-length"] = str(len(request.body)) if request.whole else request.headers["content-length"]
        host = request.headers.get("host") or url.destination.authority(url.scheme)
        headers = [(b"Host", host.encode("latin-1")), *_with_changes(self._head.headers.raw_items(), changes)]
        if proxy := self.server.proxy:
            return h11.Request(method=request.method, target=str(url), headers=headers + proxy_headers(proxy))
        return h11.Request(method=request.method, target=url.path, headers=headers)

    @property
    def _server_http(self) -> HttpStream:
        assert self.server.http
        return self.server.http

    async def _send(self, request: GatewayRequest, header_changes: Mapping[str, str]) -> ResponseHead:
        server = self._server_http
        await server.send(self._outgoing_head(request, header_changes))
        if request.body:
            await server.send(h11.Data(request.body))
        await (server.send(h11.EndOfMessage()) if request.whole else self.client.pass_body_to(server))
        while isinstance(response := await server.receive(), h11.InformationalResponse):
            if response.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                return response
        if not isinstance(response, h11.Response):
            raise ConnectionResetError
        return response

    async def pass_head(self, response: ResponseHead, header_changes: Mapping[str, str] = {}) -> None:
        # Made anew, as h11 writes only HTTP/1.1.
        headers = _with_changes(response.headers.raw_items(), header_changes)
        head = type(response)(status_code=response.status_code, reason=response.reason, headers=headers)
        await self.client.send(head)

    async def pass_body(self, watch: Callable[[bytes], None] | None = None) -> None:
        await self._server_http.pass_body_to(self.client, watch)
        if not self._server_http.next_exchange():
            self.server.close()

    def switched(self) -> tuple[Stream, Stream]:
        """The client's and the server's bytes after a 101 response."""
        return self.client.switched(), self._server_http.switched()
