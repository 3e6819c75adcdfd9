"""Routes the commands that need the tools or a model to the core's objects."""

import asyncio
import contextlib

from msgspec.structs import replace

from yologate.config.settings_file import load_settings
from yologate.conversation.attachments import save_received
from yologate.conversation.export import export
from yologate.conversation.external_agents import ExternalAgents
from yologate.conversation.folder_commands import change_folders
from yologate.conversation.message_router import MessageRouter
from yologate.conversation.opening import add_conversation
from yologate.conversation.titles import MAX_TITLE
from yologate.conversation.undo_command import undo
from yologate.models.discovery import find_models, list_models
from yologate.models.http_client import load_transport
from yologate.models.providers.registry import provider_of
from yologate.models.saved import configured_model
from yologate.platform.folders import default_workspace
from yologate.policy.consent.reader import read_consent
from yologate.policy.user_rules import load_rules
from yologate.protocol import commands, events
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check, Conversation, ModelChoices
from yologate.protocol.service import Handlers, Service
from yologate.runtime.core import Core
from yologate.runtime.demo import Demo
from yologate.runtime.exec_command import execute
from yologate.runtime.model_checks import model_checks
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def _prepare() -> None:
    read_consent("Hello")
    # The turn says what is wrong with the settings.
    with contextlib.suppress(YologateError):
        if model := configured_model(load_settings()):
            provider_of(model).load()
            load_transport()


class CommandHandlers(Service):
    def __init__(self, core: Core) -> None:
        self._core, self._store, self._sessions = core, core.store, core.sessions
        self._demos: list[Demo] = []

    def handlers(self) -> Handlers:
        core = self._core
        return {
            commands.Prepare: lambda _: asyncio.to_thread(_prepare),
            commands.AddFolder: lambda it: change_folders(core.store, core.bus, it),
            commands.RemoveFolder: lambda it: change_folders(core.store, core.bus, it),
            commands.Rename: self._rename,
            commands.RemoveConversation: self._remove,
            commands.Say: self._say,
            commands.Stop: lambda it: core.sessions.stop(it.conversation, it.process),
            commands.Attach: self._attach,
            commands.Export: self._export,
            commands.Exec: lambda it: execute(core.store, core.bus, core.sessions, it),
            commands.Undo: lambda it: undo(core.store, core.bus, core.workspaces, it),
            commands.FindModels: lambda _: self._find_models(),
            commands.ListModels: lambda it: list_models(it.model, it.key),
            commands.UseModel: lambda it: core.configuration.use_model(it.model, it.key, it.as_default),
            commands.CancelSetUp: lambda _: core.configuration.cancel_set_up(),
            commands.StartDemo: lambda _: self._start_demo(),
            commands.Diagnose: self._diagnose,
        }

    async def close(self) -> None:
        for demo in self._demos:
            await demo.close()

    async def _say(self, said: commands.Say) -> None:
        core, session = self._core, self._sessions.get(said.conversation)
        shared = core.store, core.bus, core.requests, core.modes, core.configuration, core.workspaces, core.services
        await MessageRouter(*shared, session, said).hear()

    async def _find_models(self) -> ModelChoices:
        usable = self._core.services.service(ExternalAgents).usable
        choices, agents = await asyncio.gather(find_models(), asyncio.to_thread(usable))
        return replace(choices, agents=agents)

    async def _remove(self, command: commands.RemoveConversation) -> None:
        await self._sessions.remove(command.conversation)

    def _rename(self, command: commands.Rename) -> None:
        self._store.conversations.rename(command.conversation, one_line(command.title.strip(), 2 * MAX_TITLE))
        self._core.bus.relist(self._store.conversations.get(command.conversation).id)

    async def _attach(self, command: commands.Attach) -> str:
        workspace = self._store.conversations.get(command.conversation).workspace
        return await asyncio.to_thread(save_received, workspace, command.name, command.data)

    async def _export(self, command: commands.Export) -> str:
        return await asyncio.to_thread(export, self._store, self._store.conversations.get(command.conversation))

    async def _start_demo(self) -> Conversation:
        demo, store, bus = await Demo.start(), self._store, self._core.bus
        self._demos.append(demo)
        add_conversation(store, bus, demo.neighbour, demo.workspace, tr("Demo: the team"), transient=True)
        conversation = add_conversation(
            store, bus, demo.conversation, demo.workspace, tr("Demo (scripted)"), transient=True
        )
        self._sessions.get(conversation.id, demo)
        bus.keep(events.Reply(demo.introduction(), "app", conversation=conversation.id))
        return conversation

    async def _diagnose(self, command: commands.Diagnose) -> list[Check]:
        try:
            checks = await model_checks(
                self._core.configuration.open_models, self._core.services.service(ExternalAgents)
            )
        except YologateError as error:
            checks = [Check(tr("Settings"), False, str(error))]
        if mistake := load_rules(default_workspace(), self._core.catalogue.tools).mistake:
            checks.append(Check(tr("Rules"), False, mistake, tr("Until it is mended, everything but a read asks.")))
        checks.append(await self._core.workspaces.check(command.folder or default_workspace()))
        for service in self._core.services:
            # Settings that cannot be read are listed already.
            with contextlib.suppress(YologateError):
                checks += await service.checks()
        return checks
