"""The requests and offers that are open in a channel's chats: putting them there, and closing them."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from yologate.frontends.channels import request_text
from yologate.frontends.channels.adapter import Card, CardButton, ChannelAdapter, ChannelError
from yologate.frontends.channels.outbox import Outbox, QueuedClosure, QueuedQuestion, QueuedText, split
from yologate.frontends.channels.store import ChannelStore, OpenCard, OutboxItem
from yologate.frontends.views.request_display import display_request
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Reply
from yologate.text.formatting import paragraphs
from yologate.text.translation import tr

# A request that would take more messages than this comes as a file.
MAX_PARTS = 20
# Room for "#12 (3/20)" above a part, and for the line that closes a card.
PART_HEAD, CLOSING_LINE = 32, 120
# An answer can arrive before the platform has told us that the question went out.
OVERTAKING_SECONDS = 1.5
# Some platforms tell the time only in whole seconds.
CLOCK_GRAIN = 1.0


class ParkedList(Struct, frozen=True):
    """Parked requests: one under its own number, those that a piece of news told of, or those of a review page.

    A private one belongs to a group's conversation, and was not asked in front of the group.
    """

    role: Literal["request", "news", "page", "private"]
    ids: tuple[str, ...]
    # The page that its button shows, if it has that button.
    page: int = 0
    # The chat has heard that this one request is parked.
    is_told: bool = False


@dataclass(eq=False)
class Question:
    chat: str
    # A request, a reply that offers a mode, or requests that are parked.
    about: Ask | Reply | ParkedList
    is_group: bool = False
    is_foreign: bool = False
    number: int = 0
    # The line that a request starts with, once it is being sent.
    title: str = ""
    key: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    made: float = field(default_factory=time.time)
    outbox_id: int = 0
    is_begun: bool = False
    # Set once there is no more to send.
    sent: asyncio.Event = field(default_factory=asyncio.Event)
    # Where it was sent as a card: that, and its id.
    card: Card | None = None
    message: str = ""
    # By the platform's clock, when the last of it was sent; 0 until then.
    shown_at: float = 0
    # A click bears no time, so after the hotkey none turns yolo on from a card that was there before.
    may_grant: bool = True
    # None until the owner changes a tick.
    ticked: frozenset[int] | None = None
    # The chat's own assistant has spoken since, and a bare yes may be meant for that.
    is_buried: bool = False
    # Whoever answers a review page closes it, with what came of that.
    is_being_answered: bool = False

    @property
    def has_boxes(self) -> bool:
        return bool(self.card and self.card.boxes)

    @property
    def were_ticks_changed(self) -> bool:
        return self.ticked is not None

    def was_shown_before(self, moment: float) -> bool:
        return 0 < self.shown_at <= moment - CLOCK_GRAIN


class ChatQuestions:
    def __init__(self, store: ChannelStore, adapter: ChannelAdapter, outbox: Outbox) -> None:
        self._store, self._adapter, self._outbox = store, adapter, outbox
        self.open: dict[str, Question] = {}
        # The number of the request on each card, closed ones too, by chat and message.
        self.numbers: dict[str, dict[str, int]] = {}
        # By chat. Until then, an answer that names no request may be meant for one that has just closed.
        self.unclear_until: dict[str, float] = {}
        outbox.senders |= {QueuedQuestion: self._ask, QueuedClosure: self._close}

    def close_left_open(self) -> None:
        for card in self._store.cards().values():
            if card.key not in self.open:
                self._outbox.add(card.chat, QueuedClosure(card.key, tr("Closed, since Yologate was restarted.")))

    def requests_in(self, chat: str) -> dict[str, Question]:
        """By the request's id."""
        return {it.about.id: it for it in self.open.values() if it.chat == chat and isinstance(it.about, Ask)}

    def put(self, question: Question) -> None:
        if isinstance(question.about, Ask):
            question.number = self._store.next_number()
        self.open[question.key] = question
        question.outbox_id = self._outbox.add(question.chat, QueuedQuestion(question.key))

    def close(self, question: Question, outcome: str) -> None:
        del self.open[question.key]
        if question.is_begun:
            self._outbox.add(question.chat, QueuedClosure(question.key, outcome))
        elif isinstance(question.about, Ask):
            self._store.dequeue(question.outbox_id)

    def remind(self, question: Question) -> None:
        text = tr("Request #{number} is still waiting. To allow it, type “yes #{number}”.", number=question.number)
        self._outbox.add(question.chat, QueuedText(text, is_remark=True))

    async def wait_until_sent(self, chat: str) -> None:
        """Waits a moment for a question that is on its way to this chat."""
        for question in [it for it in self.open.values() if it.chat == chat and it.is_begun and not it.sent.is_set()]:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(question.sent.wait(), OVERTAKING_SECONDS)

    async def _ask(self, queued: OutboxItem, item: QueuedQuestion) -> None:
        if (question := self.open.get(item.card)) is None:
            return
        question.is_begun = True
        try:
            if isinstance(question.about, Ask):
                await self._show_request(question, question.about, queued.key)
            elif isinstance(question.about, Reply):
                await self._show_offer(question, question.about, queued.key)
        except YologateError as error:
            text = tr(
                "Request #{number} could not be shown here in full, so answer it on the desktop. {cause}",
                number=question.number,
                cause=error,
            )
            if question.number:
                self._outbox.add(question.chat, QueuedText(text, is_remark=True))
        finally:
            question.sent.set()

    async def _show_offer(self, question: Question, reply: Reply, key: str) -> None:
        label = tr("Turn on yolo") if reply.offer == "yolo" else tr("Back to safe mode")
        card = Card(question.key, "Yologate", reply.text, (CardButton(reply.offer, label, "primary"),))
        await self.send_short(question, card, key, reply.text, reply.text)

    async def send_short(self, question: Question, card: Card, key: str, as_text: str, once_closed: str) -> None:
        if not await self._send_card(question, card, key, once_closed):
            await self._outbox.send_text(question.chat, as_text, f"{key}-text")

    async def _show_request(self, question: Question, ask: Ask, key: str) -> None:
        request, may_allow = display_request(ask), request_text.may_allow(ask)
        question.title = request_text.title(request, question.number)
        is_alone = len(self.requests_in(question.chat)) < 2
        footer = request_text.footer(ask, request, question.number, question.is_group, is_alone)
        whole = await asyncio.to_thread(request_text.whole, request)
        body = await self.send_attachments(question, [ask], key, whole, lambda: request_text.outline(request))
        terms = "\n".join(request.project_terms) if may_allow else ""
        body = paragraphs(request_text.origin(ask) if question.is_foreign else "", body, terms)
        boxes = request_text.boxes(request) if may_allow and 1 < len(ask.calls) <= self._adapter.limits.boxes else ()
        await self.send_in_full(question, key, body, footer, request_text.buttons(ask, request), boxes)

    async def send_in_full(
        self,
        question: Question,
        key: str,
        body: str,
        footer: str,
        buttons: tuple[CardButton, ...],
        boxes: tuple[str, ...],
    ) -> None:
        """Under its title, in as many messages as it takes."""
        title, limit = question.title, self._adapter.limits.card
        fits_card = len(title) + len(body) + len(footer) + CLOSING_LINE <= limit
        # What has to go as plain text: all of it, or all that is above the buttons.
        rest = paragraphs(title, body, footer)
        if limit:
            if not fits_card:
                await self._send_parts(question, paragraphs(title, body), f"{key}-part")
                rest = paragraphs(title, footer)
            body = body if fits_card else ""
            card = Card(question.key, title, paragraphs(body, footer), buttons, boxes)
            if question.key not in self.open or await self._send_card(question, card, key, body):
                return
        question.shown_at = await self._send_parts(question, rest, f"{key}-text")

    async def send_attachments(
        self, question: Question, asks: Sequence[Ask], key: str, whole: str, outline: Callable[[], str]
    ) -> str:
        """Answers with what is left for messages to say."""
        effects = (effect for ask in asks for call in ask.calls for effect in call.effects)
        for number, picture in enumerate(dict.fromkeys(it.picture for it in effects if it.picture), 1):
            name = f"request-{question.number}-{number}.png"
            await self._outbox.send_file(question.chat, name, picture, f"{key}-picture-{number}")
        if len(whole) <= MAX_PARTS * self._adapter.limits.text:
            return whole
        await self._outbox.send_file(question.chat, f"request-{question.number}.txt", whole.encode(), f"{key}-file")
        return outline()

    async def _send_parts(self, question: Question, text: str, key: str) -> float:
        """Stops where the request has closed meanwhile."""
        parts, sent_at = list(split(text, self._adapter.limits.text - PART_HEAD)), 0.0
        for number, part in enumerate(parts, 1):
            if question.key not in self.open:
                return 0
            head = f"#{question.number} ({number}/{len(parts)})\n" if number > 1 else ""
            sent_at = await self._outbox.send_text(question.chat, head + part, f"{key}-{number}")
            self._store.save_card(OpenCard(question.key, question.chat, "", text.partition("\n")[0], ""))
        return sent_at

    async def _send_card(self, question: Question, card: Card, key: str, once_closed: str) -> bool:
        """False where the platform has no cards, or will not take this one."""
        if not self._adapter.limits.card:
            return False
        try:
            question.message, sent_at = await self._outbox.with_retries(
                question.chat, lambda: self._adapter.send_card(question.chat, card, key)
            )
        except ChannelError:
            return False
        self.numbers.setdefault(question.chat, {})[question.message] = question.number
        question.card, question.shown_at = card, sent_at
        self._store.save_card(OpenCard(question.key, question.chat, question.message, card.title, once_closed))
        return True

    async def _close(self, queued: OutboxItem, item: QueuedClosure) -> None:
        if (left := self._store.cards().get(item.card)) is None:
            return
        card = Card(left.key, left.title, left.text)
        # Its buttons do nothing any more, whatever it looks like.
        with contextlib.suppress(ChannelError):
            if left.message:
                await self._outbox.with_retries(
                    left.chat, lambda: self._adapter.close_card(left.chat, left.message, card, item.outcome)
                )
            else:
                await self._outbox.send_text(left.chat, f"{left.title}\n{item.outcome}", queued.key)
        self._store.remove_card(left.key)
