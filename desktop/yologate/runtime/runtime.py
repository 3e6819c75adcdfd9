"""The runtime: takes each command from any surface, and does it."""

import asyncio
import functools
import os
from collections.abc import Callable
from typing import Any

from yologate.config.settings_file import load_settings
from yologate.conversation.crash_recovery import recover, report_crash
from yologate.features.schedules.store import ScheduleStore
from yologate.models.saved import default_model
from yologate.protocol import commands, events
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation
from yologate.runtime.services import Services
from yologate.store.store import Store


class Runtime:
    """It starts with what the tray needs. The first command that needs more has that loaded, on a worker thread."""

    def __init__(self, store: Store) -> None:
        self.services = Services(store)
        self._store, self.hub = store, self.services.hub
        self._in_order = asyncio.Lock()

    async def start(self) -> None:
        await recover(self.services)

    async def close(self) -> None:
        services = self.services
        async with self._in_order:
            if services.has_sessions:
                await services.sessions.close()
        await services.parts.close()
        await services.modes.close()
        self._store.conversations.remove_transient()
        await services.configuration.close()
        await services.workspaces.close()

    async def handle(self, command: commands.Command[Any]) -> object:
        kind, parts = type(command), self.services.parts
        # One that waits is not overtaken: a yolo from before the hotkey must not land after it.
        async with self._in_order:
            if kind not in self._handlers:
                await parts.load()
        result = (self._handlers.get(kind) or parts.handlers[kind])(command)
        return await result if asyncio.iscoroutine(result) else result

    @functools.cached_property
    def _handlers(self) -> dict[type, Callable[[Any], object]]:
        services = self.services
        return {
            commands.ListConversations: self._list,
            commands.History: self._history,
            commands.GetOverview: self._overview,
            commands.Answer: self._answer,
            commands.SetMode: self._set_mode,
            commands.AllSafe: lambda it: services.modes.all_safe(it.via),
            commands.Reside: lambda _: self._reside(),
            commands.ReadLog: lambda it: self._store.log.page(it.conversation, it.before, it.limit),
            commands.GetSettings: lambda _: load_settings(),
            commands.SaveSettings: lambda it: services.configuration.save(it.settings),
            commands.ListSavedModels: lambda _: services.configuration.saved(),
            commands.ChooseModel: self._choose_model,
            commands.SetDefaultModel: lambda it: services.configuration.set_default(it.label),
            commands.SetFallbackModel: lambda it: services.configuration.set_fallback(it.label),
            commands.ForgetModel: lambda it: services.configuration.forget(it.label),
            commands.Show: self._show,
            commands.Quit: lambda _: self.hub.publish(events.Closing()),
        }

    async def _reside(self) -> None:
        if ScheduleStore(self._store.database).all():
            await self.services.parts.load()
        await self.services.parts.reside()

    def _list(self, command: commands.ListConversations) -> list[Conversation]:
        found = self._store.conversations.recent(command.limit, command.offset, command.containing)
        return [self.hub.with_state(conversation) for conversation in found]

    def _history(self, command: commands.History) -> commands.HistoryPage:
        id = self.services.conversation(command.conversation).id
        report_crash(self.services, id, publish=False)
        kept = self._store.history.events(id, command.before, command.limit + 1)
        more = len(kept) > command.limit
        if command.before is not None:
            return commands.HistoryPage(kept[more:], more, [])
        live = [*self.hub.live(id), *self.services.requests.pending(id)]
        return commands.HistoryPage(kept[more:], more, live, self._store.usage.latest(id))

    def _choose_model(self, command: commands.ChooseModel) -> None:
        conversation = self.services.conversation(command.conversation)
        self.services.configuration.choose(conversation, command.label, command.effort)

    def _overview(self, command: commands.GetOverview) -> commands.Overview:
        conversations = self._store.conversations
        found = [
            *conversations.recent(command.recent),
            *(stretch.conversation for stretch in conversations.stretches()),
            *map(self.services.conversation, self.hub.busy),
        ]
        try:
            default = default_model(load_settings())
        except YologateError:
            default = None
        unique = list({conversation.id: self.hub.with_state(conversation) for conversation in found}.values())
        pending, model = self.services.requests.pending(), default.settings if default else None
        return commands.Overview(unique, [*pending], model, os.getpid(), self.hub.troubles, default is not None)

    def _answer(self, command: commands.Answer) -> bool:
        ask = self.services.requests.answer(command)
        if ask and command.approve and command.only != [] and command.also in ("task", "yolo"):
            self.services.modes.grant(ask.conversation, None, command.also == "task", command.via)
        return ask is not None

    def _set_mode(self, command: commands.SetMode) -> None:
        id = self.services.conversation(command.conversation).id
        if command.yolo:
            self.services.modes.grant(id, command.seconds, command.for_task, command.via)
        else:
            self.services.modes.revoke(id, command.via)

    def _show(self, command: commands.Show) -> bool:
        self.hub.publish(events.Raise(conversation=command.conversation))
        return self.hub.is_watched()
