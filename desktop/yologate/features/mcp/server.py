"""One configured server: started when it is first needed, and again after it has failed."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from yologate.features.mcp.commands import McpServer, McpTool, Trust
from yologate.features.mcp.config import ServerEntry, entry_of
from yologate.features.mcp.containment import Containment
from yologate.features.mcp.store import CONFIGURATION, TrustStore
from yologate.features.mcp.variables import configuration_digest, digest, where
from yologate.policy.writable_code import WritableCode
from yologate.protocol.errors import YologateError
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.tool import ToolOutcome

if TYPE_CHECKING:
    from yologate.features.mcp.connection import McpConnection
    from yologate.sandbox.backend import Backend, ServerCall


def _trust(digests: dict[str, str], name: str, now: str) -> Trust:
    return "no" if not digests else "yes" if digests.get(name) == now else "changed"


class ManagedServer:
    def __init__(
        self, name: str, written: object, store: Store, containment: Containment, on_change: Callable[[], None]
    ) -> None:
        self._containment = containment
        self.name, self.written = name, written
        self._store, self._trusted, self._on_change = store, TrustStore(store.database), on_change
        self._entry, self._mistake = ServerEntry(), ""
        try:
            self._entry = entry_of(written)
        except YologateError as error:
            self._mistake = str(error)
        self.is_off, self.error = self._entry.is_off, self._mistake
        self._connection: McpConnection | None = None
        self._tools: dict[str, McpTool] | None = None
        self._preparing = asyncio.Lock()
        self._is_closed = False

    def known(self, name: str) -> McpTool | None:
        """As it was last listed."""
        tool, server = (self._tools or {}).get(name), self._connection and self._connection.transport.server
        if tool and tool.claim == "local" and (not server or server.has_unseen_outlet()):
            tool = replace(tool, claim="anything")
        return tool and replace(tool, trust=_trust(self._trusted.digests(self.name), name, tool.digest))

    @property
    def why_uncontained(self) -> str:
        return self._connection.transport.why_uncontained if self._connection else ""

    def digests(self) -> dict[str, str]:
        tools = {name: tool.digest for name, tool in (self._tools or {}).items()}
        return tools | {CONFIGURATION: configuration_digest(self._entry)}

    def report(self) -> McpServer:
        trusted, now = self._trusted.digests(self.name), self.digests()
        tools = [replace(it, trust=_trust(trusted, it.name, it.digest)) for it in (self._tools or {}).values()]
        return McpServer(
            self.name,
            where(self._entry),
            "disabled" if self.is_off else "failed" if self.error else "idle" if self._tools is None else "running",
            "no" if not trusted else "yes" if now.items() <= trusted.items() else "changed",
            self.error,
            tools,
            digest(now),
        )

    def _note(self, tools: dict[str, McpTool] | None, error: str) -> None:
        if (tools, error) != (self._tools, self.error):
            self._tools, self.error = tools, error
            self._on_change()

    async def refresh(self) -> None:
        """Reads its tools afresh, since not every server says when they change."""
        was_running = self._tools is not None
        try:
            connection = await self._connect()
            self._note({tool.name: tool for tool in await connection.tools()}, "")
        except YologateError as error:
            await self._disconnect()
            self._note(None, str(error))
            if not was_running:
                raise self._failed(error) from None
            # It may have been restarted, or have forgotten us.
            await self.refresh()

    def _failed(self, error: YologateError) -> YologateError:
        return YologateError(tr("The MCP server {name} failed: {cause}", name=self.name, cause=error))

    async def _connect(self) -> "McpConnection":
        if self._mistake or self.is_off or self._is_closed:
            raise YologateError(self._mistake or tr("It is switched off in its settings."))
        async with self._preparing:
            if (running := self._connection) and not running.has_ended:
                # A folder may have become a workspace since it started.
                await asyncio.to_thread(lambda: running.transport.check(WritableCode(self._store)))
                return running
            await self._disconnect()
            connection = await asyncio.to_thread(self._prepare, await self._containment.backend())
            if self._is_closed:
                raise YologateError(tr("It is switched off in its settings."))
            self._connection = connection
            connection.start(lambda: self._ended(connection))
            return connection

    def _prepare(self, backend: "Backend") -> "McpConnection":
        """For a worker thread, since it imports the SDK."""
        from yologate.features.mcp.connection import McpConnection

        return McpConnection(self.name, self._entry, WritableCode(self._store), backend, self._containment.own_ports())

    def _ended(self, connection: "McpConnection") -> None:
        if connection is self._connection:
            self._note(None, connection.failure)

    async def call(self, tool: str, arguments: dict[str, Any], terms: "ServerCall") -> ToolOutcome:
        """Never tried twice, since the first try may have had its effect."""
        try:
            if not self._connection:
                raise YologateError(tr("It ended the connection."))
            return await self._connection.call(tool, arguments, terms)
        except YologateError as error:
            raise self._failed(error) from None

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def close(self) -> None:
        self._is_closed = True
        await self._disconnect()
