"""One connection to one server, through the SDK. Every wait on it has an end."""

import asyncio
import contextlib
import dataclasses
import importlib.metadata
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import Any, ParamSpec, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from yologate.features.mcp.commands import Claim, McpTool
from yologate.features.mcp.config import ServerEntry
from yologate.features.mcp.results import outcome_of
from yologate.features.mcp.transports import HttpTransport, StdioTransport
from yologate.features.mcp.variables import configuration_digest, digest, filled_in
from yologate.policy.writable_code import WritableCode
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import Backend, ServerCall
from yologate.text.formatting import visible
from yologate.text.plain_data import changed_texts
from yologate.text.translation import tr
from yologate.tools.tool import ToolOutcome

T = TypeVar("T")
P = ParamSpec("P")

# `npx` and `uvx` may have to download it first.
START_SECONDS = 60
LIST_SECONDS = 15
# Without a result or a word of progress; and in all.
CALL_SECONDS, LONGEST_CALL_SECONDS = 120, 3600
AFTER_STOP_SECONDS = 3
MAX_TOOLS = 5000
MAX_PAGES = 500
MAX_CAUSE = 800

# They would log what a server sent, which may hold its secrets. The SDK's session calls itself "client".
for _name in ("mcp", "client"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())

_US = types.Implementation(name="yologate", version=importlib.metadata.version("yologate"))


def _claim(hints: types.ToolAnnotations | None, is_contained: bool) -> Claim:
    """What a tool leaves unsaid is taken at its worst, as the protocol has it."""
    if hints and hints.read_only_hint and not hints.destructive_hint:
        return "read"
    if not hints or hints.open_world_hint is not False:
        return "anything"
    return "routine" if hints.destructive_hint is False else "local" if is_contained else "anything"


def _root_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class _EndedError(Exception):
    """The server is on its way out. Why is known once it has gone."""


class _CallLimit:
    """The time that a call may take, which stands still while the user is asked about something that it does."""

    def __init__(self) -> None:
        self.timeout, self._latest = asyncio.timeout(None), anyio.current_time() + LONGEST_CALL_SECONDS
        self._questions = 0

    def renew(self) -> None:
        with contextlib.suppress(RuntimeError):
            self.timeout.reschedule(None if self._questions else min(self._latest, anyio.current_time() + CALL_SECONDS))

    def pausing(self, ask: Callable[P, Awaitable[bool]] | None) -> Callable[P, Awaitable[bool]]:
        async def paused(*arguments: P.args, **options: P.kwargs) -> bool:
            self._questions += 1
            self.renew()
            try:
                return ask is not None and await ask(*arguments, **options)
            finally:
                self._questions -= 1
                self.renew()

        return paused


class McpConnection:
    def __init__(
        self, name: str, entry: ServerEntry, writable: WritableCode, backend: Backend, own_ports: Collection[int]
    ) -> None:
        """For a worker thread."""
        self._configuration = configuration_digest(entry)
        entry, redactor = filled_in(entry)
        self._hide = redactor.redact
        try:
            self.transport = (
                HttpTransport(entry)
                if entry.url
                else StdioTransport(name, entry, writable, backend, own_ports, self._hide)
            )
        except (YologateError, OSError, ValueError) as error:
            raise YologateError(self._hide(str(error))) from None
        self._client: Client | None = None
        self._cause = ""
        self._calls = 0
        # The latest list, and what was made of it. It is asked for before every call, and seldom differs.
        self._listed: tuple[list[types.Tool], list[McpTool]] = [], []
        self._probe: asyncio.Task[object] | None = None

    def start(self, on_end: Callable[[], None]) -> None:
        self._ready = asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + START_SECONDS)
        self._task = asyncio.create_task(self._live())
        self._task.add_done_callback(lambda _: on_end())

    @property
    def has_ended(self) -> bool:
        return self._task.done() or self._scope.cancel_called

    @property
    def failure(self) -> str:
        is_spent = self.transport.rate_limit.is_spent
        cause = self._hide(tr("It sent more than Yologate takes, and was ended.") if is_spent else self._cause)
        hint = visible(self._hide(self.transport.hint).strip()[-MAX_CAUSE:])
        return f"{cause[:MAX_CAUSE]} {hint}".strip()

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.wait(filter(None, [self._task, self._probe]))

    async def _live(self) -> None:
        try:
            with self._scope:
                try:
                    # Some servers of the earlier protocol quit at anything but its handshake, so that goes first.
                    await self._serve("legacy")
                except Exception as error:
                    cause = _root_cause(error)
                    if self._client or not isinstance(cause, MCPError) or isinstance(cause, ConnectionClosedError):
                        raise
                    await self._serve("auto")
            if not self._client:
                self._cause = tr("It did not start within {seconds} seconds.", seconds=START_SECONDS)
        except Exception as error:
            self._cause = self._cause or self._explained(error)
        finally:
            self._ready.set()

    async def _serve(self, mode: str) -> None:
        client = Client(self.transport.open(), client_info=_US, mode=mode, cache=None, validate_tool_results=False)
        async with client:
            if server := self.transport.server:
                await server.mark_ready()
            self._client, self._scope.deadline = client, float("inf")
            self._ready.set()
            await anyio.sleep_forever()

    @staticmethod
    def _explained(error: BaseException) -> str:
        cause = _root_cause(error)
        if isinstance(cause, ConnectionClosedError | ConnectionAbortedError):
            return tr("It ended the connection.")
        return str(cause).partition("\nFor more information")[0] or type(cause).__name__

    async def _request(self, send: Callable[[Client], Awaitable[T]], limit: asyncio.Timeout, seconds: float) -> T:
        """A server that lets the time pass is ended, so that the next call finds a fresh one."""
        await self._ready.wait()
        try:
            if self._client and not self.has_ended:
                self.transport.rate_limit.renew()
                async with limit:
                    limit.reschedule(anyio.current_time() + seconds)
                    return await send(self._client)
        except TimeoutError:
            self._cause = tr("It did not answer within {seconds} seconds, and was ended.", seconds=seconds)
        except ConnectionClosedError as error:
            # The transport's own failure says more, if it has one.
            await asyncio.wait([self._task], timeout=0.2)
            self._cause = self._cause or self._explained(error)
        except Exception as error:
            if not self.transport.rate_limit.is_spent:
                hint = self.transport.hint if isinstance(self.transport, HttpTransport) else ""
                raise YologateError(self._hide(f"{self._explained(error)} {hint}").strip()[:MAX_CAUSE]) from None
        self._scope.cancel()
        raise _EndedError

    @contextlib.asynccontextmanager
    async def _telling_why(self) -> AsyncIterator[None]:
        try:
            yield
        except (_EndedError, ConnectionAbortedError):
            self._scope.cancel()
            await asyncio.wait([self._task])
            raise YologateError(self.failure or tr("It ended the connection.")) from None

    async def tools(self, seconds: float | None = None) -> list[McpTool]:
        async def read(client: Client) -> list[types.Tool]:
            found: list[types.Tool] = []
            cursor = None
            for _ in range(MAX_PAGES if client.server_capabilities.tools is not None else 0):
                page = await client.list_tools(cursor=cursor)
                found += page.tools
                if len(found) > MAX_TOOLS or not (cursor := page.next_cursor):
                    break
            if cursor or len(found) > MAX_TOOLS:
                raise ValueError(tr("It has more than {limit} tools, or its list has no end.", limit=MAX_TOOLS))
            if len({tool.name for tool in found} - {""}) < len(found):
                raise ValueError(tr("Not all of its tools have a name of their own."))
            return found

        # A server that does one thing at a time may be busy with another conversation's call.
        seconds = CALL_SECONDS if self._calls else seconds or LIST_SECONDS
        async with self._telling_why():
            found = await self._request(read, asyncio.timeout(None), seconds)
        listed, tools = self._listed
        if found != listed:
            tools = await asyncio.to_thread(lambda: [self._tool(tool) for tool in found])
            self._listed = found, tools
        return tools

    def _tool(self, tool: types.Tool) -> McpTool:
        hints = tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
        definition = tool.name, tool.title, tool.description, tool.input_schema, tool.output_schema, hints
        about, schema = changed_texts([tool.description or tool.title or "", tool.input_schema], self._hide)
        claim = _claim(tool.annotations, self.transport.server is not None)
        return McpTool(tool.name, about, schema, claim, digest(self._configuration, definition))

    async def call(self, name: str, arguments: dict[str, Any], terms: ServerCall) -> ToolOutcome:
        limit, server = _CallLimit(), self.transport.server
        job = dataclasses.replace(terms.job, ask=limit.pausing(terms.job.ask), confirm=limit.pausing(terms.job.confirm))

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            limit.renew()

        def send(client: Client) -> Awaitable[types.CallToolResult]:
            return client.call_tool(name, arguments, progress_callback=on_progress)

        self._calls += 1
        try:
            watching = server.calling(dataclasses.replace(terms, job=job)) if server else contextlib.nullcontext()
            async with self._telling_why(), watching:
                result = await self._request(send, limit.timeout, CALL_SECONDS)
        except asyncio.CancelledError:
            self._probe = asyncio.create_task(self._end_if_stuck())
            raise
        finally:
            self._calls -= 1
        return await asyncio.to_thread(outcome_of, result, self._hide)

    async def _end_if_stuck(self) -> None:
        """The SDK has told it to drop the call. One that is too busy to hear that is ended."""
        with contextlib.suppress(YologateError):
            await self.tools(AFTER_STOP_SECONDS)
