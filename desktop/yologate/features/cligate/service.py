"""Takes the command to import, and does the work off the runtime's loop."""

import asyncio
import threading

from yologate.approval.event_bus import EventBus
from yologate.features.cligate.commands import ImportCligate, Imported
from yologate.features.cligate.importer import Importer
from yologate.protocol.events import Changed
from yologate.protocol.service import Handlers, Service
from yologate.store.store import Store


class CligateImport(Service):
    def __init__(self, store: Store, bus: EventBus) -> None:
        self._store, self._bus = store, bus
        self._one_at_a_time = threading.Lock()
        self._stopped = threading.Event()

    def handlers(self) -> Handlers:
        return {ImportCligate: self._import}

    async def _import(self, command: ImportCligate) -> Imported:
        try:
            return await asyncio.to_thread(self._run, command)
        finally:
            self._bus.publish(Changed("conversations"))

    def _run(self, command: ImportCligate) -> Imported:
        with self._one_at_a_time:
            return Importer(self._store, self._stopped).run(command)

    async def close(self) -> None:
        # The store stays open until every worker thread has ended.
        self._stopped.set()
