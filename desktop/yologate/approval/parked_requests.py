"""The list of parked requests: what joins it, and how each leaves it. `conversation/replays.py` acts on a yes."""

import contextlib
import time
from collections.abc import Mapping

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.config.credential_variables import STAND_IN, command_environment
from yologate.config.key_masking import without_keys
from yologate.platform.wall_clock_timer import WallClockTimer
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, Changed, Notice, Parked
from yologate.store.parked import Deferral, Recipe, StoredRequest
from yologate.store.store import Store
from yologate.text.translation import tr

KEPT_SECONDS = 7 * 24 * 3600.0
# In one conversation, so that a command in a loop cannot bury the list.
MAX_PARKED = 200
TOPIC = "parked"


def storable(environment: Mapping[str, str]) -> dict[str, str]:
    """With stand-ins for its credentials, and for values that only their names make look like one."""
    return {
        name: STAND_IN + name if without_keys(it) == it and without_keys(f"{name}={it}") != f"{name}={it}" else it
        for name, it in command_environment(environment).items()
    }


def _written(deferral: Deferral) -> Deferral:
    recipe = None if deferral.recipe_holds_secret else deferral.recipe
    if recipe and recipe.environment:
        recipe = replace(recipe, environment=storable(recipe.environment))
    return replace(deferral, recipe=recipe)


def _is_outdated_by(request: StoredRequest, deferral: Deferral) -> bool:
    older, newer = ({call.key for call in it.calls} for it in (request.deferral, deferral))
    return older <= newer if older else not newer


class ParkedRequests:
    def __init__(self, store: Store, bus: EventBus) -> None:
        self._store, self._stored, self._bus = store, store.parked, bus
        self._unwritten: dict[str, Recipe | None] = {}
        self._alarm = WallClockTimer(self.expire)

    def start(self) -> None:
        for request in self._stored.allowed():
            self.put_back(request, tr("Yologate ended before it started."))
        self.expire()

    def close(self) -> None:
        self._alarm.set(None)

    def ids(self) -> list[str]:
        """Of those that wait for an answer, oldest first."""
        return [id for id, expires in self._stored.deadlines().items() if time.time() < expires]

    def waiting(self, id: str) -> StoredRequest | None:
        return self._stored.find(id) if id in self.ids() else None

    def any_in(self, conversation: str) -> bool:
        return bool(self._stored.of(conversation))

    def recipe(self, request: StoredRequest) -> Recipe | None:
        """None where it has to be done again instead."""
        conversation = self._store.conversations.get(request.ask.conversation)
        if request.deferral.is_half_run or conversation.workspace != request.ask.workspace:
            return None
        return self._unwritten.get(request.ask.id) or request.deferral.recipe

    def add(self, ask: Ask, deferral: Deferral, is_scheduled: bool, via: str) -> None:
        store, now, id = self._store, time.time(), ask.conversation
        if len(self._stored.of(id)) >= MAX_PARKED:
            raise YologateError(tr("{limit} requests are parked here already. Review them first.", limit=MAX_PARKED))
        ask = replace(ask, expires=now + KEPT_SECONDS, can_park=False, parks=None)
        written = _written(deferral)
        with store.transaction():
            self.supersede(id, deferral)
            self._stored.add(StoredRequest(ask, now, store.history.latest_seq(id), is_scheduled, written))
            self._bus.keep(Parked(ask.id, ask.headline, via, conversation=id))
        if written != deferral:
            self._unwritten[ask.id] = deferral.recipe
        self.changed()

    def supersede(self, conversation: str, deferral: Deferral) -> None:
        """The same calls were asked about again, since their effects had changed. They must not run once for each."""
        waiting = self.ids()
        for request in self._stored.of(conversation) if waiting else ():
            if request.ask.id in waiting and _is_outdated_by(request, deferral):
                self.end(request, Answered(request.ask.id, "cancelled"))

    def note_half_run(self, id: str, is_half_run: bool) -> None:
        if (request := self._stored.find(id)) and request.deferral.is_half_run != is_half_run:
            self._stored.update(replace(request, deferral=replace(request.deferral, is_half_run=is_half_run)))
            self.changed()

    def end(self, request: StoredRequest, answered: Answered) -> None:
        """One that is allowed stays stored, off the list, until it is taken or put back."""
        ask = request.ask
        with self._store.transaction():
            self._stored.set_allowed(ask.id, True) if answered.outcome == "approved" else self.take(ask.id)
            self._bus.keep(replace(answered, headline=ask.headline, conversation=ask.conversation))
        self._store.database.once_stored(self.changed)

    def take(self, id: str) -> None:
        self._stored.remove(id)
        self._store.database.once_stored(lambda: self._unwritten.pop(id, None))

    def put_back(self, request: StoredRequest, why: str) -> None:
        """Withdraws a yes of which nothing has started."""
        ask = request.ask
        text = tr("{why} It was not done, and is parked again: {headline}", why=why, headline=ask.headline)
        with self._store.transaction():
            self._stored.set_allowed(ask.id, False)
            self._bus.keep(Notice(text, why, conversation=ask.conversation))
            self._bus.keep(Parked(ask.id, ask.headline, conversation=ask.conversation))
        self.changed()

    def tell(self, request: StoredRequest, text: str) -> None:
        """Keeps it for the next step of whoever made the request."""
        id, origin = request.ask.conversation, request.deferral.origin
        if origin != "guarded":
            self._store.history.post(id, text)
        if origin in ("guarded", "delegated"):
            self._store.facts(id).queue_for_agent(text)

    def expire(self) -> None:
        # If it cannot be stored, they are off the list all the same.
        with contextlib.suppress(YologateError):
            for request in self._stored.expired(time.time()):
                ask = request.ask
                with self._store.transaction():
                    self.end(request, Answered(ask.id, "expired"))
                    text = tr("Nobody answered in time, so this was not done: {headline}", headline=ask.headline)
                    self._bus.keep(Notice(text, conversation=ask.conversation))
                    self.tell(request, f"[The parked request {ask.id} has expired, and was not done: {ask.headline}]")
            self._set_alarm()

    def changed(self) -> None:
        self._set_alarm()
        self._bus.publish(Changed(TOPIC))

    def _set_alarm(self) -> None:
        self._alarm.set(min(self._stored.deadlines().values(), default=None))
