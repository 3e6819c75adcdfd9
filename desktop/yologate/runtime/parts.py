"""The parts that are attached to the runtime, and what a tool may know of the app around it."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from yologate.protocol.link import Listener
from yologate.protocol.part import Part
from yologate.protocol.reach import P
from yologate.runtime.hub import Hub
from yologate.runtime.requests import Requests
from yologate.store.store import Store


class Parts:
    def __init__(self, store: Store, hub: Hub, requests: Requests) -> None:
        self._hub, self._requests = hub, requests
        self.all_safe_presses = store.conversations.all_safe_presses
        self.own_ports: set[int] = set()
        self.handlers: dict[type, Callable[[Any], object]] = {}
        self.is_resident = False
        self._parts: list[Part] = []
        # Tools ask for theirs on worker threads.
        self._lock = threading.RLock()

    def __iter__(self) -> Iterator[Part]:
        return iter(self._parts.copy())

    def attach(self, part: Part) -> None:
        with self._lock:
            self._parts.append(part)
            self.handlers.update(part.handlers())

    def part(self, kind: type[P]) -> P:
        with self._lock:
            for part in self._parts:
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
        if not self.is_resident:
            self.is_resident = True
            await self.each(lambda part: part.reside())

    async def each(self, call: Callable[[Part], Awaitable[None]]) -> None:
        """One that fails does not keep the others from it."""
        for part in self:
            try:
                await call(part)
            except Exception:
                logging.exception("%s failed", type(part).__name__)

    async def close(self) -> None:
        await asyncio.gather(*(part.close() for part in self), return_exceptions=True)
