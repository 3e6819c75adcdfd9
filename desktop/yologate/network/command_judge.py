"""The proxy's judge for a contained command: which connections and requests pass, ask or are stopped."""

import asyncio
import contextlib
import dataclasses
import functools
import re
import socket
import ssl
from collections.abc import Iterator
from http import HTTPStatus

from msgspec.structs import replace

from yologate.network.addresses import as_address, is_loopback, is_private
from yologate.network.certificate_authority import authority_file, server_context
from yologate.network.credentials import Credentials
from yologate.network.destination import DEFAULT_PORTS, Destination, Url
from yologate.network.effects import connection_effect, fetch_effect, held_effect, is_message
from yologate.network.http_exchange import HttpExchange
from yologate.network.local_services import MESSAGE_PORTS
from yologate.network.permissions import NetworkPermissions, StoppedError
from yologate.network.proxy_connection import ProxyConnection
from yologate.network.request import MAX_HELD_BYTES, GatewayRequest
from yologate.network.smtp import MAIL_PORTS, SECURE_MAIL_PORT, SmtpSession
from yologate.network.streams import Stream, splice
from yologate.network.telemetry import is_browser_start, is_telemetry
from yologate.network.upstream import ServerConnection, Upstream
from yologate.protocol.effects import Effect
from yologate.text.translation import tr

# How long a client may stay silent before we take it to be waiting for the server to speak first.
SILENCE_SECONDS = 1
# FTP, SSH, Telnet and MySQL, whose servers do.
_GREETING_PORTS = MESSAGE_PORTS | {21, 22, 23, 3306}
_HTTP_START = re.compile(rb"(?!PRI )[A-Z-]{3,20} (/|\*|https?://)")
# SSH, SOCKS and a proxy's CONNECT lead on to another machine.
_TUNNEL = re.compile(rb"SSH-[!-~]+|CONNECT [\w.:-]+|(?=\x05[\x01-\x04]|\x04\x01)")
_GIT_ADVERTISEMENT = (b"content-type", b"application/x-git-upload-pack-advertisement")


async def _tls_context(destination: Destination) -> ssl.SSLContext:
    return await asyncio.to_thread(lambda: server_context(authority_file(), destination.host))


def _not_sent(target: str) -> StoppedError:
    return StoppedError(Effect("publish", target, tr("Audits and usage reports are not sent.")))


class CommandJudge:
    """Serves one command."""

    def __init__(self, permissions: NetworkPermissions) -> None:
        self._credentials = Credentials(permissions)
        self._upstream = Upstream(permissions.job.environment)
        self._permissions = permissions

    async def serve(self, accepted: socket.socket, destination: Destination | None) -> None:
        await ProxyConnection(accepted, self._upstream, self).serve(destination)

    async def judge_tunnel(self, connection: ProxyConnection, destination: Destination) -> None:
        permissions = self._permissions
        permissions.refuse_own_port(destination)
        if is_telemetry(destination.host) and not permissions.is_open(destination):
            raise _not_sent(str(destination))
        # A registry's requests are read even so, to add the log-in.
        is_unread = permissions.is_open(destination) and not await self._credentials.logins_at(destination)
        if connection.is_connecting:
            if destination.port == 22:
                await self._require_open(destination)
            if is_unread or destination.port == 22:
                server = await self._tunnel(connection.server, destination, "https")
                await connection.confirm_tunnel()
                await splice(await connection.accept(), server)
                return
            await connection.confirm_tunnel()
        if destination.port in MAIL_PORTS and not permissions.is_open(destination):
            await self._take_mail(connection, destination)
        else:
            await self._judge_by_first_bytes(connection, destination, is_unread)

    async def _judge_by_first_bytes(
        self, connection: ProxyConnection, destination: Destination, is_unread: bool
    ) -> None:
        patience = None if destination.port in DEFAULT_PORTS.values() else SILENCE_SECONDS
        # Each stays None if the client is not heard.
        secure = first = None
        if not (is_unread or destination.port in _GREETING_PORTS or destination in self._permissions.greeters):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    secure = await connection.starts_tls()
        client = await self._accept(connection, destination, bool(secure))
        if secure is not None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    client.unread = first = await client.read()
        if first and _HTTP_START.match(first):
            await connection.serve_http(client, destination, bool(secure))
        elif first != b"":
            await self._require_open(destination, first or b"")
            self._permissions.greeters.update([destination] * (secure is None))
            await splice(client, await self._tunnel(connection.server, destination, secure=bool(secure)))

    async def _require_open(self, destination: Destination, first_bytes: bytes = b"") -> None:
        if not self._permissions.is_open(destination):
            effect, tunnel = connection_effect(destination), _TUNNEL.match(first_bytes)
            await self._permissions.require(
                replace(effect, permission=None, text=tunnel[0].decode()) if tunnel else effect
            )

    async def _take_mail(self, connection: ProxyConnection, destination: Destination) -> None:
        secure = destination.port == SECURE_MAIL_PORT
        client = await self._accept(connection, destination, secure)
        connect = functools.partial(self._tunnel, connection.server, destination, secure=secure)
        context = functools.partial(_tls_context, destination)
        with self._noting_distrust(destination):
            await SmtpSession(client, destination, self._permissions, self._upstream, connect, context).serve()

    async def _accept(self, connection: ProxyConnection, destination: Destination, secure: bool) -> Stream:
        with self._noting_distrust(destination):
            return await connection.accept(await _tls_context(destination) if secure else None)

    @contextlib.contextmanager
    def _noting_distrust(self, destination: Destination) -> Iterator[None]:
        try:
            yield
        except ssl.SSLError:
            # It does not trust our authority, so it can only work with the host open to it.
            if not is_browser_start(destination.host, self._permissions.job.text):
                self._permissions.block(connection_effect(destination))
            raise

    async def _resolve(self, destination: Destination, scheme: str) -> list[str]:
        addresses = await self._upstream.resolve(destination, scheme)
        for address in addresses:
            self._permissions.refuse_own_port(Destination(address, destination.port))
        return addresses

    @contextlib.contextmanager
    def _noting_self_signed(self, destination: Destination) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError:
            if is_loopback(destination.host) or self._permissions.has_own_roots:
                # A development server's own certificate, which only the command can judge.
                self._permissions.block(connection_effect(destination))
            raise

    async def _tunnel(
        self, server: ServerConnection, destination: Destination, scheme: str = "", secure: bool = False
    ) -> Stream:
        """For traffic that nobody reads on its way."""
        addresses = await self._resolve(destination, scheme)
        with self._noting_self_signed(destination):
            stream = await server.open(destination, scheme, addresses, tunnel=True, secure=secure)
        self._permissions.reached_out = True
        return stream

    async def judge_request(self, exchange: HttpExchange) -> None:
        request, permissions = await self._check_host_header(await exchange.read(MAX_HELD_BYTES)), self._permissions
        permissions.refuse_own_port(request.url.destination)
        is_open = permissions.is_open(request.url.destination)
        is_unasked_audit = request.is_audit and "audit" not in permissions.job.text.replace("no-audit", "")
        if not is_open and (is_unasked_audit or is_telemetry(request.url.destination.host, str(request.url))):
            raise _not_sent(str(request.url))
        request, objection = await self._credentials.completed(request)
        reads, granted = (request.only_gets and not is_message(request)) or self._fetches_git(request), ""
        # Also with an objection, so that one question names both.
        if reads and not is_open:
            await self._before_fetch(request)
        elif not is_open:
            granted = await self._before_sending(request)
        if objection or request.prepares_push:
            permissions.refund(granted)
            granted = ""
        if objection:
            raise StoppedError(objection)
        status = await self._forward(exchange, request, reads)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            permissions.challengers.add(request.url.destination.host)
        # After a challenge the server has done nothing, and the client will repeat the request with its password.
        if status == HTTPStatus.UNAUTHORIZED and "authorization" not in request.headers:
            permissions.refund(granted)

    async def _check_host_header(self, request: GatewayRequest) -> GatewayRequest:
        """The request with the URL that it would really reach, and its Host header if that says otherwise."""
        url, host = request.url, request.headers.get("host")
        if host is None:
            return request
        connected, named = url.destination, Destination.parse(host, DEFAULT_PORTS[url.scheme])
        if named.port == connected.port:
            if connected.is_host(named.host):
                return request
            by_name = Url(url.scheme, named, url.path)
            # The command may have looked the name up by itself. Looking up a name sends it, so it has to be plain.
            if as_address(connected.host) and self._permissions.job.may_fetch(str(by_name)):
                with contextlib.suppress(OSError):
                    if connected.host in await self._upstream.resolve(named):
                        return dataclasses.replace(request, url=by_name)
        return dataclasses.replace(request, other_host=host)

    def _fetches_git(self, request: GatewayRequest) -> bool:
        return request.repository("upload") in self._permissions.repositories and request.is_git_fetch

    async def _before_fetch(self, request: GatewayRequest) -> None:
        permissions, destination = self._permissions, request.url.destination
        if permissions.spend(request.line):
            permissions.fetched_hosts.add(destination.host)
        small = request.has_small_headers or is_loopback(destination.host)
        if not (small and permissions.job.may_fetch(request.repository("upload") or str(request.url))):
            await permissions.require(fetch_effect(request, tr("This request could carry data out.")))
        await self._credentials.before_fetch(request)

    async def _before_sending(self, request: GatewayRequest) -> str:
        """Gives the yes that it used up."""
        effect = held_effect(request)
        is_to_registry = await self._credentials.logins_at(request.url.destination)
        return await self._permissions.require_once(replace(effect, permission=None) if is_to_registry else effect)

    async def _connect(self, server: ServerConnection, request: GatewayRequest, reads: bool) -> None:
        permissions, scheme, destination = self._permissions, request.url.scheme, request.url.destination
        addresses = await self._resolve(destination, scheme)
        judged = is_loopback(destination.host) or permissions.is_open(destination) or not reads
        if (
            not judged
            and any(map(is_private, addresses))
            and destination.host not in permissions.registries
            and not await self._credentials.logins_at(destination)
        ):
            await permissions.require(fetch_effect(request, tr("This address is on a private network.")))
        with self._noting_self_signed(destination):
            await server.open(destination, scheme, addresses, tunnel=scheme == "https", secure=scheme == "https")
        permissions.reached_out |= not (reads or request.prepares_push)

    async def _forward(self, exchange: HttpExchange, request: GatewayRequest, reads: bool) -> int:
        response = await exchange.forward(
            request, lambda: self._connect(exchange.server, request, reads), reads, request.added
        )
        if _GIT_ADVERTISEMENT in response.headers and (repository := request.repository("upload")):
            self._permissions.repositories.add(repository)
        await exchange.pass_head(response)
        switches = response.status_code == HTTPStatus.SWITCHING_PROTOCOLS
        await (splice(*exchange.switched()) if switches else exchange.pass_body())
        return response.status_code
