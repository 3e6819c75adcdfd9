"""A channel that has an owner: joins what comes in, what goes out and the open questions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from yologate.frontends.channels.adapter import ChannelAdapter
from yologate.frontends.channels.answer_matching import AnswerMatcher
from yologate.frontends.channels.chats import Chats
from yologate.frontends.channels.event_router import EventRouter
from yologate.frontends.channels.inbox import MessageInbox
from yologate.frontends.channels.outbox import Outbox
from yologate.frontends.channels.questions import ChatQuestions
from yologate.frontends.channels.store import ChannelStore, Owner
from yologate.protocol.settings import ChannelName

if TYPE_CHECKING:
    from yologate.runtime.thread import RuntimeThread


class PairedChannel:
    def __init__(
        self,
        runtime: "RuntimeThread",
        name: ChannelName,
        store: ChannelStore,
        platform: ChannelAdapter,
        owner: Owner,
        on_trouble: Callable[[], None],
    ) -> None:
        self.owner, self._core = owner, runtime.core
        self.chats = Chats(self._core, store, name)
        self.outbox = Outbox(store, platform, on_trouble, lambda chat, text: self.relay.lost(chat, text))
        self._questions = ChatQuestions(store, platform, self.outbox)
        self.answers = AnswerMatcher(runtime, self._questions, name)
        self.relay: EventRouter = EventRouter(
            self._core, name, owner.chat, self.chats, self.outbox, self._questions, platform.now
        )
        self.incoming = MessageInbox(runtime, name, store, platform, self.chats, self.outbox, self.answers, self.relay)
        self._unwatch: Callable[[], None] = lambda: None

    def start(self) -> None:
        self._questions.close_left_open()
        self.relay.catch_up()
        self._unwatch = self._core.services.watch(self.relay.hear)
        self.outbox.resume()
        self.incoming.resume()

    async def close(self) -> None:
        await self.incoming.close()
        self._unwatch()
        await self.outbox.close()
        for chat in self.chats:
            self.chats.forget(chat)
