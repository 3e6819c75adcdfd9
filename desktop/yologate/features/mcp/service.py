"""The user's MCP servers, kept in step with their file, and the commands that manage them."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from yologate.approval.event_bus import EventBus
from yologate.features.mcp import commands, config
from yologate.features.mcp.containment import Containment
from yologate.features.mcp.server import ManagedServer
from yologate.features.mcp.store import TrustStore
from yologate.features.mcp.variables import forget_secrets, keyring_names, with_secrets_in_keyring
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed
from yologate.protocol.records import Check, Conversation
from yologate.protocol.service import Handlers
from yologate.store.store import Store
from yologate.text.translation import tr, tr_count
from yologate.tools.tool import ToolOutcome
from yologate.tools.tool_servers import ToolServers

if TYPE_CHECKING:
    from yologate.sandbox.backend import ServerCall

# A search of all servers goes on without one that takes longer.
SEARCH_SECONDS = 15


class McpServers(ToolServers):
    def __init__(self, store: Store, bus: EventBus, containment: Containment) -> None:
        self._containment = containment
        self._store, self._bus, self._trusted = store, bus, TrustStore(store.database)
        self._servers: dict[str, ManagedServer] = {}
        self._text = self._mistake = ""
        self._leaving: set[asyncio.Task[None]] = set()
        self._editing = asyncio.Lock()

    def handlers(self) -> Handlers:
        return {
            commands.ListMcpServers: lambda _: self._list(),
            commands.InspectMcpServer: lambda it: self._inspect(self._named(it.name)),
            commands.TrustMcpServer: self._trust,
            commands.DistrustMcpServer: lambda it: self._set_trust(self._named(it.name).name, {}),
            commands.AddMcpServers: self._add,
            commands.RemoveMcpServer: self._remove,
        }

    def _changed(self) -> None:
        self._bus.publish(Changed(commands.TOPIC))

    def _current(self) -> dict[str, ManagedServer]:
        """The file is read at each use, so an edit holds at once. With a mistake in it, no server does."""
        try:
            text = config.read_text()
            if text == self._text and not self._mistake:
                return self._servers
            table, self._text, self._mistake = config.table_of(config.parse(text)), text, ""
        except YologateError as error:
            table, self._mistake = {}, tr("{path} cannot be used: {cause}", path=config.servers_file(), cause=error)
        self._bus.trouble("MCP", self._mistake)
        kept = {name: it for name, it in self._servers.items() if name in table and it.written == table[name]}
        for name in self._servers.keys() - kept.keys():
            self._leaving.add(leaving := asyncio.create_task(self._servers[name].close()))
            leaving.add_done_callback(self._leaving.discard)
        store = self._store
        self._servers = {
            name: kept.get(name) or ManagedServer(name, it, store, self._containment, self._changed)
            for name, it in table.items()
        }
        return self._servers

    def _usable(self) -> list[ManagedServer]:
        servers = [server for server in self._current().values() if not server.is_off]
        if not servers:
            raise YologateError(self._mistake or tr("No MCP server is set up in {path}.", path=config.servers_file()))
        return servers

    def _named(self, name: str) -> ManagedServer:
        servers = self._current()
        alike = [it for it in servers.values() if it.name.casefold() == name.strip().casefold()]
        if name in servers or len(alike) == 1:
            return servers.get(name) or alike[0]
        names = ", ".join(server.name for server in self._usable())
        raise YologateError(tr("There is no MCP server {name}. They are: {names}.", name=name, names=names))

    def briefing(self, conversation: Conversation) -> str:
        names = ", ".join(name for name, server in self._current().items() if not server.is_off)
        return names and f"The user has these MCP servers: {names}. For their tools, call use_tools with mcp."

    def known(self, server: str, tool: str) -> commands.McpTool | None:
        """As it was last listed, without asking the server. For any thread."""
        found = self._servers.get(server)
        return found.known(tool) if found else None

    async def look_up(self, server: str, tool: str) -> commands.McpTool | None:
        await (found := self._named(server)).refresh()
        return found.known(tool)

    async def trusted_claim(self, server: str, tool: str, definitions: Iterable[object]) -> str:
        is_ours_too = await asyncio.to_thread(config.is_same_server, server, definitions)
        found = await self.look_up(server, tool) if is_ours_too else None
        if not found or found.trust != "yes":
            return ""
        # The other program runs a server of its own, whose changes we do not see.
        return "anything" if found.claim == "local" else found.claim

    async def call(self, server: str, tool: str, arguments: dict[str, Any], terms: "ServerCall") -> ToolOutcome:
        return await self._named(server).call(tool, arguments, terms)

    async def inspect(self, server: str) -> Sequence[commands.McpServer]:
        """This one, or all, with their tools as they are now."""
        if server:
            await (found := self._named(server)).refresh()
            return [found.report()]
        # One that has failed is tried again only by name, or a hung one would slow every search.
        servers = self._usable()
        await self._inspect_all([it for it in servers if not it.error])
        return [it.report() for it in servers]

    async def _inspect_all(self, servers: list[ManagedServer]) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*map(self._inspect, servers)), SEARCH_SECONDS)

    @staticmethod
    async def _inspect(server: ManagedServer) -> commands.McpServer:
        with contextlib.suppress(YologateError):
            await server.refresh()
        return server.report()

    def _list(self) -> commands.McpListing:
        servers = [server.report() for server in self._current().values()]
        return commands.McpListing(str(config.servers_file()), self._mistake, servers)

    async def _trust(self, command: commands.TrustMcpServer) -> None:
        await (server := self._named(command.name)).refresh()
        if server.report().digest != command.digest:
            raise YologateError(tr("{name} has changed since it was shown. Look at its tools again.", name=server.name))
        self._set_trust(server.name, server.digests())

    def _set_trust(self, name: str, digests: dict[str, str]) -> None:
        self._trusted.replace(name, digests)
        self._changed()

    async def _add(self, command: commands.AddMcpServers) -> list[str]:
        async with self._editing:
            names = await asyncio.to_thread(_add_servers, command.text)
        self._changed()
        return names

    async def _remove(self, command: commands.RemoveMcpServer) -> None:
        name = self._named(command.name).name
        async with self._editing:
            await asyncio.to_thread(_remove_server, name)
        self._current()
        self._set_trust(name, {})

    async def checks(self) -> list[Check]:
        await self._inspect_all([it for it in self._current().values() if not it.is_off])
        if self._mistake:
            return [Check("MCP", False, self._mistake)]
        return [_check(it.report(), it.why_uncontained) for it in self._current().values() if not it.is_off]

    async def close(self) -> None:
        await asyncio.gather(*self._leaving, *(server.close() for server in self._servers.values()))


def _add_servers(text: str) -> list[str]:
    """All of them or none. For a worker thread, as it may wait for the keyring."""
    added = config.table_of(config.parse(text))
    if not added:
        raise YologateError(tr("There is no server in it."))
    table = config.table_of(document := config.read_for_change())
    for name, written in added.items():
        try:
            if name in table:
                raise YologateError(tr("A server has this name already. Remove that one first."))
            table[name] = with_secrets_in_keyring(written)
        except YologateError as error:
            raise YologateError(f"{name}: {error}") from None
    config.write(document)
    return list(added)


def _remove_server(name: str) -> None:
    removed = config.table_of(document := config.read_for_change()).pop(name, None)
    config.write(document)
    # The user may have copied one to another server.
    forget_secrets(keyring_names(removed) - keyring_names(document))


def _check(server: commands.McpServer, why_uncontained: str) -> Check:
    name = f"MCP: {server.name}"
    if server.state != "running":
        return Check(name, False, server.error or tr("It is still starting."))
    remedy = tr("Until you trust it as it is now, its tools ask. See the settings, or `yologate mcp trust`.")
    tools = tr_count(len(server.tools), "{count} tool", "{count} tools")
    if why_uncontained:
        tools += f". {tr('It runs outside the walls, so undo cannot take back what it does.')} {why_uncontained}"
    return Check(name, True, tools, "" if server.trust == "yes" else remedy)
