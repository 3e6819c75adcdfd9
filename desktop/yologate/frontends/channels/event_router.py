"""Decides which of the runtime's events each chat hears of."""

import asyncio
import itertools
import time
from collections.abc import Callable

from yologate.conversation.consent_handler import is_later
from yologate.frontends.channels.call_results import CallResults
from yologate.frontends.channels.chats import Chats
from yologate.frontends.channels.outbox import Outbox, QueuedFile, QueuedText
from yologate.frontends.channels.progress import TurnProgress
from yologate.frontends.channels.questions import ChatQuestions, Question
from yologate.frontends.channels.review_pages import ReviewPages
from yologate.frontends.channels.store import ChannelStore, StoredChat
from yologate.frontends.views.turn_text import PLAN_TOOL, with_retry_hint
from yologate.policy.consent.reader import read_consent
from yologate.policy.wording import answer_words
from yologate.protocol import events
from yologate.protocol.events import Answered, Ask, Event, Reply, Said
from yologate.protocol.link import LocalLink
from yologate.protocol.local_commands import FindConversation, ListKeptEvents, ListPendingRequests, Report
from yologate.text.translation import tr

# How long the owner may take to notice that a request has closed.
NOTICING_SECONDS = 3


def _typed(said: Said) -> str:
    """Without the quotation above it: in a group, one addresses the bot by replying to it."""
    return "\n".join(itertools.dropwhile(lambda line: line.strip()[:1] in ">", said.text.strip().split("\n")))


class EventRouter:
    def __init__(
        self,
        link: LocalLink,
        name: str,
        store: ChannelStore,
        direct: str,
        chats: Chats,
        outbox: Outbox,
        questions: ChatQuestions,
        review: ReviewPages,
        results: CallResults,
        now: Callable[[], float],
    ) -> None:
        """`direct` is the owner's own chat, and `now` the platform's clock."""
        self._link, self._name, self._store, self._direct = link, name, store, direct
        self._chats, self._outbox, self._questions, self._now = chats, outbox, questions, now
        self._review, self._results = review, results
        self._turns: dict[str, TurnProgress] = {}
        # The conversation whose chat message the runtime is taking in just now.
        self.hearing = ""
        # When each conversation was last put in safe mode from elsewhere; under "", when all were, or we started.
        self.tightened = {"": time.time()}
        self._is_live = self._is_muted = self._just_told_safe = False

    def catch_up(self) -> None:
        """On what happened while the channel did not run."""
        for chat in self._chats:
            for event in self._link.call(ListKeptEvents(chat.conversation, chat.seq)):
                self.hear(event)
            found = self._link.call(FindConversation(chat.conversation))
            if (yolo := bool(found and found.yolo)) != chat.is_yolo:
                self._mode(chat, events.Mode(yolo))
            if not (found and found.busy):
                if chat.is_working:
                    self._results.flush(chat.id, tr("Yologate ended before it had finished. Type /retry to go on."))
                self._follow(chat, events.Idle())
        self._is_live = True
        self._review.catch_up()
        for ask in self._link.call(ListPendingRequests()):
            self.hear(ask)

    def lost(self, id: str, sentence: str) -> None:
        """Tells of a message that a chat will never get, in its conversation and, if that works, in the chat."""
        self._outbox.add(id, QueuedText(sentence, is_remark=True))
        if chat := self._chats.find(id):
            self._is_muted = True
            try:
                self._link.call(Report(events.Error(sentence, conversation=chat.conversation)))
            finally:
                self._is_muted = False

    def hear(self, event: Event) -> None:
        chat = self._chats.of_conversation(event.conversation)
        if chat and event.seq:
            if event.seq <= chat.seq:
                return
            with self._store.transaction():
                chat.seq = event.seq
                self._chats.save(chat)
                if not self._is_muted:
                    self._route(chat, event)
        else:
            self._route(chat, event)

    def _route(self, chat: StoredChat | None, event: Event) -> None:
        follower = chat if chat and not chat.is_aside else None
        match event:
            case Ask():
                self._ask(event, follower)
            case Answered():
                self._answered(event, chat)
            case events.Parked():
                self._parked(event, chat)
            case events.Result():
                self._results.take(event, follower.id if follower else None)
            case events.Idle() | events.Removed():
                self._results.end(event.conversation)
            case events.WentSafe():
                self._went_safe(event)
        if follower:
            self._tell_progress(follower, event)
        if chat:
            self._follow(chat, event)

    def _tell_progress(self, chat: StoredChat, event: Event) -> None:
        """A reply of the model's is held until it is known whether the turn ends with it."""
        turn = self._turns.setdefault(chat.id, TurnProgress(chat.is_group))
        match event:
            case events.Waiting() if text := turn.wait(event):
                self._results.flush(chat.id, text)
            case events.Planned() if text := turn.plan(event):
                self._results.flush(chat.id, text)
            case events.Recap():
                self._results.hold(chat.id, self._turns.pop(chat.id).recap(event))
            case events.Started(tool=tool) if tool == PLAN_TOOL:
                pass
            case events.Started() | events.Result() | events.Delta() | events.Thinking() | events.Waiting():
                self._outbox.release(chat.id)

    def _follow(self, chat: StoredChat, event: Event) -> None:
        match event:
            case Said():
                self._said(chat, event)
            case Reply():
                self._reply(chat, event)
            case events.Notice(text, in_public) | events.Error(text, in_public) if not chat.is_aside:
                told = in_public if in_public and chat.is_group else text
                can_retry = isinstance(event, events.Error) and event.retry
                self._results.flush(chat.id, with_retry_hint(told) if can_retry else told)
            case events.Mode():
                self._mode(chat, event)
            case events.Busy():
                chat.is_working = not chat.is_aside
                self._chats.save(chat)
            case events.Idle():
                self._results.flush(chat.id)
                self._turns.pop(chat.id, None)
                chat.is_working, chat.is_aside = False, chat.is_aside and chat.is_group
                self._chats.save(chat)
            case events.Removed():
                self._outbox.release(chat.id)
                self._close_offers(chat.conversation)
                self._chats.forget(chat)

    def _said(self, chat: StoredChat, said: Said) -> None:
        """Replies go to where the owner last spoke. Mere consent is not speaking."""
        is_busy = bool((found := self._link.call(FindConversation(chat.conversation))) and found.busy)
        if said.via == self._name:
            # A turn that began elsewhere takes this message in, and its answer may be private.
            chat.is_aside = chat.is_aside and is_busy and (chat.is_group or self._is_mere_consent(said))
            if chat.is_aside and not self._is_mere_consent(said):
                text = tr("I am still at work on what you asked elsewhere, so the answer to this goes there too.")
                self._outbox.add(chat.id, QueuedText(text, is_remark=True))
            chat.is_working |= is_busy and not chat.is_aside
            if (line := _typed(said)).startswith("!"):
                self._results.expect_output(chat.conversation, line)
        elif not self._is_mere_consent(said) and (chat.is_group or not chat.is_working):
            chat.is_aside = True
        self._chats.save(chat)

    def _is_mere_consent(self, said: Said) -> bool:
        consent = read_consent(_typed(said))
        if consent.task or said.files or not self._is_live:
            return False
        is_asking = bool(self._link.call(ListPendingRequests(said.conversation)))
        return consent.label in ("grant", "revoke") or (
            (consent.label != "none" or is_later(_typed(said))) and is_asking
        )

    def _reply(self, chat: StoredChat, reply: Reply) -> None:
        # Only while the channel runs does the policy know to ask before an aside conversation writes to its own group.
        was_cleared = reply.sender != chat.conversation or self._is_live or not chat.is_group
        if chat.is_aside and not (reply.source == "conversation" and was_cleared):
            return
        if reply.source == "model":
            for question in self._questions.requests_in(chat.id).values():
                question.is_buried = question.is_foreign
        if reply.offer and self._is_live:
            self._close_offers(chat.conversation)
            self._questions.put(Question(chat.id, reply))
        elif reply.source == "model":
            self._outbox.release(chat.id)
            self._results.hold(chat.id, reply.text)
        else:
            self._results.flush(chat.id, reply.text)
        for path in reply.files:
            self._outbox.add(chat.id, QueuedFile(path))

    def _mode(self, chat: StoredChat, mode: events.Mode) -> None:
        state = tr("Yolo is on in this conversation.") if mode.yolo else tr("Safe mode is on: every change asks first.")
        self._close_offers(chat.conversation, state)
        chat.is_yolo = mode.yolo
        self._chats.save(chat)
        if not mode.yolo and self.hearing != chat.conversation:
            self.tightened[chat.conversation] = time.time()
        if chat.is_aside and not chat.is_guest:
            # The runtime's own announcement quotes the user.
            self._results.flush(chat.id, state)
        elif not chat.is_group and not mode.yolo:
            self._just_told_safe = True
            asyncio.get_running_loop().call_soon(setattr, self, "_just_told_safe", False)

    def _went_safe(self, event: events.WentSafe) -> None:
        self.tightened[""] = time.time()
        self._close_offers(None)
        for question in self._questions.open.values():
            question.may_grant = False
        if not self._just_told_safe:
            self._results.flush(self._direct, tr("Every conversation was put in safe mode."))

    def _close_offers(self, conversation: str | None, outcome: str = "") -> None:
        for question in list(self._questions.open.values()):
            if isinstance(question.about, Reply) and conversation in (None, question.about.conversation):
                self._questions.close(question, outcome or tr("This is not waiting for an answer any more."))

    def _ask(self, ask: Ask, follower: StoredChat | None) -> None:
        if follower:
            self._results.flush(follower.id)
            self._questions.put(Question(follower.id, ask, follower.is_group))
        if self._review.every_request and (follower is None or follower.is_group):
            self._questions.put(Question(self._direct, ask, is_foreign=True))

    def _leaving(self, event: Answered | events.Parked) -> list[Question]:
        """The questions that it ends. A yes that is being typed may still be meant for one of them."""
        asked = [it for it in self._questions.open.values() if isinstance(it.about, Ask) and it.about.id == event.id]
        for question in asked:
            if question.is_begun and event.via != self._name:
                self._questions.unclear_until[question.chat] = self._now() + NOTICING_SECONDS
        return asked

    def _parked(self, event: events.Parked, chat: StoredChat | None) -> None:
        self._review.park(event, asked := self._leaving(event))
        if chat and chat.is_group and all(question.chat != chat.id for question in asked):
            self._review.parked.keep_from(chat.id, event.id)

    def _answered(self, event: Answered, chat: StoredChat | None) -> None:
        if chat and event.outcome in ("approved", "expired") and self._review.parked.is_private(event.id):
            # What follows is about work that the group has not seen.
            chat.is_aside = True
            self._chats.save(chat)
        self._review.parked.drop({event.id}, answer_words(event))
        for question in (asked := self._leaving(event)):
            self._questions.close(question, answer_words(event))
        # The conversation's own chat comes first. Another hears the results only of what it allowed.
        for question in asked[:1]:
            is_told = not question.is_foreign or event.via == self._name
            if is_told and event.outcome == "approved" and isinstance(question.about, Ask):
                self._results.expect(question.about, question.chat)
