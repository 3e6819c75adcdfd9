"""A page's WebSocket: all that the server sends comes in, and each message of the page's is judged."""

import asyncio
import dataclasses
from dataclasses import dataclass
from http import HTTPStatus

from yologate.features.browser.held_requests import MAX_HELD, HeldRequest
from yologate.features.browser.page_request import PageRequest
from yologate.features.browser.request_guard import RequestGuard
from yologate.network.streams import Stream

MAX_MESSAGE_BYTES = 8_000_000
_CLOSE, _PING = 8, 9
# Masked with zeros, and without the reason, which a script could fill.
_BARE_CLOSE = b"\x88\x80\0\0\0\0"


@dataclass(frozen=True)
class WebSocketFrame:
    is_last: bool
    opcode: int
    raw: bytes
    payload: bytes


async def read_frame(reader: asyncio.StreamReader) -> WebSocketFrame:
    """One of a client's, as in RFC 6455, section 5.2."""
    head = await reader.readexactly(2)
    size = head[1] & 0x7F
    extended = await reader.readexactly({126: 2, 127: 8}.get(size, 0))
    size = int.from_bytes(extended) if extended else size
    if size > MAX_MESSAGE_BYTES or not head[1] & 0x80:
        raise ConnectionError
    mask, masked = await reader.readexactly(4), await reader.readexactly(size)
    payload = (int.from_bytes(masked) ^ int.from_bytes((mask * (size // 4 + 1))[:size])).to_bytes(size)
    return WebSocketFrame(bool(head[0] & 0x80), head[0] & 0x0F, head + extended + mask + masked, payload)


class WebSocket:
    def __init__(self, guard: RequestGuard, opened_by: PageRequest, page: Stream, server: Stream) -> None:
        self._guard, self._opened_by, self._page, self._server = guard, opened_by, page, server
        # Judged side by side, so that those of one action make one question, but sent in order.
        self._judged: asyncio.Queue[tuple[bytes, asyncio.Task[HeldRequest | None]]] = asyncio.Queue(MAX_HELD)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._receive())
            group.create_task(self._send())
            await self._listen(group)

    async def _receive(self) -> None:
        while data := await self._server.read():
            self._guard.typed.learn(data)
            await self._page.write(data)
        raise ConnectionError

    async def _listen(self, group: asyncio.TaskGroup) -> None:
        raw, payload = bytearray(), bytearray()
        while len(raw) <= MAX_MESSAGE_BYTES:
            frame = await read_frame(self._page.reader)
            if frame.opcode >= _CLOSE:
                await self._server.write(frame.raw if frame.opcode > _PING else _BARE_CLOSE)
                continue
            raw += frame.raw
            payload += frame.payload
            if frame.is_last:
                message = dataclasses.replace(self._opened_by, body=bytes(payload), is_message=True)
                await self._judged.put((bytes(raw), group.create_task(self._guard.admit_message(message))))
                raw, payload = bytearray(), bytearray()
        raise ConnectionError

    async def _send(self) -> None:
        while True:
            raw, judging = await self._judged.get()
            if held := await judging:
                await self._server.write(raw)
                held.status = HTTPStatus.SWITCHING_PROTOCOLS
                held.ended.set()
