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
        adapter: ChannelAdapter,
        owner: Owner,
        on_trouble: Callable[[], None],
    ) -> None:
        self.owner, self._core = owner, runtime.core
        self.chats = Chats(self._core, store, name)
        self.outbox = Outbox(store, adapter, on_trouble, lambda chat, text: self.router.lost(chat, text))
        self._questions = ChatQuestions(store, adapter, self.outbox)
        self.answers = AnswerMatcher(runtime, self._questions, name)
        self.router: EventRouter = EventRouter(
            self._core, name, owner.chat, self.chats, self.outbox, self._questions, adapter.now
        )
        self.inbox = MessageInbox(runtime, name, store, adapter, self.chats, self.outbox, self.answers, self.router)
        self._unwatch: Callable[[], None] = lambda: None

    def start(self) -> None:
        self._questions.close_left_open()
        self.router.catch_up()
        self._unwatch = self._core.services.watch(self.router.hear)
        self.outbox.resume()
        self.inbox.resume()

    async def close(self) -> None:
        await self.inbox.close()
        self._unwatch()
        await self.outbox.close()
        for chat in self.chats:
            self.chats.forget(chat)
