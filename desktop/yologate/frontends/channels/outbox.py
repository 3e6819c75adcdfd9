"""What has yet to reach each chat. It is kept on disk, goes out in order, and is tried again until it does."""

import asyncio
import contextlib
import itertools
import logging
import re
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from yologate.frontends.channels.adapter import ChannelAdapter, ChannelError, CredentialsError, TemporaryError
from yologate.frontends.channels.store import ChannelStore, OutboxItem
from yologate.text.error_messages import explained
from yologate.text.formatting import paragraphs
from yologate.text.translation import tr

T = TypeVar("T")

REQUEST_TAG = re.compile(r"[>\s]*[#＃](\d{1,9})(?!\d)")

FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0
# After this many failures in a row, the tray shows it.
NOTICED_AFTER = 3
# One message that keeps failing while the channel is connected must not hold up its chat for ever.
MAX_FAILURES = 60
# How long quitting waits for what is on its way.
CLOSING_SECONDS = 2.0


class QueuedText(Struct, frozen=True, tag="text"):
    text: str
    # Nobody is told if it cannot be sent.
    is_remark: bool = False


class QueuedFile(Struct, frozen=True, tag="file"):
    path: str


class QueuedQuestion(Struct, frozen=True, tag="asking"):
    card: str


class QueuedClosure(Struct, frozen=True, tag="closing"):
    card: str
    outcome: str


class QueuedParkedNews(Struct, frozen=True, tag="parked"):
    pass


class QueuedReview(Struct, frozen=True, tag="review"):
    page: int


Item = QueuedText | QueuedFile | QueuedQuestion | QueuedClosure | QueuedParkedNews | QueuedReview


def split(text: str, limit: int) -> Iterator[str]:
    """Parts of at most `limit` characters, cut at a paragraph, a line or a word where one is near. None is blank."""
    start = 0
    while start < len(text):
        end = start + limit
        if end < len(text):
            cuts = (text.rfind(gap, start + limit // 2, end) for gap in ("\n\n", "\n", " "))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        if (part := text[start:end].strip("\n")).strip():
            yield part
        start = end


class Outbox:
    def __init__(
        self,
        store: ChannelStore,
        adapter: ChannelAdapter,
        on_trouble: Callable[[], None],
        on_lost: Callable[[str, str], None],
    ) -> None:
        """`on_lost` takes the chat, and a sentence about what will never reach it."""
        self._store, self._adapter = store, adapter
        self._on_trouble, self._on_lost = on_trouble, on_lost
        self.senders: dict[type, Callable[[OutboxItem, Any], Awaitable[None]]] = {
            QueuedText: self._text,
            QueuedFile: self._file,
        }
        # Why each chat that is held up is so.
        self.troubles: dict[str, str] = {}
        self._workers: dict[str, asyncio.Task[None]] = {}
        # Each chat's last item and its text, where more may yet be added to it.
        self._held: dict[str, tuple[int, str]] = {}
        self._is_connected = False
        self._reconnected = asyncio.Event()

    def resume(self) -> None:
        for chat in self._store.chats_with_queued():
            self._start_worker(chat)

    def add(self, chat: str, item: Item) -> int:
        queued = self._store.enqueue(chat, msgspec.json.encode(item).decode())
        self._held.pop(chat, None)
        self._start_worker(chat)
        return queued

    def hold(self, chat: str, text: str) -> None:
        """Adds it to the text that is held back, which waits on disk for `release` or for the chat's next item."""
        earlier = self._held.get(chat)
        text = paragraphs(earlier[1], text) if earlier else text
        self._held[chat] = self.add(chat, QueuedText(text)), text
        if earlier:
            self._store.dequeue(earlier[0])

    def release(self, chat: str) -> None:
        if self._held.pop(chat, None):
            self._start_worker(chat)

    def set_connected(self, is_connected: bool) -> None:
        self._is_connected = is_connected
        if is_connected:
            self._reconnected.set()
            self._reconnected = asyncio.Event()

    async def close(self) -> None:
        for chat in list(self._held):
            self.release(chat)
        if self._workers and self._is_connected:
            await asyncio.wait(self._workers.values(), timeout=CLOSING_SECONDS)
        workers = list(self._workers.values())
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    def _start_worker(self, chat: str) -> None:
        if chat not in self._workers:
            self._workers[chat] = asyncio.create_task(self._drain(chat))

    async def _drain(self, chat: str) -> None:
        try:
            while queued := self._store.next_queued(chat):
                if chat in self._held and queued.id == self._held[chat][0]:
                    break
                item: Item = msgspec.json.decode(queued.body, type=Item)
                try:
                    await self.senders[type(item)](queued, item)
                except Exception as error:
                    self._give_up(chat, item, explained(error))
                self._store.dequeue(queued.id)
        finally:
            del self._workers[chat]

    def _give_up(self, chat: str, item: Item, cause: str) -> None:
        if isinstance(item, QueuedFile):
            self._on_lost(chat, tr("{name} could not be sent: {cause}", name=Path(item.path).name, cause=cause))
        elif isinstance(item, QueuedText) and not item.is_remark:
            self._on_lost(chat, tr("A message could not be sent. It can be read in the window. {cause}", cause=cause))
        else:
            logging.info("Not sent to a chat: %s", cause)

    async def _text(self, queued: OutboxItem, item: QueuedText) -> None:
        parts = enumerate(split(item.text, self._adapter.limits.text))
        for number, part in itertools.islice(parts, queued.parts_sent, None):
            # Only a request starts with a number sign, by which a reply to it is known.
            mark = "· " if REQUEST_TAG.match(part) else ""
            await self.send_text(queued.chat, mark + part, f"{queued.key}-{number}")
            self._store.count_part(queued.id)

    async def _file(self, queued: OutboxItem, item: QueuedFile) -> None:
        path = Path(item.path)
        await self.send_file(queued.chat, path.name, await asyncio.to_thread(path.read_bytes), queued.key)

    async def send_text(self, chat: str, text: str, key: str) -> float:
        """For a sender, whose turn it is in that chat. Answers with the platform's time."""
        # Text needs no permission of its own, so credentials that fail it fail everything, until they are mended.
        retried = TemporaryError, CredentialsError
        return await self.with_retries(chat, lambda: self._adapter.send_text(chat, text, key), retried)

    async def send_file(self, chat: str, name: str, data: bytes, key: str) -> None:
        await self.with_retries(chat, lambda: self._adapter.send_file(chat, name, data, key))

    async def with_retries(
        self, chat: str, send: Callable[[], Awaitable[T]], retried: tuple[type[ChannelError], ...] = (TemporaryError,)
    ) -> T:
        wait, in_a_row, while_connected = FIRST_WAIT, 0, 0
        try:
            while True:
                reconnected = self._reconnected
                try:
                    return await send()
                except retried as error:
                    asked_for = error.after if isinstance(error, TemporaryError) else 0
                    in_a_row += 1
                    while_connected += self._is_connected and not asked_for
                    if while_connected >= MAX_FAILURES:
                        raise
                    if in_a_row >= NOTICED_AFTER:
                        self.troubles[chat] = str(error)
                        self._on_trouble()
                if asked_for:
                    await asyncio.sleep(asked_for)
                else:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(reconnected.wait(), wait)
                    wait = min(2 * wait, LONGEST_WAIT)
        finally:
            if self.troubles.pop(chat, None) is not None:
                self._on_trouble()
