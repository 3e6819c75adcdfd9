"""The parts that every conversation shares."""

import functools
from typing import TYPE_CHECKING

from yologate.host.language import tr
from yologate.host.memory import Sweeper
from yologate.protocol.errors import YologateError
from yologate.protocol.part import Part
from yologate.protocol.records import Conversation
from yologate.runtime.configuration import Configuration
from yologate.runtime.hub import Hub
from yologate.runtime.modes import Modes
from yologate.runtime.parts import Parts
from yologate.runtime.post import PostOffice
from yologate.runtime.requests import Requests
from yologate.runtime.workspaces import Workspaces
from yologate.store.store import Store

if TYPE_CHECKING:
    from yologate.runtime.sessions import Sessions


class Services:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.sweeper = Sweeper()
        self.hub = Hub(store)
        self.requests = Requests(self.hub)
        self.workspaces = Workspaces(store)
        self.modes = Modes(store, self.hub, self.requests, self.workspaces)
        self.configuration = Configuration(store, self.hub)
        self.post = PostOffice(store, self.hub)
        self.parts = Parts(store, self.hub, self.requests, self._standing_parts)
        self.own_ports = self.parts.own_ports

    def _standing_parts(self) -> list[Part]:
        from yologate.runtime.standing import standing_parts

        return standing_parts(self)

    @functools.cached_property
    def sessions(self) -> "Sessions":
        from yologate.runtime.sessions import Sessions

        return Sessions(self)

    @property
    def has_sessions(self) -> bool:
        return "sessions" in vars(self)

    def conversation(self, id: str) -> Conversation:
        found = self.store.conversations.find(id)
        if found is None:
            raise YologateError(tr("There is no conversation {id}.", id=id))
        return self.hub.with_state(found)
