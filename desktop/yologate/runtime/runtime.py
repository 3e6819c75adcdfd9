"""Takes each command from any front end. It handles the light ones itself, and starts services for the rest."""

import asyncio
import functools
import os
from collections.abc import Callable
from typing import Any, cast

from yologate.approval.standing_permissions import revoke
from yologate.config.key_masking import without_keys
from yologate.config.settings_file import load_settings
from yologate.conversation.crash_recovery import recover, report_crash
from yologate.conversation.opening import open_conversation
from yologate.conversation.review import review
from yologate.conversation.service_host import Factory
from yologate.models.saved import default_model
from yologate.protocol import commands, events
from yologate.protocol.commands import Command, R
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation, RunningCommand, Step
from yologate.protocol.service import Service
from yologate.runtime.core import Core
from yologate.runtime.feature import features, tool_groups
from yologate.runtime.local_link import RuntimeLink
from yologate.store.store import Store
from yologate.text.error_messages import explained
from yologate.text.translation import tr

# Commands that have been taken and not yet answered, from all front ends together.
MAX_UNDER_WAY = 500


def _is_never_refused(command: Command[Any]) -> bool:
    match command:
        case commands.AllSafe() | commands.Stop() | commands.Quit() | commands.SetMode(yolo=False) | commands.Answer():
            return True
    return isinstance(command, commands.Untick | commands.RevokePermission)


class Runtime:
    def __init__(self, store: Store) -> None:
        self.core = Core(store, tool_groups)
        self._store, self.bus, self._services = store, self.core.bus, self.core.services
        self._factories = {feature: functools.partial(feature.services, self.core) for feature in features()}
        self._services.register(self._conversation_services)
        for factory in self._factories.values():
            self._services.register(factory)
        self._link = RuntimeLink(self.core, self.handle)
        self._services.attach(self._link)
        self._in_order, self._under_way = asyncio.Lock(), 0

    def _conversation_services(self) -> list[Service]:
        from yologate.conversation.context.instructions import Instructions
        from yologate.runtime.command_handlers import CommandHandlers

        return [CommandHandlers(self.core), Instructions(self.bus), self.core.replays]

    async def start(self) -> None:
        await recover(self._store, self.core.workspaces, self.core.modes)
        self.core.requests.parked.start()

    async def close(self) -> list[str]:
        """Gives what to tell the user of the background commands that it ended."""
        core = self.core
        async with self._in_order:
            told = await core.close_sessions()
        await self._services.close()
        await core.modes.close()
        core.requests.parked.close()
        self._store.conversations.remove_transient()
        await core.configuration.close()
        await core.workspaces.close()
        return told

    async def handle(self, command: Command[R]) -> R:
        if self._under_way >= MAX_UNDER_WAY and not _is_never_refused(command):
            raise YologateError(tr("Yologate has too much to do just now. Try again in a moment."))
        self._under_way += 1
        try:
            return cast(R, await self._dispatch(command))
        except Exception as error:
            text = without_keys(explained(error))
            if isinstance(error, YologateError) and text == str(error):
                raise
            raise YologateError(text) from error
        finally:
            self._under_way -= 1

    async def _dispatch(self, command: Command[Any]) -> object:
        kind = type(command)
        # One that waits is not overtaken: a yolo from before the hotkey must not land after it.
        async with self._in_order:
            if kind not in self._handlers or self._may_be_for_parked(command):
                await self._start(self._needed_by(kind))
        result = (self._handlers.get(kind) or self._services.handlers[kind])(command)
        return await result if asyncio.iscoroutine(result) else result

    def _may_be_for_parked(self, command: Command[Any]) -> bool:
        """Such an answer may lead to a turn."""
        return isinstance(command, commands.Answer) and all(it.id != command.id for it in self.core.requests.pending())

    def _needed_by(self, kind: type) -> list[Factory]:
        """A feature's command needs that feature. Any other may lead to a turn, which needs them all."""
        owners = [
            made for it, made in self._factories.items() if it.commands and it.commands.__name__ == kind.__module__
        ]
        return [factory for factory in self._services.unstarted if not owners or factory in owners]

    async def _start(self, factories: list[Factory]) -> None:
        if factories:
            await asyncio.to_thread(self._services.start, factories)
        await self._services.tell_if_resident()

    @functools.cached_property
    def _handlers(self) -> dict[type, Callable[[Any], object]]:
        core = self.core
        return {
            commands.Open: lambda it: open_conversation(core.store, core.bus, it),
            commands.ListConversations: self._list,
            commands.History: self._history,
            commands.Timeline: self._timeline,
            commands.GetOverview: self._overview,
            commands.Answer: self._answer,
            commands.Review: lambda _: self._review(),
            commands.Untick: core.requests.untick,
            commands.ListPermissions: lambda _: self._store.permissions.all(),
            commands.RevokePermission: lambda it: revoke(core.store, core.bus, it),
            commands.SetMode: self._link.apply,
            commands.AllSafe: lambda it: core.modes.all_safe(it.via),
            commands.Reside: lambda _: self._reside(),
            commands.ReadLog: lambda it: self._store.log.page(it.conversation, it.before, it.limit),
            commands.GetSettings: lambda _: load_settings(),
            commands.SaveSettings: self._save_settings,
            commands.ListSavedModels: lambda _: core.configuration.saved(),
            commands.ChooseModel: self._choose_model,
            commands.SetDefaultModel: lambda it: core.configuration.set_default(it.label),
            commands.SetFallbackModel: lambda it: core.configuration.set_fallback(it.label),
            commands.ForgetModel: lambda it: core.configuration.forget(it.label),
            commands.Show: self._show,
            commands.Quit: lambda _: self._quit(),
        }

    def _quit(self) -> list[RunningCommand]:
        running = self.core.background()
        self.bus.publish(events.Closing())
        return running

    async def _reside(self) -> None:
        self._services.is_resident = True
        await self._start([made for feature, made in self._factories.items() if feature.starts_with_app(self._store)])

    async def _save_settings(self, command: commands.SaveSettings) -> None:
        self._link.apply(command)
        # They may give work to a feature that had none when the app started.
        if self._services.is_resident:
            await self._reside()

    def _list(self, command: commands.ListConversations) -> list[Conversation]:
        found = self._store.conversations.recent(command.limit, command.offset, command.containing)
        return [self.bus.with_state(conversation) for conversation in found]

    def _history(self, command: commands.History) -> commands.HistoryPage:
        id = self._store.conversations.get(command.conversation).id
        report_crash(self._store, self.bus, id, publish=False)
        kept = self._store.history.events(id, command.before, command.limit + 1)
        more = len(kept) > command.limit
        if command.before is not None:
            return commands.HistoryPage(kept[more:], more, [])
        live = [*self.bus.live(id), *self.core.requests.pending(id)]
        return commands.HistoryPage(kept[more:], more, live, self._store.usage.latest(id))

    async def _timeline(self, command: commands.Timeline) -> list[Step]:
        from yologate.conversation.undo_command import timeline

        return await timeline(self._store, self.core.workspaces, command)

    def _choose_model(self, command: commands.ChooseModel) -> None:
        conversation = self._store.conversations.get(command.conversation)
        self.core.configuration.choose(conversation, command.label, command.effort)

    def _overview(self, command: commands.GetOverview) -> commands.Overview:
        conversations = self._store.conversations
        found = [
            *conversations.recent(command.recent),
            *(period.conversation for period in conversations.yolo_periods()),
            *map(self._store.conversations.get, self.bus.busy),
        ]
        try:
            default = default_model(load_settings())
        except YologateError:
            default = None
        unique = list({conversation.id: self.bus.with_state(conversation) for conversation in found}.values())
        pending, model = self.core.requests.pending(), default.settings if default else None
        troubles, background = self.bus.troubles, self.core.background()
        is_set_up, parked = default is not None, len(self.core.requests.parked.ids())
        return commands.Overview(unique, [*pending], model, os.getpid(), troubles, is_set_up, background, parked)

    async def _review(self) -> list[commands.ReviewGroup]:
        return await asyncio.to_thread(review, self._store, self.core.requests.parked)

    def _answer(self, command: commands.Answer) -> bool:
        was_parked = self._may_be_for_parked(command)
        ask = self.core.requests.answer(command)
        if ask and was_parked:
            self.core.sessions.get(ask.conversation).tell_if_idle()
        if ask and command.approve and command.only != [] and command.also in ("task", "yolo"):
            self.core.modes.grant(ask.conversation, None, command.also == "task", command.via)
        return ask is not None

    def _show(self, command: commands.Show) -> bool:
        self.bus.publish(events.Raise(conversation=command.conversation))
        return self.bus.is_watched()
