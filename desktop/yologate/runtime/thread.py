"""The runtime on its own thread, as a Link."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

from yologate.host.language import tr
from yologate.protocol.commands import Command, R
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Listener
from yologate.runtime.core import Runtime
from yologate.runtime.failures import explained
from yologate.store.store import Store

T = TypeVar("T")

# Threads are made only as needed. A slow search in one conversation must not hold up the others.
MAX_WORKERS = 64


class RuntimeThread:
    """Only the process that holds the data folder's lock may make one: it begins with crash recovery."""

    def __init__(self) -> None:
        self._store = Store()
        self._runtime = Runtime(self._store)
        self.services = self._runtime.services
        self.attach = self.services.parts.attach
        self._is_closed = False
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(MAX_WORKERS, "yologate-worker"))
        self._thread = threading.Thread(target=self._serve, name="yologate-runtime", daemon=True)
        self._thread.start()
        try:
            self.run(self._runtime.start()).result()
        except BaseException:
            self._end_thread()
            raise

    def _serve(self) -> None:
        self._loop.run_forever()
        self._runner.close()

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """For a surface that serves on the runtime's loop."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def send(self, command: Command[R]) -> Future[R]:
        if self._is_closed:
            refused: Future[R] = Future()
            refused.set_exception(YologateError(tr("Yologate has quit.")))
            return refused
        return self.run(self.handle(command))

    @property
    def is_busy(self) -> bool:
        return bool(self._runtime.hub.busy)

    async def handle(self, command: Command[R]) -> R:
        """As `send`, on the runtime's loop."""
        try:
            return cast(R, await self._runtime.handle(command))
        except YologateError:
            raise
        except Exception as error:
            raise YologateError(explained(error)) from error

    def watch(self, listener: Listener, conversation: str | None = None) -> Callable[[], None]:
        return self._runtime.hub.watch(listener, conversation)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            try:
                self.run(self._runtime.close()).result()
            finally:
                self._end_thread()

    def _end_thread(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._store.close()
