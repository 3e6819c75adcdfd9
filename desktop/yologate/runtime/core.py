"""Makes the core's long-lived objects, and hands each what it uses. A feature's manifest takes its own from here."""

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.parked_requests import ParkedRequests
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.messenger import ConversationMessenger
from yologate.conversation.model_settings import Configuration
from yologate.conversation.modes import Modes
from yologate.conversation.service_host import ServiceHost
from yologate.protocol.model import Model
from yologate.protocol.records import RunningCommand
from yologate.store.store import Store

if TYPE_CHECKING:
    from yologate.conversation.replays import Replays
    from yologate.conversation.sessions import Sessions
    from yologate.tools.catalogue import Catalogue, ToolGroup


class Core:
    """It begins with what the tray needs. The tools and the turn loop are imported on first use."""

    def __init__(self, store: Store, tool_groups: Callable[[], Iterable["ToolGroup"]]) -> None:
        self.store, self._tool_groups = store, tool_groups
        self.bus = EventBus(store)
        self.requests = PendingRequests(self.bus, ParkedRequests(store, self.bus), lambda *it: self.replays.decide(*it))
        self.workspaces = OpenWorkspaces(store)
        self.modes = Modes(store, self.bus, self.requests, self.workspaces)
        self.configuration = Configuration(store, self.bus)
        self.messenger = ConversationMessenger(store, self.bus)
        self.services = ServiceHost(self.bus, self.requests, store.conversations.all_safe_presses)

    @functools.cached_property
    def catalogue(self) -> "Catalogue":
        from yologate.tools.catalogue import Catalogue

        self.services.attach(catalogue := Catalogue(self._tool_groups()))
        return catalogue

    @functools.cached_property
    def sessions(self) -> "Sessions":
        from yologate.approval.executor import ToolExecutor
        from yologate.conversation.context.messages import ModelContext
        from yologate.conversation.context.situation import Situation
        from yologate.conversation.model_fallback import ConversationModel
        from yologate.conversation.model_request import ModelRequester
        from yologate.conversation.session import Session
        from yologate.conversation.sessions import Sessions

        store, bus, requests, workspaces = self.store, self.bus, self.requests, self.workspaces
        services, catalogue, modes = self.services, self.catalogue, self.modes

        def make_session(id: str, given: Model | None) -> Session:
            make_executor = functools.partial(
                ToolExecutor, store, bus, requests, workspaces, catalogue, self.messenger, services, modes.is_yolo, id
            )
            make_situation = functools.partial(Situation, store, workspaces, services, catalogue, id)

            def make_requester(context: ModelContext) -> ModelRequester:
                model = ConversationModel(store, bus, self.configuration, id, given)
                return ModelRequester(store, bus, catalogue, make_situation, id, model, context)

            return Session(store, bus, requests, modes, workspaces, services, make_executor, make_requester, id)

        return Sessions(store, bus, requests, make_session)

    @functools.cached_property
    def replays(self) -> "Replays":
        from yologate.conversation.replays import Replays

        return Replays(self.store, self.bus, self.requests, self.sessions, self.services, self.catalogue)

    def background(self) -> list[RunningCommand]:
        return self.sessions.background() if "sessions" in vars(self) else []

    async def close_sessions(self) -> list[str]:
        return await self.sessions.close() if "sessions" in vars(self) else []
