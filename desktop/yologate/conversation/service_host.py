"""Starts each feature's services on first use, and finds them for the core and for tools."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.protocol.link import Listener
from yologate.protocol.service import Service
from yologate.protocol.tool_services import S

Factory = Callable[[], Sequence[Service]]


async def _each(services: Iterable[Service], call: Callable[[Service], Awaitable[None]]) -> None:
    """One that fails does not keep the others from it."""
    for service in services:
        try:
            await call(service)
        except Exception:
            logging.exception("%s failed", type(service).__name__)


class ServiceHost:
    def __init__(self, bus: EventBus, requests: PendingRequests, all_safe_presses: Callable[[], int]) -> None:
        self._bus, self._requests, self.all_safe_presses = bus, requests, all_safe_presses
        self.own_ports: set[int] = set()
        self.handlers: dict[type, Callable[[Any], object]] = {}
        self.is_resident = False
        # In the order of registration. None until started.
        self._services: dict[Factory, Sequence[Service] | None] = {}
        self._residing: list[Service] = []
        # Tools ask for theirs on worker threads.
        self._lock = threading.RLock()

    def register(self, factory: Factory) -> None:
        self._services[factory] = None

    def attach(self, service: Service) -> None:
        self.register(factory := lambda: [service])
        self.start([factory])

    @property
    def unstarted(self) -> list[Factory]:
        return [factory for factory, services in self._services.copy().items() if services is None]

    @property
    def _started(self) -> list[Service]:
        return [service for services in self._services.copy().values() for service in services or ()]

    def start(self, factories: Iterable[Factory]) -> None:
        """Imports their code, so it is best called on a worker thread."""
        for factory in factories:
            with self._lock:
                if self._services[factory] is None:
                    services = factory()
                    self.handlers.update(handler for service in services for handler in service.handlers().items())
                    self._services[factory] = services

    def __iter__(self) -> Iterator[Service]:
        self.start(self.unstarted)
        return iter(self._started)

    def service(self, kind: type[S]) -> S:
        with self._lock:
            for services in (self._started, self):
                for service in services:
                    if isinstance(service, kind):
                        return service
            self.attach(made := kind())
            return made

    @property
    def is_asking(self) -> bool:
        return bool(self._requests.pending())

    def watch(self, listener: Listener) -> Callable[[], None]:
        return self._bus.watch(listener, attends=False)

    async def tell_if_resident(self) -> None:
        """Each service is told once, one that was started later too."""
        newcomers = [it for it in self._started if self.is_resident and it not in self._residing]
        self._residing += newcomers
        await _each(newcomers, lambda service: service.reside())

    async def notify(self, hook: Callable[[Service], Awaitable[None]]) -> None:
        """One that has not been started has nothing to end."""
        await _each(self._started, hook)

    async def close(self) -> None:
        await asyncio.gather(*(service.close() for service in self._started), return_exceptions=True)
