"""Which open question a click or a typed message is about. Whether it counts as a yes is the runtime's to say."""

import re
import time
from collections.abc import Iterable, Mapping

from yologate.conversation.consent_handler import is_later, is_qualified_yes
from yologate.frontends.channels.adapter import ChatMessage, Click
from yologate.frontends.channels.outbox import REQUEST_TAG
from yologate.frontends.channels.questions import ChatQuestions, ParkedList, Question
from yologate.frontends.channels.review_answers import ReviewAnswers
from yologate.policy.consent.reader import read_consent
from yologate.protocol.commands import Answer, SetMode, Untick
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask
from yologate.protocol.link import LocalLink
from yologate.text.translation import tr

OFFER_SECONDS = 600

_LEADING = re.compile(r"[#＃](\d{1,9})[\s:：,，]*(?!\d)")
_TRAILING = re.compile(r"[#＃](\d{1,9})[.。!]?$")
_PART = re.compile(r"\s*\(\d+/\d+\)")
_NO_LETTER = re.compile(r"[\W_]+")
_COMPARED_LETTERS = 12


def _is_answer(text: str, alone: bool = True) -> bool:
    consent = read_consent(text)
    is_word = is_qualified_yes(text) or is_later(text)
    return is_word or (consent.label in ("approve", "deny") and not (alone and consent.task))


def _quoted_number(quoted: str, waiting: Iterable[Question]) -> int | None:
    """Every message of a request starts with its number, but so can anybody else's, or a part of one."""
    if not (tag := REQUEST_TAG.match(quoted)):
        return None
    question = next((it for it in waiting if it.number == int(tag[1])), None)
    if question is None or _PART.match(quoted, tag.end()):
        return int(tag[1])
    # A platform may drop marks from what it quotes, and cut it short.
    start, title = (_NO_LETTER.sub("", text) for text in (quoted, question.title))
    return question.number if start.startswith(title[:_COMPARED_LETTERS]) else None


def _named(message: ChatMessage, cards: Mapping[str, int], waiting: Iterable[Question]) -> tuple[str, int | None]:
    """The words, and the number of the request that they answer. In "fix #2" that is no such number."""
    text = message.typed.strip()
    if (tag := _LEADING.match(text)) and _is_answer(rest := text[tag.end() :], alone=False):
        return rest, int(tag[1])
    if (tag := _TRAILING.search(text)) and _is_answer(rest := text[: tag.start()].strip()):
        return rest, int(tag[1])
    number = cards.get(message.replies_to) or _quoted_number(message.quoted, waiting)
    return text, number if number and _is_answer(text, alone=False) else None


class AnswerMatcher:
    def __init__(self, link: LocalLink, questions: ChatQuestions, review: ReviewAnswers, via: str) -> None:
        self._link, self._questions, self.review, self._via = link, questions, review, via

    async def read(self, message: ChatMessage) -> tuple[str, list[str]]:
        """Its words and its `Say.shown`. Fails where it is an answer that can go to no request."""
        await self._questions.wait_until_sent(message.chat)
        waiting = self._questions.requests_in(message.chat)
        text, number = _named(message, self._questions.numbers.get(message.chat, {}), waiting.values())
        label = read_consent(text).label
        if number is None and (message.replies_to or message.quoted):
            self._refuse_as_answer(waiting, text, label)
            return text, []
        if number is None:
            waiting = self._answerable(waiting, text, label)
        else:
            waiting = {id: question for id, question in waiting.items() if question.number == number}
            if not waiting and self.review.is_parked(message.chat, number):
                raise YologateError(tr("That is parked. Type just “yes #{number}” or “no #{number}”.", number=number))
            if not waiting:
                raise YologateError(tr("Request #{number} is not waiting for an answer.", number=number))
        is_clear = number is not None or message.sent_at >= self._questions.unclear_until.get(message.chat, 0)
        shown = {id: it for id, it in waiting.items() if is_clear and it.was_shown_before(message.sent_at)}
        if label == "approve" and any(question.were_ticks_changed for question in shown.values()):
            raise YologateError(tr("You changed the ticks. Press Allow, or name the calls, as in “only 1 2”."))
        # The runtime says the same for the requests of the chat's own conversation, but cannot know of the others.
        if waiting and not shown and _is_answer(text) and label != "deny":
            raise YologateError(tr("That was typed before the request was shown. Read it, and answer again."))
        return text, list(shown)

    def _refuse_as_answer(self, waiting: dict[str, Question], text: str, label: str) -> None:
        """For a reply to something other than a request. It is for the assistant, unless that is waiting itself."""
        own = [question for question in waiting.values() if not question.is_foreign]
        if own and _is_answer(text, alone=False):
            raise YologateError(
                tr(
                    "That replies to another message, so request #{number} still waits. Answer it without a quote.",
                    number=own[-1].number,
                )
            )
        if waiting and label == "approve":
            self._questions.remind(list(waiting.values())[-1])

    def _answerable(self, waiting: dict[str, Question], text: str, label: str) -> dict[str, Question]:
        """Talk with this chat's assistant must not answer another conversation's request by the way."""
        is_answer = _is_answer(text, alone=False)
        near = {id: it for id, it in waiting.items() if not it.is_foreign or (is_answer and not it.is_buried)}
        if waiting and not near and label == "approve":
            self._questions.remind(list(waiting.values())[-1])
        return near

    def clicked(self, click: Click) -> Question | None:
        """The open question whose very card this is."""
        question = self._questions.open.get(click.key)
        if question and question.message and question.message == click.message and click.chat in ("", question.chat):
            return question
        return None

    async def press(self, click: Click) -> str:
        """For the owner's click. Answers with a notice."""
        if coming := self._questions.open.get(click.key):
            await self._questions.wait_until_sent(coming.chat)
        question = self.clicked(click)
        if question is None:
            is_done = False
        elif isinstance(question.about, Ask):
            is_done = await self._answer(question, question.about, click)
        elif isinstance(question.about, ParkedList):
            is_done = await self.review.press(question, question.about, click)
        elif is_done := click.button == question.about.offer and time.time() < question.made + OFFER_SECONDS:
            await self._link.send(SetMode(question.about.conversation, click.button == "yolo", via=self._via))
        return "" if is_done else tr("This is not waiting for an answer any more.")

    async def _answer(self, question: Question, ask: Ask, click: Click) -> bool:
        if click.button == "refuse":
            return await self._link.send(Answer(ask.id, False, via=self._via))
        if click.button == "later" and ask.can_park:
            if question.were_ticks_changed:
                unticked = [call.id for index, call in enumerate(ask.calls) if index not in click.ticked]
                await self._link.send(Untick(ask.id, unticked))
            return await self._link.send(Answer(ask.id, False, via=self._via, later=True))
        also = next((offer for offer in ask.offers if offer == click.button), None)
        if also is None and click.button != "allow":
            return False
        if also in ("task", "yolo") and not question.may_grant:
            raise YologateError(tr("Everything was put in safe mode after this was asked. Press Allow, or type /yolo."))
        only = (
            [call.id for index, call in enumerate(ask.calls) if index in click.ticked] if question.has_boxes else None
        )
        if only == []:
            raise YologateError(tr("Nothing is ticked. Tick what may run, or press Refuse."))
        return await self._link.send(Answer(ask.id, True, only, also=also or "", via=self._via))
