"""The runtime on its own thread, as a Link."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from yologate.config.key_masking import mask_diagnostics
from yologate.platform.processes import allow_enough_descriptors
from yologate.protocol.commands import Command, R
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Listener
from yologate.runtime.runtime import Runtime
from yologate.store.database import damage_mark
from yologate.store.salvage import set_aside
from yologate.store.store import Store
from yologate.text.translation import tr

T = TypeVar("T")

# Threads are made only as needed. A slow search in one conversation must not hold up the others.
MAX_WORKERS = 64
# A loop that takes nothing for this long is stuck.
STUCK_SECONDS = 10


class RuntimeThread:
    """Only the process that holds the data folder's lock may make one: it begins with crash recovery."""

    def __init__(self) -> None:
        mask_diagnostics()
        allow_enough_descriptors()
        try:
            self._start()
        except YologateError:
            if not damage_mark().exists():
                raise
            self._start()

    def _start(self) -> None:
        aside = set_aside() if damage_mark().exists() else None
        self._store = Store()
        self._runtime = Runtime(self._store)
        if aside:
            text = tr(
                "The database was damaged, and is kept in {path}. What could be read of the conversations is back, "
                "in safe mode and with schedules paused. Pair your channels and trust your servers again.",
                path=aside,
            )
            logging.warning(text)
            self._runtime.bus.trouble("store", text)
        self.core, self.handle = self._runtime.core, self._runtime.handle
        self._is_closed = self._is_ending = False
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
        self._store.database.on_damage = lambda text: self._loop.call_soon_threadsafe(self._after_damage, text)

    def _serve(self) -> None:
        """The thread does not die: whatever stops the loop, it goes on, with everything in safe mode."""
        while True:
            try:
                self._loop.run_forever()
            except BaseException:
                logging.exception("The runtime's loop was interrupted")
            if self._is_ending:
                break
            self._loop.call_soon(self._after_fault)
        self._runner.close()

    def _after_fault(self) -> None:
        text = tr("Yologate had an internal fault, and put every conversation in safe mode.")
        self._runtime.bus.trouble("runtime", text)
        self.core.modes.all_safe("")

    def _after_damage(self, text: str) -> None:
        """Everything is in safe mode from the moment that it is found. This says so, once."""
        if self._runtime.bus.troubles.get("store") != text:
            self._runtime.bus.trouble("store", text)
            with contextlib.suppress(YologateError):
                self.core.modes.all_safe("")

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """For a front end that serves on the runtime's loop."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def send(self, command: Command[R]) -> Future[R]:
        if self._is_closed:
            refused: Future[R] = Future()
            refused.set_exception(YologateError(tr("Yologate has quit.")))
            return refused
        return self.run(self.handle(command))

    def is_stuck(self) -> bool:
        """Waits to find out."""
        reached = threading.Event()
        self._loop.call_soon_threadsafe(reached.set)
        return not reached.wait(STUCK_SECONDS)

    @property
    def is_busy(self) -> bool:
        return bool(self._runtime.bus.busy)

    def watch(self, listener: Listener, conversation: str | None = None) -> Callable[[], None]:
        return self._runtime.bus.watch(listener, conversation)

    def close(self) -> list[str]:
        """Gives what to tell the user of the background commands that it ended."""
        if self._is_closed:
            return []
        self._is_closed = True
        try:
            return self.run(self._runtime.close()).result()
        finally:
            self._end_thread()

    def _end_thread(self) -> None:
        self._is_ending = True
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._store.close()
