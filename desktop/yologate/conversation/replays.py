"""Acts on the answer to a parked request: makes its calls again, tells the conversation, and lets it go on."""

import asyncio
import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from yologate.approval.call import PendingCall
from yologate.approval.call_context import Caller
from yologate.approval.confirmation import remember_yes
from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import Decision, PendingRequests
from yologate.approval.result_log import NO_OTHER_ROUTE, clip, log_entry, result_of
from yologate.approval.shell_state import ShellState
from yologate.conversation.external_agents import ExternalAgents
from yologate.conversation.service_host import ServiceHost
from yologate.conversation.session import Session
from yologate.conversation.sessions import Sessions
from yologate.protocol.commands import Answer, AnswerParked
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, AskedCall, Event, Notice, WentSafe
from yologate.protocol.service import Handlers, Service
from yologate.store.open_calls import OpenCall
from yologate.store.parked import Recipe, StoredRequest
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.catalogue import Catalogue

# Of each call or result, where a model is told of it.
MAX_TOLD = 4000


@dataclass(eq=False)
class _Allowed:
    request: StoredRequest
    decision: Decision
    # How often the hotkey had been pressed at the yes.
    presses: int
    # One that was allowed along with it, and may change the same files first.
    after: "_Allowed | None" = None
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)


def _listed(calls: list[AskedCall]) -> str:
    return "".join(f"\n- {call.tool} {clip(call.summary, MAX_TOLD)}" for call in calls)


def _with_reason(text: str, decision: Decision) -> str:
    return f"{text}\nTheir reason: “{decision.reason}”" if decision.reason else text


class Replays(Service):
    def __init__(
        self,
        store: Store,
        bus: EventBus,
        requests: PendingRequests,
        sessions: Sessions,
        services: ServiceHost,
        catalogue: Catalogue,
    ) -> None:
        self._store, self._bus, self._requests, self._parked = store, bus, requests, requests.parked
        self._sessions, self._services, self._catalogue = sessions, services, catalogue
        # Those that have yet to start, by id.
        self._allowed: dict[str, _Allowed] = {}
        bus.watch(self._on_event, attends=False)

    def handlers(self) -> Handlers:
        return {AnswerParked: self.answer_all}

    def answer_all(self, command: AnswerParked) -> list[str]:
        asks = [it.ask for id in self._parked.ids() if id in command.ids and (it := self._store.parked.find(id))]
        answers = [Answer(ask.id, command.approve, via=command.via) for ask in asks]
        for ask, answer in zip(asks, answers, strict=True):
            self._requests.check(ask, answer)
        latest: dict[str, _Allowed] = {}
        # Their turns may last for hours yet, and must not hold up the others.
        busy = self._bus.busy
        for ask, answer in zip(asks, answers, strict=True):
            self._requests.answer(answer)
            if allowed := self._allowed.get(ask.id):
                allowed.after = latest.get(ask.workspace)
                if ask.conversation not in busy:
                    latest[ask.workspace] = allowed
        for id in {ask.conversation for ask in asks}:
            self._sessions.get(id).tell_if_idle()
        return [ask.id for ask in asks]

    def decide(self, request: StoredRequest, decision: Decision) -> None:
        ask, store = request.ask, self._store
        session = self._sessions.get(ask.conversation)
        if decision.outcome != "approved":
            with store.transaction():
                self._parked.end(request, Answered(ask.id, "denied", decision.via))
                self._refuse(request, ask.calls, decision)
            return
        allowed = _Allowed(request, decision, store.conversations.all_safe_presses())
        self._parked.end(request, Answered(ask.id, "approved", decision.via))
        self._allowed[ask.id] = allowed
        session.interject(lambda: self._carry_out(session, allowed))
        effects = [effect for call in ask.calls if call.id in decision.ticked for effect in call.effects]
        remember_yes(store, self._bus, ask.conversation, effects, decision)

    def _refuse(self, request: StoredRequest, calls: list[AskedCall], decision: Decision) -> None:
        ask = request.ask
        for call in calls:
            result = result_of(
                OpenCall(call.id, ask.conversation, "", call.tool, call.summary), "denied", "", call.effects
            )
            self._store.log.add(log_entry(result, "user", decision.via))
        if calls:
            text = f"[The user has refused this, of the parked request {ask.id}. {NO_OTHER_ROUTE}]{_listed(calls)}"
            self._parked.tell(request, _with_reason(text, decision))

    async def _carry_out(self, session: Session, allowed: _Allowed) -> None:
        id = allowed.request.ask.id
        try:
            if allowed.after:
                await allowed.after.has_ended.wait()
            if allowed.presses != self._store.conversations.all_safe_presses():
                self._withdraw(allowed, tr("Every conversation was put in safe mode."))
            if self._allowed.get(id) is allowed and (request := self._store.parked.find(id)):
                recipe = self._parked.recipe(request)
                if recipe and (not recipe.folder or os.path.isdir(recipe.folder)):
                    await self._replay(session, request, recipe, allowed)
                else:
                    self._ask_to_redo(session, request, allowed.decision)
        finally:
            self._withdraw(allowed, tr("Stopped."))
            allowed.has_ended.set()

    def _begin(self, request: StoredRequest, decision: Decision, text: str) -> None:
        self._parked.take(id := request.ask.id)
        self._refuse(request, [call for call in request.ask.calls if call.id not in decision.ticked], decision)
        self._parked.tell(request, text)
        self._store.database.once_stored(lambda: self._allowed.pop(id))

    def _ask_to_redo(self, session: Session, request: StoredRequest, decision: Decision) -> None:
        ask = request.ask
        text = "[The user lets the task go on from where it paused.]"
        if ticked := [call for call in ask.calls if call.id in decision.ticked]:
            text = (
                f"[The user wants what the parked request {ask.id} was for: {ask.headline}. It cannot be replayed, so "
                f"see what is done already, and do the rest of it again.]{_listed(ticked)}"
            )
        with self._store.transaction():
            self._begin(request, decision, text)
            if ticked and request.deferral.origin == "guarded":
                said = tr("This cannot be replayed. With your next message, the agent is asked to do it again.")
                self._bus.keep(Notice(said, conversation=ask.conversation))
        self._go_on(session, request)

    async def _replay(self, session: Session, request: StoredRequest, recipe: Recipe, allowed: _Allowed) -> None:
        ask, origin, decision = request.ask, request.deferral.origin, allowed.decision
        environment = os.environ if recipe.environment is None else recipe.environment
        is_agents = origin in ("guarded", "delegated")
        guards = self._services.service(ExternalAgents).guards(ask.conversation, environment) if is_agents else None
        executor = session.executor(Caller(environment, guards=guards, origin=origin, is_replay=True))
        calls = self._calls(request, recipe, allowed)
        # In one durable step, so that after any crash it is either still parked or reported, and never run again.
        with self._store.database.durable_transaction():
            text = f"[The user has allowed the parked request {ask.id}, so Yologate makes its calls for you, once.]"
            self._begin(request, decision, text)
            executor.receive(calls)
        background = session.background
        state, background.shell_state = background.shell_state, ShellState(recipe.folder, dict(recipe.variables))
        try:
            results = await executor.execute(calls)
        finally:
            background.shell_state = state
        for passed in results if is_agents else ():
            it = passed.result
            told = f"[{it.status}: {it.tool} {clip(it.summary, MAX_TOLD)}]\n{clip(passed.message.text, MAX_TOLD)}"
            self._store.facts(ask.conversation).queue_for_agent(told)
        if origin != "user" and any(it.result.status in ("ok", "failed") for it in results):
            self._go_on(session, request)

    def _calls(self, request: StoredRequest, recipe: Recipe, allowed: _Allowed) -> list[PendingCall]:
        """Each with a new id, and with the yes to what was shown of it."""
        shown, calls = {call.id: call.effects for call in request.ask.calls}, []
        for stored in request.deferral.calls:
            if stored.id in shown and stored.id not in allowed.decision.ticked:
                continue
            calls.append(
                call := PendingCall.of(request.ask.conversation, self._catalogue.restore(*recipe.tools[stored.id]))
            )
            if stored.id in shown:
                call.approved, call.presses, call.is_replay = list(shown[stored.id]), allowed.presses, True
                call.watched = {Path(path): was for path, was in stored.watched.items()}
                call.by, call.via = "user", allowed.decision.via
        return calls

    def _go_on(self, session: Session, request: StoredRequest) -> None:
        """The user's own agent cannot be given a turn."""
        if (origin := request.deferral.origin) == "guarded":
            return
        if request.is_scheduled:
            self._requests.scheduled.add(session.id)
        if not (origin == "delegated" and self._services.service(ExternalAgents).go_on(session.id)):
            session.address_model()

    def _withdraw(self, allowed: _Allowed, why: str) -> None:
        if self._allowed.get(id := allowed.request.ask.id) is allowed:
            del self._allowed[id]
            allowed.has_ended.set()
            # If this cannot be stored, the next start does it.
            with contextlib.suppress(YologateError):
                self._parked.put_back(allowed.request, why)

    def _on_event(self, event: Event) -> None:
        for allowed in list(self._allowed.values()) if isinstance(event, WentSafe) else ():
            self._withdraw(allowed, tr("Every conversation was put in safe mode."))

    async def stop(self, conversation: str) -> None:
        for allowed in list(self._allowed.values()):
            if allowed.request.ask.conversation == conversation:
                self._withdraw(allowed, tr("Stopped."))
