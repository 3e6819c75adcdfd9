"""The `LocalLink` that a manifest hands to its front end, found with `core.services.service(RuntimeLink)`."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from yologate.conversation.opening import add_conversation
from yologate.protocol import local_commands as local
from yologate.protocol.commands import Command, R, SaveSettings, SetMode
from yologate.protocol.events import Error, Trouble
from yologate.protocol.records import Conversation
from yologate.protocol.service import Service
from yologate.runtime.core import Core

T = TypeVar("T")

_NO_LIMIT = -1


def _set_member(members: set[T], member: T, is_in: bool) -> None:
    (members.add if is_in else members.discard)(member)


class RuntimeLink(Service):
    def __init__(self, core: Core, handle: Callable[[Command[Any]], Awaitable[Any]]) -> None:
        self._core, self._handle, self.watch = core, handle, core.bus.watch
        self._answers: dict[type, Callable[[Any], object]] = {
            local.Report: self._report,
            local.FindConversation: self._find,
            local.AddConversation: lambda it: add_conversation(core.store, core.bus, it.conversation, None, it.title),
            local.ListKeptEvents: lambda it: core.store.history.events(it.conversation, None, _NO_LIMIT, it.after),
            local.ListPendingRequests: lambda it: core.requests.pending(it.conversation),
            local.SetAttending: lambda it: _set_member(core.bus.attendants, it.via, it.attends),
            local.SetAside: lambda it: _set_member(core.messenger.aside, it.conversation, it.is_aside),
            local.SetOwnPort: lambda it: _set_member(core.services.own_ports, it.port, it.is_own),
        }

    async def send(self, command: Command[R]) -> R:
        return cast(R, await self._handle(command))

    def call(self, command: local.LocalCommand[R]) -> R:
        return cast(R, self._answers[type(command)](command))

    def apply(self, command: SetMode | SaveSettings) -> None:
        if isinstance(command, SaveSettings):
            self._core.configuration.save(command.settings)
            return
        id = self._core.store.conversations.get(command.conversation).id
        if command.yolo:
            self._core.modes.grant(id, command.seconds, command.for_task, command.via)
        else:
            self._core.modes.revoke(id, command.via)

    def _report(self, command: local.Report) -> None:
        match command.event:
            case Trouble(source, text):
                self._core.bus.trouble(source, text)
            case Error():
                self._core.bus.keep(command.event)
            case _:
                self._core.bus.publish(command.event)

    def _find(self, command: local.FindConversation) -> Conversation | None:
        found = self._core.store.conversations.find(command.conversation)
        return found and self._core.bus.with_state(found)
