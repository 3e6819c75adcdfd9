"""The guard's place in the runtime. All the rest loads when an agent first calls."""

import asyncio
import importlib
import os
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from yologate.features.agents.commands import AgentName, AgentState, ConnectAgent, Follow, Hook, ListAgents, Redeem
from yologate.protocol.events import Changed
from yologate.protocol.service import Handlers, Service
from yologate.runtime.core import Core

if TYPE_CHECKING:
    from types import ModuleType

    from yologate.features.agents.guard.binding import AgentBinding
    from yologate.features.agents.guard.hook_handler import HookHandler

C = TypeVar("C", ListAgents, ConnectAgent)


def _module(name: str) -> "ModuleType":
    return importlib.import_module(f"{__package__}.{name}")


class AgentGuard(Service):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._bindings: dict[str, AgentBinding] = {}
        self._desk: HookHandler | None = None
        self._loading = asyncio.Lock()

    def handlers(self) -> Handlers:
        return {
            Hook: self._serve,
            Redeem: self._serve,
            Follow: self._serve,
            ListAgents: lambda it: asyncio.to_thread(lambda: _module("hook_install").states(self._off_workspaces(it))),
            ConnectAgent: self._connect,
        }

    async def _serve(self, command: Hook | Redeem | Follow) -> bytes:
        # The lock keeps the order in which they came.
        async with self._loading:
            desk = self._desk = self._desk or (await asyncio.to_thread(_module, "hook_handler")).HookHandler(
                self._core, self._bindings
            )
        return await desk.serve(command)

    def _off_workspaces(self, command: C) -> C:
        """The agent's program is run to check it, so it must not be one that the agent could have written."""
        from yologate.policy.writable_code import WritableCode

        path = WritableCode(self._core.store).search_path(command.environment.get("PATH", os.environ.get("PATH", "")))
        return replace(command, environment=command.environment | {"PATH": path or os.defpath})

    async def _connect(self, command: ConnectAgent) -> AgentState:
        state: AgentState = await asyncio.to_thread(
            lambda: _module("hook_install").connect(self._off_workspaces(command))
        )
        self._core.bus.publish(Changed("agents"))
        return state

    def bind(self, agent: AgentName, conversation: str) -> "AgentBinding":
        """For an agent that Yologate starts itself, whose calls belong to this conversation."""
        from yologate.features.agents.guard.binding import AgentBinding

        async def release() -> None:
            self._bindings.pop(binding.token, None)
            await self.stop(conversation)

        binding = AgentBinding(agent, conversation, release)
        self._bindings[binding.token] = binding
        return binding

    async def stop(self, conversation: str) -> None:
        if self._desk:
            await self._desk.stop(conversation)

    async def close(self) -> None:
        if self._desk:
            await self._desk.close()
