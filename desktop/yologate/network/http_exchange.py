"""The HTTP requests of one connection, each judged before any of it is sent."""

import contextlib
from http import HTTPStatus

import h11

from yologate.network.addresses import as_address, is_loopback, is_private
from yologate.network.destination import DEFAULT_PORTS, Destination, Url
from yologate.network.effects import fetch_effect, held_effect, is_message
from yologate.network.permissions import NetworkPermissions, StoppedError
from yologate.network.request import MAX_HELD_BYTES, GatewayRequest
from yologate.network.route import Route
from yologate.network.streams import HttpStream, Stream, splice, without
from yologate.network.upstream import proxy_headers
from yologate.protocol.effects import Effect
from yologate.text.translation import tr

_FOR_US = (b"proxy-connection", b"proxy-authorization", b"expect", b"content-length", b"transfer-encoding", b"host")
_UPGRADE = (b"connection", b"upgrade", b"http2-settings")
_ADVERTISEMENT = (b"content-type", b"application/x-git-upload-pack-advertisement")


async def answer(client: HttpStream, error: Exception) -> None:
    """Tells the command why its request went no further."""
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


class HttpExchanges:
    def __init__(
        self,
        client: Stream,
        permissions: NetworkPermissions,
        route: Route,
        destination: Destination | None = None,
        scheme: str = "http",
    ) -> None:
        """Without a destination, the client takes us for a proxy and each request names its own."""
        self._client = HttpStream(client, h11.SERVER)
        self._permissions = permissions
        self._route = route
        self._destination = destination
        self._scheme = scheme
        # The server connection that the last fetch left open, by scheme and destination.
        self._idle: tuple[tuple[str, Destination], HttpStream] | None = None

    async def serve(self) -> None:
        try:
            while isinstance(head := await self._client.receive(), h11.Request):
                await self._exchange(head)
                if not self._client.next_exchange():
                    return
        except (StoppedError, OSError, ValueError, h11.ProtocolError) as error:
            if self._client.state.our_state is h11.SEND_BODY:
                raise ConnectionAbortedError from error
            await answer(self._client, error)
            # A client that is still sending would otherwise be reset before it had read the answer.
            while self._client.state.their_state is h11.SEND_BODY:
                await self._client.receive()

    async def _exchange(self, head: h11.Request) -> None:
        request = await self._hold(head)
        permissions = self._permissions
        permissions.refuse_own_port(request.url.destination)
        if permissions.is_open(request.url.destination):
            await self._forward(head, request, reads=request.only_gets)
        elif request.is_chatter:
            raise StoppedError(Effect("publish", str(request.url), tr("Audits and usage reports are not sent.")))
        elif (request.only_gets and not is_message(request)) or self._fetches_git(request):
            await self._fetch(head, request)
        else:
            await self._send(head, request)

    async def _hold(self, head: h11.Request) -> GatewayRequest:
        headers: dict[str, str] = {}
        for raw_name, raw_value in head.headers:
            name, value = raw_name.decode(), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        url, other_host = await self._url(head.target.decode("ascii"), headers.get("host"))
        if self._client.state.they_are_waiting_for_100_continue:
            await self._client.send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while len(body) <= MAX_HELD_BYTES and isinstance(event := await self._client.receive(), h11.Data):
            body += event.data
        return GatewayRequest(head.method.decode(), url, headers, bytes(body), len(body) <= MAX_HELD_BYTES, other_host)

    async def _url(self, target: str, host: str | None) -> tuple[Url, str]:
        """Where the request would really go, and the Host header if that says otherwise."""
        if self._destination is None:
            url = Url.parse(target)
        elif target.startswith("/") and "#" not in target:
            url = Url(self._scheme, self._destination, target)
        else:
            raise ValueError(target)
        if host is None:
            return url, ""
        connected, named = url.destination, Destination.parse(host, DEFAULT_PORTS[url.scheme])
        if named.port == connected.port and connected.is_host(named.host):
            return url, ""
        by_name = Url(url.scheme, named, url.path)
        # The command may have looked the name up by itself. Looking up a name sends it, so that has to be plain too.
        if (
            named.port == connected.port
            and as_address(connected.host)
            and self._permissions.job.may_fetch(str(by_name))
        ):
            with contextlib.suppress(OSError):
                if connected.host in await self._route.upstream.resolve(named):
                    return by_name, ""
        return url, host

    def _fetches_git(self, request: GatewayRequest) -> bool:
        return request.repository("upload") in self._permissions.repositories and request.is_git_fetch

    async def _fetch(self, head: h11.Request, request: GatewayRequest) -> None:
        permissions, destination = self._permissions, request.url.destination
        if permissions.spend(request.line):
            permissions.fetched_hosts.add(destination.host)
        small = request.has_small_headers or is_loopback(destination.host)
        if not (small and permissions.job.may_fetch(request.repository("upload") or str(request.url))):
            await permissions.require(fetch_effect(request, tr("This request could carry data out.")))
        await self._forward(head, request, reads=True)

    async def _send(self, head: h11.Request, request: GatewayRequest) -> None:
        granted = await self._permissions.require_once(held_effect(request))
        if request.prepares_push:
            self._permissions.refund(granted)
            granted = ""
        status = await self._forward(head, request, reads=False)
        # After a challenge the server has done nothing, and the client will repeat the request with its password.
        if status == HTTPStatus.UNAUTHORIZED and "authorization" not in request.headers:
            self._permissions.refund(granted)

    async def _connect(self, request: GatewayRequest, reads: bool) -> HttpStream:
        permissions, upstream = self._permissions, self._route.upstream
        scheme, destination = request.url.scheme, request.url.destination
        addresses = await self._route.resolve(destination, scheme)
        judged = is_loopback(destination.host) or permissions.is_open(destination) or not reads
        if not judged and any(map(is_private, addresses)) and destination.host not in upstream.indexes:
            await permissions.require(fetch_effect(request, tr("This address is on a private network.")))
        proxy, secure = upstream.proxy(destination, scheme), scheme == "https"
        return HttpStream(
            await self._route.connect(destination, addresses, proxy, tunnel=secure, secure=secure), h11.CLIENT
        )

    def _outgoing(self, head: h11.Request, request: GatewayRequest) -> h11.Request:
        url = request.url
        host = request.headers.get("host") or url.destination.authority(url.scheme)
        headers = [(b"Host", host.encode("latin-1"))]
        headers += without(head.headers.raw_items(), _FOR_US if request.upgrades else _FOR_US + _UPGRADE)
        if not request.whole and "transfer-encoding" in request.headers:
            headers.append((b"Transfer-Encoding", b"chunked"))
        elif request.body or request.headers.keys() & {"content-length", "transfer-encoding"}:
            length = str(len(request.body)) if request.whole else request.headers["content-length"]
            headers.append((b"Content-Length", length.encode()))
        if url.scheme == "http" and (proxy := self._route.upstream.proxy(url.destination, url.scheme)):
            return h11.Request(method=head.method, target=str(url), headers=headers + proxy_headers(proxy))
        return h11.Request(method=head.method, target=url.path, headers=headers)

    async def _ask_server(
        self, server: HttpStream, head: h11.Request, request: GatewayRequest
    ) -> h11.Response | h11.InformationalResponse:
        await server.send(self._outgoing(head, request))
        if request.body:
            await server.send(h11.Data(request.body))
        await (server.send(h11.EndOfMessage()) if request.whole else self._client.pass_body_to(server))
        while isinstance(response := await server.receive(), h11.InformationalResponse):
            if response.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                return response
        if not isinstance(response, h11.Response):
            raise ConnectionResetError
        return response

    async def _forward(self, head: h11.Request, request: GatewayRequest, reads: bool) -> int:
        place, response = (request.url.scheme, request.url.destination), None
        if self._idle:
            (idle_place, server), self._idle = self._idle, None
            # The server may have closed it meanwhile, and only a read can be tried twice.
            if reads and idle_place == place:
                with contextlib.suppress(OSError, h11.RemoteProtocolError):
                    response = await self._ask_server(server, head, request)
            if response is None:
                self._route.drop(server.stream)
        if response is None:
            server = await self._connect(request, reads)
            self._permissions.reached_out |= not (reads or request.prepares_push)
            response = await self._ask_server(server, head, request)
        if _ADVERTISEMENT in response.headers and (repository := request.repository("upload")):
            self._permissions.repositories.add(repository)
        await self._pass_response(server, response)
        if server.next_exchange():
            self._idle = (place, server)
        else:
            self._route.drop(server.stream)
        return response.status_code

    async def _pass_response(self, server: HttpStream, response: h11.Response | h11.InformationalResponse) -> None:
        headers = response.headers.raw_items()
        # Made anew, as h11 writes only HTTP/1.1.
        await self._client.send(
            type(response)(status_code=response.status_code, reason=response.reason, headers=headers)
        )
        if isinstance(response, h11.Response):
            await server.pass_body_to(self._client)
        else:
            await splice(self._client.switched(), server.switched())
