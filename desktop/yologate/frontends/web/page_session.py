"""One open page: its commands in, and its answers and events out, in the order in which they happened."""

import asyncio
import contextlib
import json
import time
from collections.abc import Coroutine
from typing import cast

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from yologate.approval.event_bus import TAIL
from yologate.frontends.web import page_requests
from yologate.frontends.web.views import PageViews, ReviewList
from yologate.protocol import commands, events
from yologate.protocol.errors import YologateError
from yologate.protocol.link import LocalLink
from yologate.text.markdown import tree
from yologate.text.translation import tr

# Streamed text is sent about thirty times a second, however fast it comes.
FRAME_SECONDS = 0.03
MOST_PER_SECOND = 200
MOST_RUNNING = 200
# A page that lets this many pile up has stopped reading. It asks for everything again when it reconnects.
MOST_UNSENT = 10_000

_OF_TRANSCRIPT = (
    events.Said,
    events.Delta,
    events.Thinking,
    events.Reasoning,
    events.Waiting,
    events.Usage,
    events.Planned,
    events.Recap,
    events.Reply,
    events.Notice,
    events.Error,
    events.Started,
    events.Output,
)
_NOT_DRAWN = (events.Progress, events.Raise)


class _Answer(msgspec.Struct, frozen=True):
    id: int
    result: object = None
    error: str | None = None
    # The conversation whose transcript starts with this.
    follows: str = ""


class _Streamed(msgspec.Struct, frozen=True):
    kind: type[events.Delta | events.Thinking]
    conversation: str
    parts: list[str]


_Unsent = events.Event | _Answer | _Streamed


class PageSession:
    def __init__(self, link: LocalLink, socket: web.WebSocketResponse, transport: asyncio.Transport) -> None:
        self._link, self._socket, self._transport = link, socket, transport
        # The one whose newest history it asked for last. Of the others it hears only how they stand.
        self._conversation = ""
        self._views = PageViews()
        self._unsent: list[_Unsent] = []
        self._encoding: list[_Unsent] = []
        self._due = asyncio.Event()
        self._frame: asyncio.TimerHandle | None = None
        self._running: set[asyncio.Task[None]] = set()
        self._second = self._taken = 0

    async def serve(self) -> None:
        stop_watching = self._link.watch(self._hear)
        sending = asyncio.create_task(self._send())
        try:
            async for message in self._socket:
                if message.type != WSMsgType.TEXT:
                    break
                self._take(msgspec.json.decode(message.data, type=page_requests.PageCommand))
        except (msgspec.MsgspecError, RecursionError):
            await self._socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            stop_watching()
            sending.cancel()
            await asyncio.wait([sending, *self._running])

    async def close(self) -> None:
        await self._socket.close(code=WSCloseCode.GOING_AWAY, drain=False)

    def _take(self, request: page_requests.PageCommand) -> None:
        try:
            command = page_requests.read_command(request.command)
            # Going safe, stopping and unticking are never turned away.
            if not isinstance(command, commands.AllSafe | commands.Stop | commands.Untick):
                self._count()
        except YologateError as error:
            self._queue(_Answer(request.id, error=str(error)))
            return
        self._start(self._answer(request.id, command))

    def _start(self, work: Coroutine[object, None, None]) -> None:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._running.discard)

    def _count(self) -> None:
        second = int(time.monotonic())
        self._second, self._taken = second, self._taken + 1 if second == self._second else 1
        if self._taken > MOST_PER_SECOND or len(self._running) >= MOST_RUNNING:
            raise YologateError(tr("That is too much at once. Try again in a moment."))

    async def _answer(self, id: int, command: page_requests.Allowed) -> None:
        try:
            result: object
            if isinstance(command, page_requests.Parse):
                result = await asyncio.to_thread(tree, command.text)
            elif isinstance(command, page_requests.Folders):
                result = await asyncio.to_thread(command.listing)
            else:
                result = await self._link.send(cast("commands.Command[object]", command))
        except YologateError as error:
            self._queue(_Answer(id, error=str(error)))
            return
        # Nothing is awaited between reading a history and this, so no event is missed or told twice.
        if isinstance(command, commands.History) and command.before is None:
            self._conversation = command.conversation
            self._queue(_Answer(id, result, follows=command.conversation))
        elif isinstance(command, commands.Review):
            self._queue(_Answer(id, ReviewList(cast("list[commands.ReviewGroup]", result))))
        else:
            self._queue(_Answer(id, result))

    def _hear(self, event: events.Event) -> None:
        is_open = event.conversation == self._conversation
        if isinstance(event, _NOT_DRAWN) or (isinstance(event, _OF_TRANSCRIPT) and not is_open):
            return
        if isinstance(event, events.Result) and not is_open:
            self._queue(events.Changed("log"))
        elif isinstance(event, events.Mode) and self._has_only_streams:
            self._start(self._overtake(event))
        elif isinstance(event, events.Output):
            self._queue(msgspec.structs.replace(event, text=event.text[-TAIL:]))
        elif not isinstance(event, events.Delta | events.Thinking):
            self._queue(event)
        elif self._unsent and isinstance(latest := self._unsent[-1], _Streamed) and latest.kind is type(event):
            latest.parts.append(event.text)
        else:
            self._unsent.append(_Streamed(type(event), event.conversation, [event.text]))
            self._frame = asyncio.get_running_loop().call_later(FRAME_SECONDS, self._due.set)

    @property
    def _has_only_streams(self) -> bool:
        """Nothing that waits names a mode, which would undo a later change that was sent first."""
        return all(isinstance(item, _Streamed | events.Output) for item in (*self._encoding, *self._unsent))

    async def _overtake(self, mode: events.Mode) -> None:
        """It does not wait for Markdown to be parsed."""
        with contextlib.suppress(ConnectionError):
            await self._socket.send_str(msgspec.json.encode([mode]).decode())

    def _queue(self, item: _Unsent) -> None:
        if len(self._unsent) >= MOST_UNSENT:
            self._transport.abort()
        else:
            self._unsent.append(item)
            self._due.set()

    async def _send(self) -> None:
        try:
            while await self._due.wait():
                self._due.clear()
                if self._frame:
                    self._frame.cancel()
                self._encoding, self._unsent = self._unsent, []
                await self._socket.send_str(await asyncio.to_thread(self._encode, self._encoding))
                self._encoding = []
        except ConnectionError:
            pass
        except Exception:
            # A page that stayed open would go on showing a mode that may no longer hold.
            self._transport.abort()
            raise

    def _encode(self, items: list[_Unsent]) -> str:
        # Unlike msgspec, this takes the lone surrogates that stand for a file name's stray bytes.
        return json.dumps([self._view(item) for item in items], separators=(",", ":"))

    def _view(self, item: _Unsent) -> object:
        match item:
            case _Answer():
                if item.follows:
                    self._views.follow(item.follows)
                return {"type": "answer", "id": item.id, "result": self._views.of(item.result), "error": item.error}
            case _Streamed():
                return self._views.of(item.kind("".join(item.parts), conversation=item.conversation))
        return self._views.of(item)
