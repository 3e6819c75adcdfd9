"""One running channel: its connection, its state, and whom it listens to."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable

from yologate.frontends.channels.accounts import open_adapter
from yologate.frontends.channels.adapter import ChannelAdapter, ChannelError, ChatMessage, Click
from yologate.frontends.channels.answer_matching import AnswerMatcher
from yologate.frontends.channels.call_results import CallResults
from yologate.frontends.channels.chats import Chats
from yologate.frontends.channels.commands import TOPIC
from yologate.frontends.channels.event_router import EventRouter
from yologate.frontends.channels.inbox import MessageInbox
from yologate.frontends.channels.outbox import Outbox, QueuedText
from yologate.frontends.channels.pairing import Pairing
from yologate.frontends.channels.questions import ChatQuestions
from yologate.frontends.channels.registry import CHANNELS
from yologate.frontends.channels.review_answers import ReviewAnswers
from yologate.frontends.channels.review_pages import ReviewPages
from yologate.frontends.channels.settings import ChannelName, ChannelSettings
from yologate.frontends.channels.store import ChannelStore, Owner
from yologate.protocol.commands import SetMode
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed, Trouble
from yologate.protocol.link import LocalLink
from yologate.protocol.local_commands import FindConversation, Report, SetAttending
from yologate.text.error_messages import explained
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# The bot answers this many messages of strangers, and then keeps its quota.
MAX_HINTS = 10


class PairedChannel:
    """A channel that has an owner: joins what comes in, what goes out and the open questions."""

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
        self.review = ReviewPages(link, store, adapter, owner.chat, self.chats, self.outbox, self._questions)
        results = CallResults(self.outbox)
        review_answers = ReviewAnswers(link, name, self.review.parked, self.outbox, results)
        self.answers = AnswerMatcher(link, self._questions, review_answers, name)
        self.router: EventRouter = EventRouter(
            link, name, store, owner.chat, self.chats, self.outbox, self._questions, self.review, results, adapter.now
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


class Channel:
    """It is its adapter's `Inbox`."""

    def __init__(self, link: LocalLink, store: ChannelStore, name: ChannelName, settings: ChannelSettings) -> None:
        self._link, self._store, self._name, self.settings = link, store, name, settings
        self.pairing = Pairing()
        self.paired: PairedChannel | None = None
        self.is_connected = False
        self._adapter: ChannelAdapter | None = None
        self._connection_problem = ""
        self._hints: list[asyncio.Task[None]] = []
        self._task = asyncio.create_task(self._run())

    @property
    def problem(self) -> str:
        return self._connection_problem or next(iter(self.paired.outbox.troubles.values() if self.paired else ()), "")

    @property
    def has_given_up(self) -> bool:
        return self._task.done()

    async def _run(self) -> None:
        try:
            self._adapter = await open_adapter(self._name, self.settings)
            if (owner := self._store.owner()) and owner.bot != self._adapter.account:
                unpair(self._link, self._store)
            elif owner:
                self._start_paired(self._adapter, owner)
            await self._adapter.listen(self)
        except Exception as error:
            self._link.call(SetAttending(self._name, False))
            self._set_connection(False, explained(error))

    def _start_paired(self, adapter: ChannelAdapter, owner: Owner, welcome: str = "") -> PairedChannel:
        self.paired = PairedChannel(self._link, self._name, self._store, adapter, owner, self._report)
        self.configure(self.settings)
        self.paired.outbox.set_connected(self.is_connected)
        if welcome:
            self.paired.outbox.add(owner.chat, QueuedText(welcome))
        self.paired.start()
        return self.paired

    def configure(self, settings: ChannelSettings) -> None:
        """For settings that name the same account."""
        self.settings = settings
        if self.paired:
            self.paired.review.every_request = settings.every_request
            self._link.call(SetAttending(self._name, settings.every_request and not self.has_given_up))

    async def close(self) -> None:
        for task in (self._task, *self._hints):
            task.cancel()
        await asyncio.gather(self._task, *self._hints, return_exceptions=True)
        self._link.call(SetAttending(self._name, False))
        if self.paired:
            await self.paired.close()
        if self._adapter:
            await self._adapter.close()
        self._link.call(Report(Trouble(self._name, "")))

    def connected(self) -> None:
        self._set_connection(True, "")

    def disconnected(self, error: ChannelError) -> None:
        self._set_connection(False, str(error))

    def _set_connection(self, is_connected: bool, problem: str) -> None:
        if (is_connected, problem) != (self.is_connected, self._connection_problem):
            self.is_connected, self._connection_problem = is_connected, problem
            if self.paired:
                self.paired.outbox.set_connected(is_connected)
            self._report()

    def _report(self) -> None:
        down = self.problem and tr(
            "{channel} is down. {cause}", channel=CHANNELS[self._name].guide().label, cause=self.problem
        )
        self._link.call(Report(Trouble(self._name, down)))
        self._link.call(Report(Changed(TOPIC)))

    def _for(self, sender: str) -> PairedChannel | None:
        return self.paired if self.paired and sender and sender == self.paired.owner.sender else None

    async def receive(self, message: ChatMessage) -> None:
        if paired := self._for(message.sender):
            if message.addressed:
                await paired.inbox.receive(message)
        elif self._adapter and message.direct and message.sender:
            self._receive_from_stranger(self._adapter, message)

    def _receive_from_stranger(self, adapter: ChannelAdapter, message: ChatMessage) -> None:
        outcome = self.pairing.attempt(message.typed)
        if outcome == "right" and self.paired:
            self._add_guest(self.paired, message.chat)
        elif outcome == "right":
            self._pair(adapter, message)
        elif len(self._hints) < MAX_HINTS and (outcome == "wrong" or not self.paired):
            if outcome == "wrong":
                text = tr("That is not the pairing code.")
            else:
                text = tr("This bot is not paired. Get a code in Yologate's settings, and send it here.")
            self._hints.append(asyncio.create_task(_hint(adapter, message.chat, text)))
        if outcome != "none":
            self._link.call(Report(Changed(TOPIC)))

    def _pair(self, adapter: ChannelAdapter, message: ChatMessage) -> None:
        owner = Owner(adapter.account, message.sender, one_line(message.sender_name, 100), message.chat)
        self._store.pair(owner)
        self._store.receive(f"{message.chat} {message.id}", None)
        welcome = tr("Paired: only you are obeyed here. Every change asks first until you type /yolo. Try /help.")
        paired = self._start_paired(adapter, owner, welcome)
        # If the folder cannot be made, the owner's first message says why.
        with contextlib.suppress(YologateError, OSError):
            paired.chats.add(message.chat, is_group=False)

    def _add_guest(self, paired: PairedChannel, chat: str) -> None:
        if not paired.chats.find(chat):
            paired.chats.add(chat, True, self.pairing.person, is_guest=True)
        text = tr("The owner of this bot can now send you messages here. Nobody reads what you write back.")
        paired.outbox.add(chat, QueuedText(text, is_remark=True))

    async def click(self, click: Click) -> str:
        if not (paired := self._for(click.sender)):
            return tr("Only the owner can answer this.")
        try:
            return await paired.answers.press(click)
        except YologateError as error:
            return str(error)

    def may_tick(self, click: Click) -> bool:
        paired = self._for(click.sender)
        if not paired or not (question := paired.answers.clicked(click)):
            return False
        question.ticked = click.ticked
        paired.review.parked.save(question)
        return True


async def _hint(adapter: ChannelAdapter, chat: str, text: str) -> None:
    with contextlib.suppress(ChannelError):
        await adapter.send_text(chat, text, secrets.token_hex(12))


def unpair(link: LocalLink, store: ChannelStore) -> None:
    """Forgets the owner of a channel that is not running. What they granted from it ends too."""
    chats = store.chats()
    store.unpair()
    for chat in chats:
        if (found := link.call(FindConversation(chat.conversation))) and found.yolo:
            link.apply(SetMode(chat.conversation, False))
