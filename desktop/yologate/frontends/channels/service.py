"""The chat channels as a part of the app. Until one is set up or asked about, this is all of them that is loaded."""

import asyncio
import importlib
from typing import TYPE_CHECKING, Any

from yologate.config.settings_file import load_settings
from yologate.frontends.channels import commands
from yologate.protocol.events import Configured, Event
from yologate.protocol.records import Check, Conversation
from yologate.protocol.service import Handlers, Service

if TYPE_CHECKING:
    from yologate.frontends.channels.manager import ChannelManager
    from yologate.runtime.thread import RuntimeThread


class Channels(Service):
    def __init__(self, runtime: "RuntimeThread") -> None:
        self._runtime = runtime
        self._manager: ChannelManager | None = None
        self._following: set[asyncio.Task[None]] = set()

    def handlers(self) -> Handlers:
        kinds = (
            commands.ListChannels,
            commands.TryChannel,
            commands.SetUpChannel,
            commands.PairChannel,
            commands.InviteToChannel,
            commands.UnpairChannel,
            commands.RemoveChannel,
        )
        return dict.fromkeys(kinds, self._handle)

    async def _loaded(self) -> "ChannelManager":
        if self._manager is None:
            module = await asyncio.to_thread(importlib.import_module, "yologate.frontends.channels.manager")
            self._manager = self._manager or module.ChannelManager(self._runtime)
        return self._manager

    async def _handle(self, command: Any) -> object:
        return await (await self._loaded()).handle(command)

    async def reside(self) -> None:
        self._runtime.core.services.watch(self._notice)
        if load_settings().channels:
            await self._follow()

    def _notice(self, event: Event) -> None:
        if isinstance(event, Configured) and (self._manager or event.settings.channels):
            self._following.add(task := asyncio.create_task(self._follow()))
            task.add_done_callback(self._following.discard)

    async def _follow(self) -> None:
        await (await self._loaded()).follow_settings()

    async def checks(self) -> list[Check]:
        return await (await self._loaded()).checks() if load_settings().channels else []

    def briefing(self, conversation: Conversation) -> str:
        return self._manager.briefing(conversation.id) if self._manager else ""

    async def close(self) -> None:
        await asyncio.gather(*self._following, return_exceptions=True)
        if self._manager:
            await self._manager.close()
