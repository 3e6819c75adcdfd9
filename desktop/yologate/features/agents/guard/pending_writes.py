"""An agent's file changes have their result before it makes them, and so get their step only afterwards."""

import asyncio
import time
from typing import NamedTuple

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.protocol.events import Changed, Result
from yologate.store.store import Store
from yologate.workspace.workspace import open_workspace

# Of events and of steps: others may come between, from calls made at the same time.
MAX_RECENT = 16


class _Awaited(NamedTuple):
    # The `call_key` of the hook's payload.
    key: str
    since: float
    result: Result


class PendingWrites:
    def __init__(self, store: Store, bus: EventBus, workspaces: OpenWorkspaces, conversation: str) -> None:
        self._store, self._bus, self._workspaces, self._conversation = store, bus, workspaces, conversation
        # By the summary that its step will have.
        self._awaited: dict[str, _Awaited] = {}

    def add(self, key: str, call: str) -> None:
        """For a result that has just been kept."""
        for kept in self._store.history.events(self._conversation, None, MAX_RECENT):
            if isinstance(kept, Result) and kept.call == call:
                self._awaited[f"{kept.tool}: {kept.summary}"] = _Awaited(key, time.time(), kept)

    async def settle(self, prefix: str) -> None:
        """The agent is done with the calls whose keys start so: one call, or those of one turn."""
        id = self._conversation
        folder = self._store.conversations.get(id).workspace
        done = {name: self._awaited.pop(name) for name, it in list(self._awaited.items()) if it.key.startswith(prefix)}
        await asyncio.to_thread(lambda: self._workspaces.journal(open_workspace(folder)).settle(id, prefix))
        for step in await self._workspaces.steps(folder, MAX_RECENT) if done else ():
            if step.conversation == id and (found := done.pop(step.summary, None)) and step.time >= found.since:
                self._store.history.replace_event(replace(found.result, step=step.id))
                self._bus.publish(Changed("steps", conversation=id))
