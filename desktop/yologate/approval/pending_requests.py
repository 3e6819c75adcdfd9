"""The pending confirmations, apart from any front end. Each is decided once, and anything but a yes is a no."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from yologate.approval.event_bus import EventBus
from yologate.platform.wall_clock_timer import WallClockTimer
from yologate.policy.verdict import is_routine
from yologate.policy.wording import Wording, describe
from yologate.protocol.chat_feature import chat_feature
from yologate.protocol.commands import Answer, Untick
from yologate.protocol.effects import Access, boundary_kinds, permissions_of
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, AskedCall, Notice, Offer
from yologate.protocol.records import Conversation
from yologate.text.translation import tr

EXPIRY_SECONDS = 600.0
SCHEDULED_EXPIRY_SECONDS = 24 * 3600.0
MAX_REASON = 20_000


@dataclass(frozen=True)
class Decision:
    outcome: Literal["approved", "denied", "expired", "cancelled"]
    # The ids of the calls that may run.
    ticked: frozenset[str] = frozenset()
    reason: str = ""
    # The offer that was taken, if any.
    also: str = ""
    via: str = ""
    # The answer was to turn yolo on, which is no yes: it lets calls through only for as long as it lasts.
    is_left_to_mode: bool = False


def _offers(calls: Sequence[AskedCall], yolo: bool) -> list[Offer]:
    effects = [effect for call in calls for effect in call.effects]
    doubts = [effect for effect in effects if not is_routine([effect])]
    if effects and not doubts and not yolo:
        return ["task", "yolo"]
    lasting: list[Offer] = ["folder"] if any(effect.folder for effect in effects) else []
    # In safe mode it would promise what does not hold there.
    if yolo and permissions_of(effects):
        lasting.append("project")
    if lasting:
        return lasting
    return ["remember"] if doubts and all(it.kind == "unknown" and it.opens == Access() for it in doubts) else []


class PendingRequests:
    def __init__(self, bus: EventBus) -> None:
        self._bus = bus
        self.on_decided: Callable[[str], None] = lambda _: None
        # The conversations in which scheduled work is running.
        self.scheduled: set[str] = set()
        self._pending: dict[str, tuple[Ask, asyncio.Future[Decision]]] = {}
        self._unticked: dict[str, frozenset[str]] = {}
        self._alarm = WallClockTimer(self._expire)

    def pending(self, conversation: str | None = None) -> list[Ask]:
        return [ask for ask, _ in self._pending.copy().values() if conversation in (None, ask.conversation)]

    async def ask(self, conversation: Conversation, calls: list[AskedCall], wording: Wording | None = None) -> Decision:
        effects = [effect for call in calls for effect in call.effects]
        headline, action = wording or describe(effects)
        seconds = SCHEDULED_EXPIRY_SECONDS if conversation.id in self.scheduled else EXPIRY_SECONDS
        ask = Ask(
            # Never used twice, so that a late yes cannot land on another request, after a restart either.
            f"r{os.urandom(6).hex()}",
            list(boundary_kinds(effects)),
            calls,
            routine=bool(calls) and is_routine(effects),
            headline=headline,
            action=action,
            title=conversation.title,
            workspace=conversation.workspace,
            expires=time.time() + seconds,
            offers=_offers(calls, conversation.yolo),
            conversation=conversation.id,
        )
        loop = asyncio.get_running_loop()
        decided = loop.create_future()
        self._pending[ask.id] = ask, decided
        # This timer takes no notice of a clock that is set back, and the alarm counts the computer's sleep.
        timer = loop.call_later(seconds, self._decide, ask.id, Decision("expired"))
        try:
            self._set_alarm()
            self._bus.publish(ask)
            decision: Decision = await decided
        finally:
            timer.cancel()
            self._decide(ask.id, Decision("cancelled"))
            self._set_alarm()
        if decision.outcome == "expired":
            text = tr("Nobody answered in time, so this was not done: {headline}", headline=headline)
            self._bus.tell(Notice(text, conversation=conversation.id))
        return decision

    def answer(self, answer: Answer) -> Ask | None:
        """The request that it decided, if that was still pending."""
        if answer.id not in self._pending:
            return None
        ask = self._pending[answer.id][0]
        if time.time() >= ask.expires:
            self._decide(ask.id, Decision("expired"))
            return None
        if answer.also and answer.also not in ask.offers:
            raise YologateError(tr("This request can only be allowed once, or refused."))
        chat = chat_feature(answer.via)
        if chat and answer.approve and ask.calls and not ask.routine and not chat.may_allow_anything():
            raise YologateError(tr("The settings keep a yes to this to the desktop. It is still waiting there."))
        listed = frozenset(call.id for call in ask.calls)
        ticked = listed if answer.only is None else frozenset(answer.only)
        if not ticked <= listed:
            raise YologateError(tr("The answer names a call that this request does not list."))
        ticked -= self._unticked.get(ask.id, frozenset())
        reason = answer.reason[:MAX_REASON]
        if answer.approve and (ticked or not listed):
            self._decide(ask.id, Decision("approved", ticked, reason, answer.also, answer.via))
        else:
            self._decide(ask.id, Decision("denied", reason=reason, via=answer.via))
        return ask

    def untick(self, command: Untick) -> None:
        if command.id in self._pending:
            self._unticked[command.id] = frozenset(command.calls)

    def leave_to_mode(self, conversation: str, via: str) -> None:
        for ask in self.pending(conversation):
            if ask.routine and time.time() < ask.expires:
                ticked = frozenset(call.id for call in ask.calls) - self._unticked.get(ask.id, frozenset())
                outcome: Literal["approved", "denied"] = "denied" if ask.calls and not ticked else "approved"
                self._decide(ask.id, Decision(outcome, ticked, via=via, is_left_to_mode=True))

    def _set_alarm(self) -> None:
        self._alarm.set(min((ask.expires for ask in self.pending()), default=None))

    def _expire(self) -> None:
        for ask in self.pending():
            if time.time() >= ask.expires:
                self._decide(ask.id, Decision("expired"))
        self._set_alarm()

    def _decide(self, id: str, decision: Decision) -> None:
        if entry := self._pending.pop(id, None):
            ask, decided = entry
            self._unticked.pop(id, None)
            if not decided.done():
                decided.set_result(decision)
            answered = Answered(id, decision.outcome, decision.via, ask.headline, conversation=ask.conversation)
            (self._bus.tell if decision.outcome in ("approved", "denied") else self._bus.publish)(answered)
            self.on_decided(ask.conversation)
