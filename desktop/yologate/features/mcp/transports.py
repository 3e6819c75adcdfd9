"""The transports over which the SDK talks to a server, each with a limit on what may come back."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable, Collection, Set
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from yologate.features.mcp.config import ServerEntry
from yologate.features.mcp.containment import OWN_PROGRAMS, why_uncontained
from yologate.features.mcp.variables import digest
from yologate.network.addresses import is_loopback
from yologate.platform.conventions import split_command_line
from yologate.platform.folders import make_private
from yologate.platform.system_proxy import http_client
from yologate.policy.writable_code import WritableCode, launch_folder
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import Backend, ContainedServer, ServerLaunch
from yologate.sandbox.uncontained.json_lines_process import JsonLinesProcess
from yologate.sandbox.uncontained.rate_limit import MAX_BYTES, RateLimit
from yologate.text.translation import tr

GRACE_SECONDS = 1
# Beside the SDK's own few. Without them a server could not reach the network, or the user's desktop.
_INHERITED = (
    *("LANG", "LC_ALL", "TZ", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
)


class StdioTransport:
    """The SDK's own reads a line of any length, and leaves a hung server running if the app is killed."""

    def __init__(
        self,
        name: str,
        entry: ServerEntry,
        writable: WritableCode,
        backend: Backend,
        own_ports: Collection[int],
        hide: Callable[[str], str],
    ) -> None:
        self.rate_limit = RateLimit()
        self._process = JsonLinesProcess(self.rate_limit)
        inherited = get_default_environment() | {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._environment = writable.without_code(inherited) | {key: str(it) for key, it in entry.env.items()}
        path = self._environment["PATH"] = writable.search_path(self._environment["PATH"])
        private = make_private(launch_folder() / digest(name)[:16])
        self._folder = Path(entry.cwd).expanduser() if entry.cwd else private
        if not self._folder.is_absolute() or not self._folder.is_dir():
            raise YologateError(tr("Its cwd, {path}, is not the whole path of a folder.", path=entry.cwd))
        words = [entry.command]
        if not entry.args and not os.path.exists(os.path.expanduser(entry.command)):
            words = split_command_line(entry.command)
        first, *rest = (os.path.expanduser(str(word)) for word in (*words, *entry.args))
        if not (program := writable.program(first, path, self._folder)):
            raise YologateError(tr("The program {name} was not found. Install it, or give its whole path.", name=first))
        self._command = [program, *rest]
        self._checked: Set[Path] = set()
        self.check(writable)
        self.why_uncontained = why_uncontained(self._command, entry.contained, backend)
        secrets = [key for key, value in self._environment.items() if hide(value) != value]
        launch = ServerLaunch(self._command, self._environment, self._folder, private, secrets, OWN_PROGRAMS, own_ports)
        self._new_server = None if self.why_uncontained else functools.partial(backend.server, launch)
        self.server: ContainedServer | None = None

    def check(self, writable: WritableCode) -> None:
        if writable.roots != self._checked:
            writable.check(self._command, self._environment, self._folder)
            self._checked = writable.roots

    @property
    def hint(self) -> str:
        return self._process.stderr

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        process = self._process = JsonLinesProcess(self.rate_limit)
        incoming, read = anyio.create_memory_object_stream[SessionMessage | Exception]()
        write, outgoing = anyio.create_memory_object_stream[SessionMessage]()
        with incoming, read, write, outgoing:
            server = self.server = self._new_server() if self._new_server else None
            try:
                await (
                    server.start(process) if server else process.start(self._command, self._environment, self._folder)
                )
                async with anyio.create_task_group() as pumps:
                    pumps.start_soon(self._receive, incoming)
                    pumps.start_soon(self._send, outgoing)
                    try:
                        yield read, write
                    finally:
                        pumps.cancel_scope.cancel()
            finally:
                with anyio.CancelScope(shield=True):
                    await process.end(0 if self.rate_limit.is_spent else GRACE_SECONDS)
                    if server:
                        await server.close()

    async def _receive(self, incoming: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        while line := await self._process.receive():
            # A server may log in JSON too.
            with contextlib.suppress(ValueError):
                message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                await incoming.send(SessionMessage(message))
        raise ConnectionAbortedError

    async def _send(self, outgoing: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async for sent in outgoing:
            self._process.send(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode())


class _Metered(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, rate_limit: RateLimit) -> None:
        self._stream, self._rate_limit = stream, rate_limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._rate_limit.spend(len(chunk), chunk.count(b"\n") // 3)
            if self._rate_limit.is_spent:
                raise httpx2.ReadError("")
            yield chunk
            await asyncio.sleep(0)

    async def aclose(self) -> None:
        await self._stream.aclose()


class HttpTransport:
    server = None
    why_uncontained = ""

    def __init__(self, entry: ServerEntry) -> None:
        self.rate_limit = RateLimit()
        self.hint = ""
        self._entry, address = entry, urlsplit(entry.url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise YologateError(tr("{url} is not an http or https address.", url=entry.url))
        self._is_local = is_loopback(address.hostname)
        self._is_sse = entry.type.lower() == "sse" or (not entry.type and address.path.rstrip("/").endswith("/sse"))

    def check(self, writable: WritableCode) -> None:
        """It runs no code here."""

    def _client(self) -> httpx2.AsyncClient:
        # What is compressed could not be measured.
        headers = {name: str(value) for name, value in self._entry.headers.items()} | {"Accept-Encoding": "identity"}
        return http_client(
            self._entry.url,
            self._is_local,
            headers=headers,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [self._watch]},
        )

    async def _watch(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise httpx2.DecodingError(tr("It compresses its answers, although it was asked not to."))
        response.stream = _Metered(response.stream, self.rate_limit)
        # A server need not offer the stream of notifications.
        if response.request.method != "POST" and not self._is_sse:
            return
        self.hint = f"(HTTP {response.status_code})" if response.is_error else ""
        if response.status_code in (401, 403):
            self.hint += " " + tr("Give it a valid token in its headers.")

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        url, client = self._entry.url, await asyncio.to_thread(self._client)
        async with contextlib.AsyncExitStack() as stack:
            if self._is_sse:
                streams = sse_client(url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=MAX_BYTES)
            else:
                await stack.enter_async_context(client)
                streams = streamable_http_client(url, http_client=client, max_sse_event_size=MAX_BYTES)
            yield await stack.enter_async_context(streams)
