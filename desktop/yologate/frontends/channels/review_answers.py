"""Answers to parked requests: a click on a review page, or a yes or no that names their numbers."""

import re

from yologate.frontends.channels.adapter import ChatMessage, Click
from yologate.frontends.channels.call_results import CallResults
from yologate.frontends.channels.outbox import Outbox, QueuedReview, QueuedText
from yologate.frontends.channels.parked_questions import ParkedQuestions
from yologate.frontends.channels.questions import ParkedList, Question
from yologate.policy.consent.reader import read_consent
from yologate.policy.wording import answer_words
from yologate.protocol.commands import Answer, AnswerParked, Review
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered
from yologate.protocol.link import LocalLink
from yologate.text.translation import tr

_REVIEW = re.compile(r"[/／]review(?:@\w+)?(?:\s+(\d{1,4}))?", re.IGNORECASE)
_TAGS = r"(?P<tags>(?:[#＃]\d{1,9}(?!\d)[\s,，、]*)+)"
_LEADING = re.compile(rf"{_TAGS}[:：]?(?P<words>.*)", re.DOTALL)
_TRAILING = re.compile(rf"(?P<words>[^#＃]*){_TAGS}[.。!]?")


def read_numbered_answer(text: str) -> tuple[list[int], bool, str] | None:
    """The numbers, whether it is a yes, and the reason for a no. In "no, fix #2" that is no request's number."""
    if not (found := _LEADING.fullmatch(text) or _TRAILING.fullmatch(text)):
        return None
    consent = read_consent(found["words"].strip())
    has_reason = consent.label == "deny" and found.re is _LEADING
    if consent.label not in ("approve", "deny") or (consent.task and not has_reason):
        return None
    return [int(it) for it in re.findall(r"\d+", found["tags"])], consent.label == "approve", consent.task


class ReviewAnswers:
    def __init__(
        self, link: LocalLink, via: str, parked: ParkedQuestions, outbox: Outbox, results: CallResults
    ) -> None:
        self._link, self._via, self._parked, self._outbox, self._results = link, via, parked, outbox, results

    def is_parked(self, chat: str, number: int) -> bool:
        return number in self._parked.numbered_in(chat)

    async def hear(self, message: ChatMessage, is_late: bool) -> bool:
        """Whether the message was about parked requests, and so is not for the conversation."""
        if command := _REVIEW.fullmatch(text := message.typed.strip()):
            self._outbox.add(message.chat, QueuedReview(max(1, int(command[1] or 1))))
            return True
        if not (answer := read_numbered_answer(text)):
            return False
        (numbers, approve, reason), known = answer, self._parked.numbered_in(message.chat)
        if len(numbers) == 1 and numbers[0] not in known:
            return False
        if stray := [number for number in numbers if number not in known]:
            raise YologateError(tr("#{number} is not parked, so nothing was answered.", number=stray[0]))
        named = [known[number] for number in numbers]
        if approve and is_late:
            raise YologateError(tr("That came too late to count as consent. Send it again if you still mean it."))
        if approve and not all(question.was_shown_before(message.sent_at) for question, _ in named):
            raise YologateError(tr("Read it here first: type /review, and then answer again."))
        if any(question.were_ticks_changed for question, _ in named):
            raise YologateError(tr("You changed the ticks. Press a button, or name each request by its number."))
        ids = list(dict.fromkeys(id for _, about in named for id in about.ids))
        pages = [question for question, about in named if about.role == "page"]
        await self._decide(message.chat, ids, approve, reason, pages, is_typed=True)
        return True

    async def press(self, question: Question, about: ParkedList, click: Click) -> bool:
        if click.button not in [button.id for button in (question.card.buttons if question.card else ())]:
            return False
        if click.button == "review":
            self._outbox.add(question.chat, QueuedReview(about.page))
            return True
        ids = [id for index, id in enumerate(about.ids) if index in click.ticked or not question.has_boxes]
        if not ids:
            raise YologateError(tr("Nothing is ticked."))
        await self._decide(question.chat, ids, click.button == "allow", "", [question], is_typed=False)
        return True

    async def _decide(
        self, chat: str, ids: list[str], approve: bool, reason: str, pages: list[Question], is_typed: bool
    ) -> None:
        asks = [it.ask for group in await self._link.send(Review()) for it in group.requests if it.ask.id in ids]
        for page in pages:
            page.is_being_answered = True
        try:
            if reason:
                answered = [id for id in ids if await self._link.send(Answer(id, False, reason=reason, via=self._via))]
            else:
                answered = await self._link.send(AnswerParked(ids, approve, self._via))
        finally:
            for page in pages:
                page.is_being_answered = False
        for ask in asks:
            if approve and ask.id in answered:
                self._results.expect_replay(ask, chat)
        outcome = self._outcome(chat, len(answered), approve)
        for page in pages:
            self._parked.close(page, outcome)
        if is_typed:
            self._outbox.add(chat, QueuedText(outcome, is_remark=True))

    def _outcome(self, chat: str, count: int, approve: bool) -> str:
        if not count:
            return tr("This is not waiting for an answer any more.")
        words = answer_words(Answered("", "approved" if approve else "denied", self._via))
        left = len(self._parked.requests_in(chat))
        more = [tr("Still parked: {count}. Type /review.", count=left)] if left else []
        return " · ".join([words, tr("Requests answered: {count}", count=count), *more])
