"""The pending confirmations, apart from any front end. Each is decided once, and anything but a yes is a no."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.approval.parked_requests import KEPT_SECONDS, ParkedRequests
from yologate.config.settings_file import load_settings
from yologate.platform.wall_clock_timer import WallClockTimer
from yologate.policy.verdict import is_routine
from yologate.policy.wording import Wording, describe
from yologate.protocol.chat_feature import chat_feature
from yologate.protocol.commands import Answer, Untick
from yologate.protocol.effects import Access, boundary_kinds, permissions_of
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, AskedCall, Error, Notice, Offer
from yologate.protocol.records import Conversation
from yologate.protocol.settings import Settings
from yologate.store.parked import Deferral, StoredRequest
from yologate.text.translation import tr

EXPIRY_SECONDS = 600.0
MAX_REASON = 20_000


@dataclass(frozen=True)
class Decision:
    outcome: Literal["approved", "denied", "expired", "cancelled", "parked"]
    # The ids of the calls that may run, or that are parked.
    ticked: frozenset[str] = frozenset()
    reason: str = ""
    # The offer that was taken, if any.
    also: str = ""
    via: str = ""
    # The answer was to turn yolo on, which is no yes: it lets calls through only for as long as it lasts.
    is_left_to_mode: bool = False
    # The id under which it is parked.
    request: str = ""


@dataclass
class _Pending:
    ask: Ask
    decided: asyncio.Future[Decision]
    # None for one that cannot be parked.
    deferral: Deferral | None
    # Its `Ask.parks`, or a time that was set when yolo was turned on afterwards.
    parks: float | None
    timer: asyncio.TimerHandle | None = None

    @property
    def deadline(self) -> float:
        return self.parks or self.ask.expires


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


def _parking_time(deferral: Deferral) -> float:
    try:
        seconds = load_settings().park_after_seconds
    except YologateError:
        seconds = Settings().park_after_seconds
    # An agent's hook does not wait for much longer than a request lasts.
    return time.time() + min(seconds, KEPT_SECONDS if deferral.origin in ("model", "user") else EXPIRY_SECONDS)


def _left_to_park(ask: Ask, deferral: Deferral, ticked: Collection[str]) -> tuple[Ask, Deferral]:
    """Without the unticked calls, and without pictures of the screen, which are never stored."""
    unticked = {call.id for call in ask.calls if call.id not in ticked}
    stored = {call.id: call for call in deferral.calls if call.id not in unticked}
    calls = [
        replace(call, effects=[*dict.fromkeys(replace(it, picture=b"") for it in call.effects + stored[id].approved)])
        for call in ask.calls
        if (id := call.id) in ticked
    ]
    if effects := [effect for call in calls for effect in call.effects]:
        (headline, action), kinds = describe(effects), list[str](boundary_kinds(effects))
        ask = replace(ask, kinds=kinds, routine=is_routine(effects), headline=headline, action=action)
    return replace(ask, calls=calls), replace(deferral, calls=[replace(it, approved=[]) for it in stored.values()])


class PendingRequests:
    def __init__(
        self, bus: EventBus, parked: ParkedRequests, on_parked_answer: Callable[[StoredRequest, Decision], None]
    ) -> None:
        self._bus, self.parked, self._on_parked_answer = bus, parked, on_parked_answer
        self.on_decided: Callable[[str], None] = lambda _: None
        # The conversations in which scheduled work is running.
        self.scheduled: set[str] = set()
        self._pending: dict[str, _Pending] = {}
        self._unticked: dict[str, frozenset[str]] = {}
        self._alarm = WallClockTimer(self._time_out_all_due)

    def pending(self, conversation: str | None = None) -> list[Ask]:
        return [it.ask for it in self._pending.copy().values() if conversation in (None, it.ask.conversation)]

    async def ask(
        self,
        conversation: Conversation,
        calls: list[AskedCall],
        deferral: Deferral | None = None,
        wording: Wording | None = None,
        is_attended: bool = True,
        was_parked: bool = False,
    ) -> Decision:
        """Without `deferral` it cannot be parked."""
        effects = [effect for call in calls for effect in call.effects]
        headline, action = wording or describe(effects)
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
            expires=time.time() + EXPIRY_SECONDS,
            offers=_offers(calls, conversation.yolo),
            can_park=deferral is not None,
            conversation=conversation.id,
        )
        if deferral and (conversation.yolo or was_parked or conversation.id in self.scheduled):
            parks = _parking_time(deferral)
            ask = replace(ask, parks=parks, expires=max(ask.expires, parks))
        if not is_attended and not ask.parks:
            return Decision("cancelled")
        pending = self._pending[ask.id] = _Pending(ask, asyncio.get_running_loop().create_future(), deferral, ask.parks)
        try:
            if is_attended:
                self._set_timer(pending)
                self._bus.publish(ask)
            else:
                self._time_out(ask.id)
            decision = await pending.decided
        finally:
            self._decide(ask.id, Decision("cancelled"))
            self._set_alarm()
        if decision.outcome == "expired":
            text = tr("Nobody answered in time, so this was not done: {headline}", headline=headline)
            self._bus.tell(Notice(text, conversation=conversation.id))
        return decision

    def answer(self, answer: Answer) -> Ask | None:
        """The request that it decided, if that was still pending or parked."""
        if answer.later and answer.approve:
            raise YologateError(tr("A request cannot be both allowed and put off."))
        if (pending := self._pending.get(answer.id)) and time.time() >= pending.deadline:
            self._time_out(answer.id)
        if pending := self._pending.get(answer.id):
            if answer.later:
                self._park(pending, self._ticked(pending.ask, answer.only), answer.via)
            else:
                self._decide(answer.id, self._decision(pending.ask, answer))
            return pending.ask
        if (parked := self.parked.waiting(answer.id)) and not answer.later:
            self._on_parked_answer(parked, self._decision(parked.ask, answer))
            self._unticked.pop(answer.id, None)
        return parked.ask if parked else None

    def check(self, ask: Ask, answer: Answer) -> None:
        """Raises unless it can be answered so."""
        if answer.also and answer.also not in ask.offers:
            raise YologateError(tr("This request can only be allowed once, or refused."))
        chat = chat_feature(answer.via)
        if chat and answer.approve and ask.calls and not ask.routine and not chat.may_allow_anything():
            raise YologateError(tr("The settings keep a yes to this to the desktop. It is still waiting there."))

    def _decision(self, ask: Ask, answer: Answer) -> Decision:
        self.check(ask, answer)
        ticked, reason = self._ticked(ask, answer.only), answer.reason[:MAX_REASON]
        if answer.approve and (ticked or not ask.calls):
            return Decision("approved", ticked, reason, answer.also, answer.via)
        return Decision("denied", reason=reason, via=answer.via)

    def _ticked(self, ask: Ask, only: Sequence[str] | None = None) -> frozenset[str]:
        listed = frozenset(call.id for call in ask.calls)
        ticked = listed if only is None else frozenset(only)
        if not ticked <= listed:
            raise YologateError(tr("The answer names a call that this request does not list."))
        return ticked - self._unticked.get(ask.id, frozenset())

    def untick(self, command: Untick) -> None:
        if command.id in self._pending or command.id in self.parked.ids():
            self._unticked[command.id] = frozenset(command.calls)

    def leave_to_mode(self, conversation: str, via: str) -> None:
        """Yolo is on now: it lets what is routine through, and the rest will be parked rather than expire."""
        for ask in self.pending(conversation):
            pending = self._pending[ask.id]
            if time.time() >= pending.deadline:
                self._time_out(ask.id)
            elif ask.routine:
                ticked = self._ticked(ask)
                self._decide(
                    ask.id, Decision("approved" if ticked else "denied", ticked, via=via, is_left_to_mode=True)
                )
            elif pending.deferral and not pending.parks:
                pending.parks = min(_parking_time(pending.deferral), ask.expires)
                self._set_timer(pending)

    def _park(self, pending: _Pending, ticked: frozenset[str], via: str) -> None:
        id = pending.ask.id
        if not pending.deferral:
            raise YologateError(tr("This request cannot wait. Allow it or refuse it."))
        if pending.ask.calls and not ticked:
            self._decide(id, Decision("denied", via=via))
            return
        ask, deferral = _left_to_park(pending.ask, pending.deferral, ticked)
        self.parked.add(ask, deferral, ask.conversation in self.scheduled, via)
        self._decide(id, Decision("parked", frozenset(call.id for call in deferral.calls), via=via, request=id))

    def _set_timer(self, pending: _Pending) -> None:
        """This timer takes no notice of a clock that is set back, and the alarm counts the computer's sleep."""
        if pending.timer:
            pending.timer.cancel()
        seconds = pending.deadline - time.time()
        pending.timer = asyncio.get_running_loop().call_later(seconds, self._time_out, pending.ask.id)
        self._set_alarm()

    def _set_alarm(self) -> None:
        self._alarm.set(min((it.deadline for it in self._pending.values()), default=None))

    def _time_out_all_due(self) -> None:
        for id, pending in list(self._pending.items()):
            if time.time() >= pending.deadline:
                self._time_out(id)
        self._set_alarm()

    def _time_out(self, id: str) -> None:
        if (pending := self._pending.get(id)) and pending.parks and not pending.decided.done():
            try:
                self._park(pending, self._ticked(pending.ask), "")
            except YologateError as error:
                self._bus.tell(Error(str(error), conversation=pending.ask.conversation))
        self._decide(id, Decision("expired"))

    def _decide(self, id: str, decision: Decision) -> None:
        if pending := self._pending.pop(id, None):
            ask = pending.ask
            self._unticked.pop(id, None)
            if pending.timer:
                pending.timer.cancel()
            if not pending.decided.done():
                pending.decided.set_result(decision)
            if decision.outcome != "parked":
                answered = Answered(id, decision.outcome, decision.via, ask.headline, conversation=ask.conversation)
                (self._bus.tell if decision.outcome in ("approved", "denied") else self._bus.publish)(answered)
            self.on_decided(ask.conversation)
