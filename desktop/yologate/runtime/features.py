"""The parts that are attached to the runtime, and what a tool may know of the app around it."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.protocol.link import Listener
from yologate.protocol.service import Service
from yologate.protocol.tool_services import P
from yologate.store.store import Store


async def _each(parts: Iterable[Service], call: Callable[[Service], Awaitable[None]]) -> None:
    """One that fails does not keep the others from it."""
    for part in parts:
        try:
            await call(part)
        except Exception:
            logging.exception("%s failed", type(part).__name__)


class FeatureServices:
    def __init__(
        self, store: Store, hub: EventBus, requests: PendingRequests, standing: Callable[[], list[Service]]
    ) -> None:
        """`standing` makes the parts that every runtime has. It imports much, so it waits until one is needed."""
        self._hub, self._requests, self._standing = hub, requests, standing
        self._is_complete = False
        self._residing: list[Service] = []
        self.all_safe_presses = store.conversations.all_safe_presses
        self.own_ports: set[int] = set()
        self.handlers: dict[type, Callable[[Any], object]] = {}
        self.is_resident = False
        self._parts: list[Service] = []
        # Tools ask for theirs on worker threads.
        self._lock = threading.RLock()

    def __iter__(self) -> Iterator[Service]:
        self._complete()
        return iter(self._parts.copy())

    def _complete(self) -> None:
        with self._lock:
            if not self._is_complete:
                self._parts[:0] = standing = self._standing()
                self.handlers = {kind: it for part in standing for kind, it in part.handlers().items()} | self.handlers
                self._is_complete = True

    async def load(self) -> None:
        """Spares the loop the wait that the first use of a part would be."""
        if not self._is_complete:
            await asyncio.to_thread(self._complete)
        if self.is_resident and len(self._residing) < len(self._parts):
            await self.reside()

    def attach(self, part: Service) -> None:
        with self._lock:
            self._parts.append(part)
            self.handlers.update(part.handlers())

    def part(self, kind: type[P]) -> P:
        with self._lock:
            for part in self:
                if isinstance(part, kind):
                    return part
            self.attach(made := kind())
            return made

    @property
    def is_asking(self) -> bool:
        return bool(self._requests.pending())

    def watch(self, listener: Listener) -> Callable[[], None]:
        return self._hub.watch(listener, attends=False)

    async def reside(self) -> None:
        """Each part is told once, one that is loaded later too."""
        self.is_resident = True
        newcomers = [part for part in self._parts if part not in self._residing]
        self._residing += newcomers
        await _each(newcomers, lambda part: part.reside())

    async def each(self, call: Callable[[Service], Awaitable[None]]) -> None:
        await _each(self, call)

    async def close(self) -> None:
        await asyncio.gather(*(part.close() for part in self._parts), return_exceptions=True)
