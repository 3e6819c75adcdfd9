"""Keeps the session of each conversation that is in use, and removes conversations."""

import asyncio
import contextlib
from collections.abc import Callable
from weakref import WeakValueDictionary

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.attachments import forget_sent
from yologate.conversation.crash_recovery import keep_unreported
from yologate.conversation.session import Session
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Notice, Removed
from yologate.protocol.model import Model
from yologate.protocol.records import RunningCommand
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.saved_output import forget_outputs

# Sessions that are kept although nothing may be going on in them.
MAX_RECENT = 64


class Sessions:
    def __init__(
        self,
        store: Store,
        bus: EventBus,
        requests: PendingRequests,
        make_session: Callable[[str, Model | None], Session],
    ) -> None:
        self._store, self._bus, self._make_session, self._parked = store, bus, make_session, requests.parked
        # Work in progress holds on to its session, so there is never a second for the same conversation.
        self._sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
        # The most recently used last.
        self._recent: dict[str, Session] = {}
        self._with_own_model: dict[str, Session] = {}
        requests.on_decided = self._tell_if_idle

    def get(self, id: str, model: Model | None = None) -> Session:
        """A model that is given takes the place of the configured one."""
        self._store.conversations.get(id)
        if (session := self._sessions.get(id)) is None:
            session = self._sessions[id] = self._make_session(id, model)
            if model:
                self._with_own_model[id] = session
        self._recent[id] = self._recent.pop(id, session)
        for idle in [it.id for it in list(self._recent.values())[:-MAX_RECENT] if not it.is_busy]:
            del self._recent[idle]
        return session

    def has_own_model(self, id: str) -> bool:
        return id in self._with_own_model

    async def remove(self, id: str) -> list[str]:
        """Gives what to tell the user of its background commands."""
        told = await self.get(id).close()
        for sessions in (self._sessions, self._recent, self._with_own_model):
            sessions.pop(id, None)
        for request in self._store.parked.of(id):
            self._parked.end(request, Answered(request.ask.id, "cancelled"))
        self._store.conversations.remove(id)
        forget_sent(id)
        forget_outputs(id)
        self._bus.publish(Removed(conversation=id))
        return told

    def background(self) -> list[RunningCommand]:
        return [command for session in self._sessions.values() for command in session.background.running()]

    async def stop(self, id: str | None, process: str = "") -> None:
        if id is None:
            await asyncio.gather(*(session.stop() for session in self._sessions.values()))
        elif process:
            self.get(id).background.stop(process)
        elif self._store.conversations.find(id):
            await self.get(id).stop(only_this_turn=True)

    async def close(self) -> list[str]:
        """Gives what to tell the user of the background commands that it ended."""
        return [text for told in await asyncio.gather(*map(self._close, self._sessions.values())) for text in told]

    async def _close(self, session: Session) -> list[str]:
        if told := await session.close():
            text = "\n".join([tr("Yologate has quit."), *told])
            with contextlib.suppress(YologateError), self._store.transaction():
                self._store.history.post(session.id, f"[{text}]")
                keep_unreported(self._store, self._store.history.add_event(Notice(text, conversation=session.id)))
        return told

    def _tell_if_idle(self, id: str) -> None:
        if session := self._sessions.get(id):
            session.tell_if_idle()
