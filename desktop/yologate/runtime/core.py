"""The runtime: takes each command from any surface, and does it."""

import asyncio
import contextlib
import functools
import os
import secrets
from collections.abc import Callable
from typing import Any

from yologate.gate.user_rules import load_rules
from yologate.host.display import one_line
from yologate.host.folders import default_workspace
from yologate.host.language import tr
from yologate.host.settings import load_settings
from yologate.models.catalogue import configured_model, diagnose_model, find_models, list_models
from yologate.protocol import commands, events
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check, Conversation
from yologate.runtime.attachments import save_received
from yologate.runtime.demo import Demo
from yologate.runtime.execution import execute
from yologate.runtime.export import export
from yologate.runtime.recovery import recover, report_crash
from yologate.runtime.services import Services
from yologate.runtime.sessions import Sessions
from yologate.runtime.standing import standing_parts
from yologate.runtime.talk import MAX_TITLE, Talk
from yologate.runtime.undoing import undo
from yologate.store.store import Store
from yologate.tools.catalogue import TOOLS


class Runtime:
    def __init__(self, store: Store) -> None:
        self.services = services = Services(store)
        self._store, self.hub = store, services.hub
        self._sessions = services.sessions = Sessions(services)
        self._demos: list[Demo] = []
        for part in standing_parts(services):
            services.parts.attach(part)

    async def start(self) -> None:
        await recover(self.services)

    async def close(self) -> None:
        await self._sessions.close()
        await self.services.parts.close()
        await self.services.modes.close()
        for demo in self._demos:
            await demo.close()
        self._store.conversations.remove_transient()
        await self.services.configuration.close()
        await self.services.workspaces.close()

    async def handle(self, command: commands.Command[Any]) -> object:
        handler = self._handlers.get(type(command)) or self.services.parts.handlers[type(command)]
        result = handler(command)
        return await result if asyncio.iscoroutine(result) else result

    @functools.cached_property
    def _handlers(self) -> dict[type, Callable[[Any], object]]:
        services = self.services
        return {
            commands.Open: self._open,
            commands.Rename: self._rename,
            commands.Remove: lambda it: self._sessions.remove(it.conversation),
            commands.ListConversations: self._list,
            commands.History: self._history,
            commands.GetOverview: self._overview,
            commands.Say: lambda it: Talk(services, it).hear(),
            commands.Answer: self._answer,
            commands.SetMode: self._set_mode,
            commands.AllSafe: lambda it: services.modes.all_safe(it.via),
            commands.Stop: lambda it: self._sessions.stop(it.conversation),
            commands.Attach: self._attach,
            commands.Export: self._export,
            commands.Reside: lambda _: services.parts.reside(),
            commands.Exec: self._exec,
            commands.ReadLog: lambda it: self._store.log.page(it.conversation, it.before, it.limit),
            commands.Timeline: lambda it: services.workspaces.steps(it.workspace, it.limit),
            commands.Undo: lambda it: undo(services, it),
            commands.GetSettings: lambda _: load_settings(),
            commands.SaveSettings: lambda it: services.configuration.save(it.settings),
            commands.FindModels: lambda _: find_models(),
            commands.ListModels: lambda it: list_models(it.model, it.key),
            commands.UseModel: lambda it: services.configuration.use_model(it.model, it.key),
            commands.CancelSetUp: lambda _: services.configuration.cancel_set_up(),
            commands.StartDemo: lambda _: self._start_demo(),
            commands.Diagnose: lambda _: self._diagnose(),
            commands.Show: self._show,
            commands.Quit: lambda _: self.hub.publish(events.Closing()),
        }

    def _listed(self, id: str) -> Conversation:
        self.hub.relist(id)
        return self.services.conversation(id)

    def _open(self, command: commands.Open) -> Conversation:
        id = secrets.token_hex(4) if command.conversation is None else command.conversation
        found = self._store.conversations.find(id)
        if found is None:
            return self._sessions.add(id, command.workspace or command.default_workspace)
        report_crash(self.services, id, publish=True)
        if command.workspace:
            self._sessions.move(id, command.workspace)
        return self.services.conversation(id)

    def _rename(self, command: commands.Rename) -> None:
        self._store.conversations.rename(command.conversation, one_line(command.title.strip(), 2 * MAX_TITLE))
        self._listed(command.conversation)

    def _list(self, command: commands.ListConversations) -> list[Conversation]:
        found = self._store.conversations.recent(command.limit, command.offset, command.containing)
        return [self.hub.with_state(conversation) for conversation in found]

    def _history(self, command: commands.History) -> commands.Page:
        id = self.services.conversation(command.conversation).id
        report_crash(self.services, id, publish=False)
        kept = self._store.history.events(id, command.before, command.limit + 1)
        more = len(kept) > command.limit
        live = [*self.hub.live(id), *self.services.requests.pending(id)] if command.before is None else []
        return commands.Page(kept[more:], more, live)

    def _overview(self, command: commands.GetOverview) -> commands.Overview:
        conversations = self._store.conversations
        found = [
            *conversations.recent(command.recent),
            *(stretch.conversation for stretch in conversations.stretches()),
            *map(self.services.conversation, self.hub.busy),
        ]
        try:
            model = configured_model(load_settings())
        except YologateError:
            model = None
        unique = list({conversation.id: self.hub.with_state(conversation) for conversation in found}.values())
        return commands.Overview(unique, [*self.services.requests.pending()], model, os.getpid(), self.hub.troubles)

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

    async def _attach(self, command: commands.Attach) -> str:
        workspace = self.services.conversation(command.conversation).workspace
        return await asyncio.to_thread(save_received, workspace, command.name, command.data)

    async def _export(self, command: commands.Export) -> str:
        return await asyncio.to_thread(export, self._store, self.services.conversation(command.conversation))

    async def _exec(self, command: commands.Exec) -> commands.Executed:
        if self._store.conversations.find(command.conversation):
            raise YologateError(tr("The conversation {id} exists already.", id=command.conversation))
        self._sessions.add(
            command.conversation, command.workspace, one_line(f"exec: {command.command}", MAX_TITLE), True
        )
        try:
            return await execute(self.services, self._sessions.get(command.conversation), command)
        finally:
            await self._sessions.remove(command.conversation)

    async def _start_demo(self) -> Conversation:
        demo = await Demo.start()
        self._demos.append(demo)
        self._sessions.add(demo.neighbour, demo.workspace, tr("Demo: the team"), transient=True)
        conversation = self._sessions.add(demo.conversation, demo.workspace, tr("Demo (scripted)"), transient=True)
        self._sessions.get(conversation.id, demo)
        self.hub.keep(events.Reply(demo.introduction(), "app", conversation=conversation.id))
        return conversation

    async def _diagnose(self) -> list[Check]:
        try:
            checks = await diagnose_model(load_settings())
        except YologateError as error:
            checks = [Check(tr("Settings"), False, str(error))]
        if mistake := load_rules(default_workspace(), TOOLS).mistake:
            checks.append(Check(tr("Rules"), False, mistake, tr("Until it is mended, everything but a read asks.")))
        checks.append((await self.services.workspaces.containment()).check())
        for part in self.services.parts:
            # Settings that cannot be read are listed already.
            with contextlib.suppress(YologateError):
                checks += await part.checks()
        return checks

    def _show(self, command: commands.Show) -> bool:
        self.hub.publish(events.Raise(conversation=command.conversation))
        return self.hub.is_watched()
