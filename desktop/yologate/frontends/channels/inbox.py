"""The owner's messages: stored before they are acknowledged, then handed to the runtime once each, in order."""

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass, field

import msgspec

from yologate.frontends.channels.adapter import Attachment, ChannelAdapter, ChannelError, ChatMessage, TemporaryError
from yologate.frontends.channels.answer_matching import AnswerMatcher
from yologate.frontends.channels.chats import Chats
from yologate.frontends.channels.event_router import EventRouter
from yologate.frontends.channels.outbox import Outbox, QueuedText
from yologate.frontends.channels.questions import CLOCK_GRAIN
from yologate.frontends.channels.store import ChannelStore, StoredChat
from yologate.policy.consent.reader import read_consent
from yologate.protocol.commands import Attach, Say, SetMode
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Event, Said
from yologate.protocol.link import LocalLink
from yologate.text.error_messages import explained
from yologate.text.formatting import one_line
from yologate.text.translation import tr

LATE_SECONDS = 120
# The waits before each further try at a download.
DOWNLOAD_WAITS = (0.5, 2.0, 8.0)

# What Telegram's Start button sends.
_START = re.compile(r"/start(?: \S+)?")


@dataclass(eq=False)
class MessageInbox:
    _link: LocalLink
    _name: str
    _store: ChannelStore
    _adapter: ChannelAdapter
    _chats: Chats
    _outbox: Outbox
    _answers: AnswerMatcher
    _router: EventRouter
    _worker: asyncio.Task[None] | None = None
    _is_downloading: bool = False
    # The time of the newest message taken from each chat.
    _newest: dict[str, float] = field(default_factory=dict)

    async def receive(self, message: ChatMessage) -> None:
        if not self._store.receive(f"{message.chat} {message.id}", msgspec.json.encode(message).decode()):
            return
        self.resume()
        chat = self._chats.find(message.chat)
        if chat and self._is_downloading and read_consent(message.typed).label == "revoke":
            # It will have its turn too, but safety does not wait for a file.
            await self._link.send(SetMode(chat.conversation, False, via=self._name))

    def resume(self) -> None:
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()
            await asyncio.gather(self._worker, return_exceptions=True)

    async def _work(self) -> None:
        while received := self._store.next_received():
            id, message = received[0], msgspec.json.decode(received[1], type=ChatMessage)
            try:
                await self._hear(id, message)
            except Exception as error:
                self._outbox.add(message.chat, QueuedText(explained(error), is_remark=True))
            self._store.mark_heard(id)

    async def _hear(self, id: str, message: ChatMessage) -> None:
        chat = self._chats.find(message.chat) or await self._add_chat(message)
        message = await self._adapter.completed(message)
        if message.unreadable:
            self._outbox.add(chat.id, QueuedText(message.unreadable, is_remark=True))
        files = [path for attachment in message.attachments if (path := await self._save(chat, attachment))]
        if await self._answers.review.hear(message, self._is_late(chat, message)):
            return
        text, shown = await self._answers.read(message)
        text = "/help" if _START.fullmatch(text) else text
        say = Say(chat.conversation, text, self._name, files, message.quoted, shown, self._is_late(chat, message))
        self._newest[chat.id] = max(message.sent_at, self._newest.get(chat.id, 0))

        def notice(event: Event) -> None:
            # As soon as the runtime has stored it, so that a crash neither loses it nor runs it twice.
            if isinstance(event, Said) and event.via == self._name:
                self._store.mark_heard(id)

        unwatch = self._link.watch(notice, chat.conversation)
        self._router.hearing = chat.conversation if read_consent(text).label == "revoke" else ""
        try:
            await self._link.send(say)
        finally:
            self._router.hearing = ""
            unwatch()

    def _is_late(self, chat: StoredChat, message: ChatMessage) -> bool:
        """Old, overtaken by a newer message, or typed before the conversation was last made safe."""
        tightened = max(self._router.tightened[""], self._router.tightened.get(chat.conversation, 0))
        age = self._adapter.now() + CLOCK_GRAIN - message.sent_at
        return age > min(LATE_SECONDS, time.time() - tightened) or message.sent_at < self._newest.get(chat.id, 0)

    async def _add_chat(self, message: ChatMessage) -> StoredChat:
        title = ""
        if not message.direct:
            with contextlib.suppress(ChannelError):
                title = await self._adapter.chat_title(message.chat)
        return self._chats.add(message.chat, not message.direct, title)

    async def _save(self, chat: StoredChat, attachment: Attachment) -> str:
        """Its path, or nothing once the chat has been told why not."""
        self._is_downloading = True
        try:
            return await self._link.send(Attach(chat.conversation, attachment.name, await self._fetch(attachment)))
        except YologateError as error:
            text = tr("{name} could not be saved: {cause}", name=one_line(attachment.name, 100), cause=error)
            self._outbox.add(chat.id, QueuedText(text, is_remark=True))
            return ""
        finally:
            self._is_downloading = False

    async def _fetch(self, attachment: Attachment) -> bytes:
        for wait in DOWNLOAD_WAITS:
            try:
                return await self._adapter.download(attachment)
            except TemporaryError as error:
                await asyncio.sleep(min(error.after or wait, DOWNLOAD_WAITS[-1]))
        return await self._adapter.download(attachment)
