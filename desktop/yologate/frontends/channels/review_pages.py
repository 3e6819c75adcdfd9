"""Tells a chat of parked requests, and sends it the review a page at a time."""

import asyncio
import contextlib
import math

from msgspec.structs import replace

from yologate.frontends.channels import request_text, review_text
from yologate.frontends.channels.adapter import Card, CardButton, ChannelAdapter, ChannelError
from yologate.frontends.channels.chats import Chats
from yologate.frontends.channels.outbox import Outbox, QueuedParkedNews, QueuedReview, QueuedText
from yologate.frontends.channels.parked_questions import ParkedQuestions
from yologate.frontends.channels.questions import ChatQuestions, ParkedList, Question
from yologate.frontends.channels.store import ChannelStore, OutboxItem
from yologate.frontends.views.review_display import parked_count, parked_words
from yologate.protocol.commands import Review, ReviewGroup
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Parked
from yologate.protocol.link import LocalLink
from yologate.text.formatting import one_line, paragraphs
from yologate.text.translation import tr

# As many as a card has tick boxes.
PAGE = 20


def _only(groups: list[ReviewGroup], ids: set[str]) -> list[ReviewGroup]:
    kept = (replace(group, requests=[it for it in group.requests if it.ask.id in ids]) for group in groups)
    return [group for group in kept if group.requests]


class ReviewPages:
    """What is sent is worked out when its turn comes, so a chat that was unreachable gets one piece of news."""

    def __init__(
        self,
        link: LocalLink,
        store: ChannelStore,
        adapter: ChannelAdapter,
        direct: str,
        chats: Chats,
        outbox: Outbox,
        questions: ChatQuestions,
    ) -> None:
        self._link, self._store, self._limits, self._direct = link, store, adapter.limits, direct
        self._chats, self._outbox, self._questions = chats, outbox, questions
        self.parked = ParkedQuestions(store, adapter, questions)
        self.every_request = True
        self._has_news: set[str] = set()
        outbox.senders |= {QueuedParkedNews: self._tell, QueuedReview: self._show}

    def catch_up(self) -> None:
        for chat in {self._direct, *(question.chat for question, _ in self.parked)}:
            self._queue_news(chat)

    def park(self, event: Parked, asked: list[Question]) -> None:
        """Each of its questions closes, and hands on its number."""
        for question in asked:
            # A yes by number would not know of the ticks.
            shown_at = 0 if question.were_ticks_changed else question.shown_at
            # Plain text is closed by a message, but the change of a card makes no sound.
            is_told = bool(shown_at and not question.card)
            way = tr("Type /review to see all that is parked.") if is_told else ""
            self._questions.close(question, "\n".join(filter(None, [parked_words(event), way])))
            self.parked.number(question.chat, event.id, question.number, shown_at, is_told)
        for chat in {self._direct, *(question.chat for question in asked)}:
            self._queue_news(chat)

    def _queue_news(self, chat: str) -> None:
        if chat not in self._has_news:
            self._has_news.add(chat)
            self._outbox.add(chat, QueuedParkedNews())

    async def _visible(self, chat: str) -> tuple[list[ReviewGroup], int]:
        """What this chat may see, and how many more requests it may know of."""
        known = {id for _, about in self.parked for id in about.ids}
        groups = await self._link.send(Review())
        self.parked.drop(known - {it.ask.id for group in groups for it in group.requests})
        if chat != self._direct:
            # Only what was asked in front of the group. What was done may go back to work that was asked for elsewhere.
            return [replace(it, done=[]) for it in _only(groups, set(self.parked.requests_in(chat)))], 0
        own = self._chats.find(chat)
        seen = [it for it in groups if self.every_request or (own and it.conversation == own.conversation)]
        return seen, sum(len(it.requests) for it in groups) - sum(len(it.requests) for it in seen)

    def _numbered(self, chat: str, ids: list[str]) -> dict[str, Question]:
        known = self.parked.requests_in(chat)
        with self._store.transaction():
            return {id: known.get(id) or self.parked.number(chat, id) for id in ids}

    def _note_sent(self, question: Question, listed: dict[str, Question], shown_at: float) -> None:
        question.sent.set()
        with self._store.transaction():
            self.parked.save(question)
            for id, each in listed.items():
                each.about, each.shown_at = ParkedList("request", (id,), is_told=True), each.shown_at or shown_at
                self.parked.save(each)

    async def _tell(self, queued: OutboxItem, _: QueuedParkedNews) -> None:
        self._has_news.discard(chat := queued.chat)
        asks = [it.ask for group in (await self._visible(chat))[0] for it in group.requests]
        told = {about.ids[0] for it, about in self.parked if it.chat == chat and about.is_told}
        if not (fresh := [ask for ask in asks if ask.id not in told]):
            return
        listed = self._numbered(chat, [ask.id for ask in fresh])
        first = listed[fresh[0].id]
        may_name = bool(first.shown_at) and request_text.may_allow(fresh[0])
        title, text = review_text.news(fresh, len(asks), first.number if may_name else None)
        question = Question(chat, ParkedList("news", tuple(listed), page=1), is_begun=True)
        self._questions.open[question.key] = question
        card = Card(question.key, title, text, (CardButton("review", tr("Review"), "primary"),))
        with contextlib.suppress(ChannelError):
            await self._questions.send_short(question, card, queued.key, paragraphs(title, text), "")
        self._note_sent(question, listed, 0)

    async def _show(self, queued: OutboxItem, item: QueuedReview) -> None:
        groups, unseen = await self._visible(chat := queued.chat)
        ids = [it.ask.id for group in groups for it in group.requests]
        elsewhere = tr("The window has {count} more, from other conversations.", count=unseen) if unseen else ""
        if not ids:
            self._outbox.add(chat, QueuedText(elsewhere or parked_count(0), is_remark=True))
            return
        pages = math.ceil(len(ids) / PAGE)
        page = min(item.page, pages)
        listed = self._numbered(chat, ids[(page - 1) * PAGE : page * PAGE])
        about = ParkedList("page", tuple(listed), page=page + 1 if page < pages else 0)
        question = Question(chat, about, number=self._store.next_number(), is_begun=True)
        question.title = review_text.page_title(question.number, len(ids), page, pages)
        self._questions.open[question.key] = question
        try:
            numbers = {id: it.number for id, it in listed.items()}
            # Tried again after a restart, it has a new number, and must not pass for the same message.
            await self._send_page(question, about, _only(groups, set(listed)), numbers, elsewhere, question.key)
        except YologateError as error:
            text = tr("The review could not be shown here in full, so open it on the desktop. {cause}", cause=error)
            self._outbox.add(chat, QueuedText(text, is_remark=True))
        self._note_sent(question, listed, question.shown_at)

    async def _send_page(
        self,
        question: Question,
        about: ParkedList,
        groups: list[ReviewGroup],
        numbers: dict[str, int],
        note: str,
        key: str,
    ) -> None:
        asks = [it.ask for group in groups for it in group.requests]
        whole = await asyncio.to_thread(review_text.body, groups, numbers, request_text.whole)
        body = await self._questions.send_attachments(
            question, asks, key, whole, lambda: review_text.body(groups, numbers, request_text.outline)
        )
        allowable = [numbers[ask.id] for ask in asks if request_text.may_allow(ask)]
        footer = review_text.footer(question.number, allowable, len(asks), about.page)
        buttons = review_text.buttons(len(allowable) == len(asks), any(ask.kinds for ask in asks), about.page)
        labels = (one_line(f"#{numbers[ask.id]} {ask.headline}", request_text.MAX_LABEL) for ask in asks)
        boxes = tuple(labels) if 1 < len(asks) <= self._limits.boxes else ()
        await self._questions.send_in_full(question, key, paragraphs(body, note), footer, buttons, boxes)
