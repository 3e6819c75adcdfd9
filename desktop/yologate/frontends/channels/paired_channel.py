"""A channel that has an owner: joins what comes in, what goes out and the open questions."""

from collections.abc import Callable

from yologate.frontends.channels.adapter import ChannelAdapter
from yologate.frontends.channels.answer_matching import AnswerMatcher
from yologate.frontends.channels.chats import Chats
from yologate.frontends.channels.event_router import EventRouter
from yologate.frontends.channels.inbox import MessageInbox
from yologate.frontends.channels.outbox import Outbox
from yologate.frontends.channels.questions import ChatQuestions
from yologate.frontends.channels.settings import ChannelName
from yologate.frontends.channels.store import ChannelStore, Owner
from yologate.protocol.link import LocalLink


class PairedChannel:
    def __init__(
        self,
        link: LocalLink,
        name: ChannelName,
        store: ChannelStore,
        adapter: ChannelAdapter,
        owner: Owner,
        on_trouble: Callable[[], None],
    ) -> None:
        self.owner, self._link = owner, link
        self.chats = Chats(link, store, name)
        self.outbox = Outbox(store, adapter, on_trouble, lambda chat, text: self.router.lost(chat, text))
        self._questions = ChatQuestions(store, adapter, self.outbox)
        self.answers = AnswerMatcher(link, self._questions, name)
        self.router: EventRouter = EventRouter(
            link, name, store, owner.chat, self.chats, self.outbox, self._questions, adapter.now
        )
        self.inbox = MessageInbox(link, name, store, adapter, self.chats, self.outbox, self.answers, self.router)
        self._unwatch: Callable[[], None] = lambda: None

    def start(self) -> None:
        self._questions.close_left_open()
        self.router.catch_up()
        self._unwatch = self._link.watch(self.router.hear, attends=False)
        self.outbox.resume()
        self.inbox.resume()

    async def close(self) -> None:
        await self.inbox.close()
        self._unwatch()
        await self.outbox.close()
        for chat in self.chats:
            self.chats.forget(chat)
