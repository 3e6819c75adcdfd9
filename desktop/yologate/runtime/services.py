"""The parts that every conversation shares."""

import functools
from typing import TYPE_CHECKING

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.messenger import ConversationMessenger
from yologate.conversation.model_settings import Configuration
from yologate.conversation.modes import Modes
from yologate.platform.memory import Sweeper
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation
from yologate.protocol.service import Service
from yologate.runtime.features import FeatureServices
from yologate.store.store import Store
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.conversation.sessions import Sessions


class Services:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.sweeper = Sweeper()
        self.hub = EventBus(store)
        self.requests = PendingRequests(self.hub)
        self.workspaces = OpenWorkspaces(store)
        self.modes = Modes(store, self.hub, self.requests, self.workspaces)
        self.configuration = Configuration(store, self.hub)
        self.post = ConversationMessenger(store, self.hub)
        self.parts = FeatureServices(store, self.hub, self.requests, self._standing_parts)
        self.own_ports = self.parts.own_ports

    def _standing_parts(self) -> list[Service]:
        from yologate.features.registry import standing_parts

        return standing_parts(self)

    @functools.cached_property
    def sessions(self) -> "Sessions":
        from yologate.conversation.sessions import Sessions

        return Sessions(self)

    @property
    def has_sessions(self) -> bool:
        return "sessions" in vars(self)

    def conversation(self, id: str) -> Conversation:
        found = self.store.conversations.find(id)
        if found is None:
            raise YologateError(tr("There is no conversation {id}.", id=id))
        return self.hub.with_state(found)
